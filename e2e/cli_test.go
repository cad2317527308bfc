package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVersionAndHelp(t *testing.T) {
	e := NewEnv(t)
	for _, form := range []string{"version", "--version"} {
		if result := e.Run(form).Exits(0); !strings.HasPrefix(result.Stdout, "rollwatch ") {
			t.Errorf("%s printed %q", form, result.Stdout)
		}
	}
	for _, command := range []string{"deploy", "plan", "watch", "delete", "restart", "run", "render", "global-deploy"} {
		e.Run(command, "--help").Exits(0).Says("Examples:", "rollwatch "+command)
	}
}

func TestCompletion(t *testing.T) {
	e := NewEnv(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		e.Run("completion", shell).Exits(0).Says("__complete")
	}
	e.Run("deploy", "--name", "shop", "-f", e.Write("a.yaml", ConfigMap("a"))).Exits(0)
	e.Run("__complete", "deploy", "--context", "").Exits(0).Says("sandbox\n")
	e.Run("__complete", "deploy", "-n", "").Exits(0).Says(e.Namespace + "\n")
	e.Run("__complete", "restart", e.Namespace, "").Exits(0).Says("sandbox\n")
	e.Run("__complete", "delete", "--name", "").Exits(0).Says("shop\n")
	e.Run("__complete", "delete", "-n", "kube-public", "--name", "").Exits(0).NeverSays("shop")
}

func TestKubectlPlugin(t *testing.T) {
	e := NewEnv(t)
	e.Must(os.Symlink(suite.binary, filepath.Join(e.Home, "kubectl-rollwatch")))
	kubectl, err := e.Cluster.Kubectl(e.Ctx)
	e.Must(err)
	plugin := func(args ...string) *Result {
		return e.program(kubectl, e.Kubeconfig, append([]string{"rollwatch"}, args...)).Env("PATH=" + e.Home).Run()
	}
	plugin("deploy", "--help").Exits(0).Says("kubectl rollwatch deploy")
	plugin("deploy", "-f", e.Write("a.yaml", ConfigMap("a"))).Exits(0)
	e.WantPresent(ConfigMap("a"))
	plugin("deploy", "-f", e.Write("b.yaml", Deployment("web", "sim/missing"))).Exits(1)
}

func TestClusterIsChosenAsInKubectl(t *testing.T) {
	e := NewEnv(t)
	a := ConfigMap("a")
	e.Write("a.yaml", a)
	nowhere := "KUBECONFIG=" + e.WriteFile("empty", "")
	e.Command("deploy", "-f", "a.yaml").Env(nowhere).Run().Exits(1).Says("no cluster is chosen")
	e.Run("deploy", "-f", "a.yaml", "--as", "nobody").Exits(1).Says(`"nobody"`)
	e.Run("deploy", "-f", "a.yaml", "-n", "").Exits(1).Says("--namespace is blank")
	e.Run("deploy", "-f", "a.yaml", "--name=").Exits(1).Says("--name is blank")
	e.WantAbsent(a)
	e.Command("--kubeconfig", e.Kubeconfig, "deploy", "--context", "sandbox", "-f", "a.yaml").Env(nowhere).Run().Exits(0)
	e.WantPresent(a)
}
