package e2e

import (
	"strings"
	"testing"
)

func TestBadInputGetsOneMessageAndWritesNothing(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	e.Write("good.yaml", ConfigMap("good"))
	nowhere := e.OtherNamespace("nowhere")
	e.WriteFile("broken.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n labels: {}\n")
	e.Write("kind.yaml", Named("apps/v1", "Deploymnet", "web"))
	e.Write("version.yaml", Named("apps/v1beta1", "Deployment", "web"))
	e.Write("value.yaml", ConfigMap("a").Annotate("rollwatch.io/timeout-override", "soon"))
	e.Write("key.yaml", ConfigMap("a").Annotate("rollwatch.io/kepe", "true"))
	e.Write("namespace.yaml", ConfigMap("a").InNamespace(nowhere), ConfigMap("b").InNamespace(nowhere))
	e.Write("nameless.yaml", YAML("{apiVersion: v1, kind: ConfigMap}"))
	for file, want := range map[string]struct{ place, cause string }{
		"missing.yaml":   {"missing.yaml", "no such file"},
		"broken.yaml":    {"broken.yaml:5", "YAML"},
		"kind.yaml":      {"kind.yaml:1", "has no kind Deploymnet"},
		"version.yaml":   {"version.yaml:1", "serves Deployment as apps/v1"},
		"value.yaml":     {"value.yaml:5", "timeout-override"},
		"key.yaml":       {"key.yaml:5", "rollwatch.io/kepe"},
		"namespace.yaml": {"namespace.yaml:1", `namespace "` + nowhere + `" does not exist`},
		"nameless.yaml":  {"nameless.yaml:1", "metadata.name"},
	} {
		result := e.Run("deploy", "--name", "app", "-f", "good.yaml", "-f", file).Exits(1).Says(want.place)
		if strings.Count(result.Stderr, want.cause) != 1 || result.Stdout != "" {
			t.Errorf("%s: want %q once, on stderr only:\n%s", file, want.cause, result.Output)
		}
	}
	e.Run("deploy", "-n", nowhere, "-f", "good.yaml").Exits(1).Says(`namespace "` + nowhere + `" does not exist`)
	e.Command("deploy", "-f", "-").Stdin("# nothing\n").Run().Exits(1).Says("no objects")
	e.wantOnlyReads(p)
}

func TestBadInputUnreachableCluster(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	p.GoDark()
	result := e.Deploy(ConfigMap("a"), Deployment("web", "sim/ok")).Exits(1)
	if strings.Count(result.Stderr, "cannot reach the cluster at "+p.URL) != 1 {
		t.Errorf("want one message that names the server:\n%s", result.Output)
	}
	e.WantAbsent(ConfigMap("a"))
}
