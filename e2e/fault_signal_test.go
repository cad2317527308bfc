package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestSignalEndsADeployAndFreesTheLock(t *testing.T) {
	t.Parallel()
	for signal, code := range map[os.Signal]int{os.Interrupt: 130, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			e := NewEnv(t)
			web, settings := gatedDeployment("web"), ConfigMap("settings")
			deploy := e.Start("deploy", "--name", "app", "--grace", "5m", "--rollback-on-failure", "-f", e.Write("app.yaml", web, settings))
			deploy.WaitFor("gate").Signal(signal).Wait().Exits(code).Says("Result: INTERRUPTED").
				Matches(`(?s)Applied before the run ended:.*ConfigMap/settings.*Still rolling.*Deployment/web`)
			e.WantPresent(web, settings)
			releaseNamed(e, "app").wantUnlocked()

			e.Start("watch", "deployment/web", "--grace", "5m").WaitFor("gate").Signal(signal).Wait().Exits(code).Says("Still rolling")
		})
	}
}

func TestSignalWithTheClusterDark(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	deploy := e.Start("deploy", "--name", "app", "--grace", "5m", "-f", e.Write("app.yaml", gatedDeployment("web"))).WaitFor("gate")
	p.GoDark()
	deploy.Signal(syscall.SIGTERM).Wait().Exits(143).Says("Result: INTERRUPTED", "will expire by itself")
}

func TestSignalWhileStdinIsOpen(t *testing.T) {
	e := NewEnv(t)
	read, write, err := os.Pipe()
	e.Must(err)
	t.Cleanup(func() { _, _ = read.Close(), write.Close() })
	command := e.Command("deploy", "-f", "-", "-o", "jsonl")
	command.Cmd.Stdin = read
	command.Start().WaitFor("deploy").Signal(os.Interrupt).Wait().Exits(130).Says("Nothing was changed")
}

func TestSignalWhileACredentialPluginWaits(t *testing.T) {
	e := NewEnv(t)
	// The plugin waits for as long as the test's directory exists.
	useCredentialPlugin(e, `exec 2>&-; touch asked; while [ -e plugin ]; do sleep 1; done`)
	deploy := e.Start("deploy", "-f", e.Write("app.yaml", ConfigMap("settings")))
	e.Eventually("the plugin to start", func() bool {
		_, err := os.Stat(filepath.Join(e.Dir, "asked"))
		return err == nil
	})
	deploy.Signal(os.Interrupt).Wait().Exits(130).Says("Nothing was changed")
}
