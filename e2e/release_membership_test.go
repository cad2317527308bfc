package e2e

import (
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func TestReleaseKeepsWhatAFilterSkips(t *testing.T) {
	e := NewEnv(t)
	web, worker := ConfigMap("web").Label("tier", "web"), ConfigMap("worker").Label("tier", "worker")
	e.Write("app.yaml", web, worker)
	e.Run("deploy", "--name", "app", "-f", "app.yaml").Exits(0)
	e.Run("deploy", "--name", "app", "-f", "app.yaml", "--selector", "tier=web", "--selector-as-filter").Exits(0)
	e.WantPresent(worker)
	e.Run("delete", "--name", "app").Exits(0)
	e.WantAbsent(web, worker)
}

func TestReleaseKeepsAMemberThatAPlainDeployRecreates(t *testing.T) {
	e := NewEnv(t)
	job := Job("seed", "sim/exit:1")
	e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", job)).Exits(0)
	e.Deploy(job.Image("sim/exit:2")).Exits(0).Says("recreated")
	e.Deploy(job.Image("sim/exit:3")).Exits(0).Says("recreated")
	e.Run("delete", "--name", "app").Exits(0)
	e.WantAbsent(job)
}

func TestDeleteIsNoSuccessWhileAnAPIIsDown(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(e.CRD("Widget")).Exits(0)
	widget, settings := e.Custom("Widget", "w"), ConfigMap("settings")
	e.Run("deploy", "--name", "app", "--status-wait", "0", "-f", e.Write("app.yaml", widget, settings)).Exits(0)
	p := e.Proxy()
	p.Intercept(func(r proxy.Request) proxy.Fault {
		if strings.Contains(r.Path, e.Group()) {
			return proxy.Status(503)
		}
		return nil
	})
	e.Run("delete", "--name", "app").Exits(70).Says("Widget/w", "run delete again")
	e.WantAbsent(settings)
	p.Intercept(nil)
	e.Run("delete", "--name", "app").Exits(0)
	e.WantAbsent(widget)
}
