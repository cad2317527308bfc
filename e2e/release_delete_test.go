//go:build unix

package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestReleaseDeleteGoesInReverseOrderAndKeepsData(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	app := releaseNamed(e, "app")
	settings, claim, db := ConfigMap("settings"), Claim("files"), StatefulSet("db", "sim/ok")
	web := usingConfig(Deployment("web", "sim/ok"), settings).Annotate("rollwatch.io/depends-on", "StatefulSet/db")
	theirs := ConfigMap("theirs")
	e.Apply(theirs)
	app.deploy(settings, claim, db, web).Exits(0)

	p := e.Proxy()
	app.delete().Exits(0).Says("PersistentVolumeClaim/files", "--prune-data")
	var order []string
	for _, write := range p.Writes() {
		if write.Method == http.MethodDelete {
			order = append(order, write.Resource())
		}
	}
	if want := []string{"deployments", "statefulsets", "configmaps"}; !slices.Equal(order, want) {
		t.Errorf("deleted %v, want %v", order, want)
	}
	app.wantRecorded(claim)

	app.with("--prune-data").delete().Exits(0)
	e.WantAbsent(settings, claim, db, web, app.record())
	e.WantPresent(theirs)
	app.delete().Exits(1).Says(`there is no release "app"`, "--ignore-not-found")
	app.with("--ignore-not-found").delete().Exits(0)
}

func TestReleaseDeleteWithItsOwnNamespace(t *testing.T) {
	e := NewEnv(t)
	home := Named("v1", "Namespace", e.OtherNamespace("home"))
	app, settings := releaseNamed(e, "app", "-n", home.GetName()), ConfigMap("settings").InNamespace(home.GetName())
	app.deploy(home, settings).Exits(0)
	app.with("--prune-data").deploy(settings).Exits(0)
	e.WantPresent(home)

	app.delete().Exits(0).Says("it holds data")
	e.WantAbsent(settings)
	app.with("--prune-data").delete().Exits(0)
	if _, found := e.Lookup(home); found {
		t.Error("the namespace is still there")
	}
	app.with("--ignore-not-found").delete().Exits(0)
}

func TestReleaseDeleteTimesOutOnAFinalizerAndResumes(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	settings, web := ConfigMap("settings"), Deployment("web", "sim/ok").Replicas(0).With("metadata: {finalizers: [example.test/hold]}")
	app.deploy(settings, web).Exits(0)
	app.with("--progress-timeout", "500ms").delete().Exits(70).Says("held by finalizer example.test/hold", "Deployment/web has to go first")
	app.wantRecorded(settings, web)
	e.Patch(web, "metadata: {finalizers: null}")
	app.delete().Exits(0)
	e.WantAbsent(settings, app.record())
}

func TestReleaseDeleteAsksAtATerminal(t *testing.T) {
	e := NewEnv(t)
	app, settings := releaseNamed(e, "app"), ConfigMap("settings")
	app.deploy(settings).Exits(0)
	answer := func(line string, code int) {
		// The harness gives no program a controlling terminal. Closing this one ends the program.
		cmd := e.Command("delete", "--name", "app").Cmd
		terminal, err := pty.Start(cmd)
		e.Must(err)
		defer func() { _ = terminal.Close() }()
		var screen sharedBuffer
		go func() { _, _ = io.Copy(&screen, terminal) }()
		e.Eventually("the question", func() bool { return strings.Contains(screen.String(), "[y/N]") })
		e.WantPresent(settings)
		_, err = terminal.WriteString(line)
		e.Must(err)
		_ = cmd.Wait() // the exit code tells
		if cmd.ProcessState.ExitCode() != code || !strings.Contains(screen.String(), "ConfigMap/settings") {
			t.Errorf("answering %q gave %s and %q", line, cmd.ProcessState, screen.String())
		}
	}
	answer("\n", 1)
	app.wantRecorded(settings)
	answer("y\n", 0)
	e.WantAbsent(settings, app.record())
}
