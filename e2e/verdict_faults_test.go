package e2e

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func TestVerdictRereadsBeforeATimeout(t *testing.T) {
	e := NewEnv(t)
	e.Proxy().Intercept(proxy.Every(proxy.Request.IsWatch, proxy.Hang))
	e.deployWith("--progress-timeout 8s", Deployment("web", "sim/ok")).Exits(0)
	e.wantReadyPods("web", "sim/ok", 1)
}

func TestVerdictBlamesNothingOutOfSight(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	deploy := e.startDeploy("--progress-timeout 10s --timeout 20s", Deployment("web", "sim/unready")).WaitFor("created")
	p.GoDark()
	deploy.Wait().Exits(70).Says("out of sight").NeverSays("No progress")
}

func TestVerdictOnAJobRemovedOutOfSight(t *testing.T) {
	t.Parallel()
	for image, code := range map[string]int{"sim/exit": 0, "sim/exit/code-3": 1} {
		t.Run(image, func(t *testing.T) {
			e := NewEnv(t)
			// No watch ever works, so all that rollwatch learns comes from lists.
			var blind atomic.Bool
			release := make(chan struct{})
			e.Proxy().Intercept(func(r proxy.Request) proxy.Fault {
				switch {
				case r.IsWatch():
					return proxy.ExpireWatch
				case blind.Load() && r.Resource() == "jobs":
					return proxy.HoldUntil(release)
				}
				return nil
			})
			job := Job("migrate", image).Spec("ttlSecondsAfterFinished: 0").EnvFromSecret("GATE", "gate", "open")
			deploy := e.startDeploy("--grace 1h", job).WaitFor(`Secret "gate"`)
			blind.Store(true)
			e.Apply(gateSecret())
			e.AwaitGone(job)
			e.Eventually("the Job's last event", func() bool {
				reasons := e.Kubectl("get", "events", "-o", "jsonpath={.items[*].reason}")
				return strings.Contains(reasons, "Completed") || strings.Contains(reasons, "BackoffLimitExceeded")
			})
			close(release)
			deploy.Wait().Exits(code).NeverSays("Superseded")
		})
	}
}

func TestVerdictUnknownIsNotRolledBack(t *testing.T) {
	e := NewEnv(t)
	var blind atomic.Bool
	release := make(chan struct{})
	e.Proxy().Intercept(func(r proxy.Request) proxy.Fault {
		switch {
		case r.Resource() == "events":
			return proxy.Status(403)
		case r.IsWatch():
			return proxy.ExpireWatch
		case blind.Load() && r.Resource() == "jobs":
			return proxy.HoldUntil(release)
		}
		return nil
	})
	job, settings := Job("migrate", "sim/exit/after-1h").Spec("ttlSecondsAfterFinished: 0"), ConfigMap("settings")
	deploy := e.startDeploy("--rollback-on-failure", job, settings).WaitFor("it is running")
	blind.Store(true)
	e.Delete(job)
	e.AwaitGone(job)
	close(release)
	deploy.Wait().Exits(70).Says("outcome unknown").NeverSays("Rolling back")
	e.WantPresent(settings)
}

func TestVerdictDoesNotWaitForAKubelet(t *testing.T) {
	t.Parallel()
	for _, workload := range []Object{Deployment("web", "sim/crash"), RunOncePod("task", "sim/exit/code-3")} {
		t.Run(workload.GetKind(), func(t *testing.T) {
			e := NewEnv(t)
			e.Proxy().Intercept(proxy.Every(func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/log") }, proxy.Hang))
			e.Deploy(workload).Exits(1).Says(`Container "app"`, "without container logs")
		})
	}
}

func TestVerdictShowsTheCrashedRunThoughItRestartedMeanwhile(t *testing.T) {
	e := NewEnv(t)
	restarted := make(chan struct{})
	e.Proxy().Intercept(func(r proxy.Request) proxy.Fault {
		if strings.HasSuffix(r.Path, "/log") {
			return proxy.HoldUntil(restarted)
		}
		return nil
	})
	deploy := e.startDeploy("--settle 1h", Deployment("web", "sim/crash/after-2s/times-1/backoff-2s").NoProbe())
	e.Eventually("a restart", func() bool { return e.restartsOf("web") > 0 })
	close(restarted)
	e.Eventually("the log, or word that it came too late", func() bool {
		return strings.Contains(deploy.Output(), "starting app") || strings.Contains(deploy.Output(), "did not answer in time")
	})
	if output := deploy.Output(); strings.Contains(output, "run 2") {
		t.Errorf("the log shown is not that of the crashed run:\n%s", output)
	}
}
