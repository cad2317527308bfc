package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestPlanListsEveryChangeAndWritesNothing(t *testing.T) {
	e := NewEnv(t)
	web, job := Deployment("web", "sim/ok:v1"), Job("migrate", "sim/ok:v1")
	db := StatefulSet("db", "sim/ok:v1").OnDelete()
	cache := StatefulSet("cache", "sim/ok:v1").OnDelete().Annotate("rollwatch.io/replace-pods", "together")
	run := func(command ...string) *Result { return e.Run(append(command, "--name", "app", "-f", "app.yaml")...) }
	p := e.Proxy()
	e.Write("app.yaml", web, job, db, cache, Service("web"), ConfigMap("leaving"))
	run("plan").Exits(0).Says("6 to create")
	e.wantNoWrites(p)
	run("deploy").Exits(0)

	p.Forget()
	run("plan", "--exit-code").Exits(0).Says("No changes.")
	e.wantOnlyReads(p)

	const next = "sim/ok:v2"
	hook := Job("announce", "sim/ok").Annotate("helm.sh/hook", "post-upgrade")
	e.Write("app.yaml", web.Image(next), job.Image(next), db.Image(next), cache.Image(next), Service("web"), ConfigMap("coming"), hook)
	run("plan", "--exit-code").Exits(2).
		Says("CREATE  ConfigMap/coming", "UPDATE  Deployment/web", "RECREATE  Job/migrate", "RUN  Job/announce", "PRUNE  ConfigMap/leaving").
		Says("replaced by a rollout", "until they are deleted (OnDelete)", "rollwatch replaces its pods together").
		NeverSays("Service/web", "managedFields", "resourceVersion", "rollwatch.io/applied", "controller-uid", "status:", "\x1b[")
	e.wantNoWrites(p)
}

func TestPlanDiffHasNoNoise(t *testing.T) {
	e := NewEnv(t)
	objects := func(image string) []Document {
		return []Document{
			Deployment("web", image).Container("resources: {requests: {cpu: 0.5}}"), Job("job", image), RunOncePod("once", image),
		}
	}
	e.Kubectl("apply", "-f", e.Write("old.yaml", objects("sim/ok:v1")...))
	e.Run("watch", "-f", "old.yaml").Exits(0)

	var changed []string
	for line := range strings.Lines(e.planOf(objects("sim/ok:v2")...).Exits(2).Stdout) {
		if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "+ ") {
			changed = append(changed, line[:1]+strings.Trim(line[1:], " -\n"))
		}
	}
	if want := slices.Repeat([]string{"-image: sim/ok:v1", "+image: sim/ok:v2"}, 3); !slices.Equal(changed, want) {
		t.Errorf("the changed lines are %q, want %q", changed, want)
	}
}
