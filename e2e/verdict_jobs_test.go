package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const jobComplete = `.status.conditions[?(@.type=="Complete")].status`

func TestV18JobFailsOnItsLastAttempt(t *testing.T) {
	e := NewEnv(t)
	job := Job("migrate", "sim/exit/after-12s/code-3").Spec("backoffLimit: 1").Logs("column exists")
	e.Deploy(job).Exits(1).Matches(`(?s)FAILED.*exit 3.*backoffLimit \(1\).*column exists`)
	if pods := e.Pods("migrate"); len(pods) != 2 {
		t.Errorf("the Job had %d pods, want 2", len(pods))
	}
}

func TestV19JobSucceedsAtCompletion(t *testing.T) {
	t.Parallel()
	for name, job := range map[string]Object{
		"long":       Job("migrate", "sim/exit/after-9s"),
		"second try": Job("migrate", "sim/bad-pods").Spec("backoffLimit: 1"),
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			e.Deploy(job).Exits(0)
			e.WantField(job, jobComplete, "True")
		})
	}
}

func TestV20JobThatDisappears(t *testing.T) {
	t.Parallel()
	t.Run("by its TTL", func(t *testing.T) {
		e := NewEnv(t)
		job := Job("migrate", "sim/exit/after-0s").Spec("ttlSecondsAfterFinished: 0")
		e.Deploy(job).Exits(0)
		e.AwaitGone(job)
	})
	for _, run := range []Object{Job("migrate", "sim/exit/after-1h"), RunOncePod("migrate", "sim/exit/after-1h")} {
		t.Run("while the "+run.GetKind()+" runs", func(t *testing.T) {
			e := NewEnv(t)
			deploy := e.startDeploy("", run).WaitFor("it is running")
			e.Delete(run)
			deploy.Wait().Exits(1).Says("deleted during the wait")
		})
	}
}

func TestV25JobRestartsInPlace(t *testing.T) {
	e := NewEnv(t)
	job := Job("migrate", "sim/crash/times-3").Spec("backoffLimit: 6").PodSpec("restartPolicy: OnFailure")
	e.Deploy(job).Exits(0)
	e.WantField(job, jobComplete, "True")
	if restarts := e.restartsOf("migrate"); restarts != 3 {
		t.Errorf("the pod restarted %d times, want 3", restarts)
	}
}

func TestVerdictKeepsTheLogOfAJobThatDeletesItsPod(t *testing.T) {
	e := NewEnv(t)
	job := Job("migrate", "sim/crash/backoff-4s").Spec("backoffLimit: 2").PodSpec("restartPolicy: OnFailure").Logs("bad schema")
	e.Deploy(job).Exits(1).Matches(`(?s)FAILED.*bad schema`)
}

func TestVerdictOnAStartedJob(t *testing.T) {
	e := NewEnv(t)
	job := Job("backfill", "sim/exit/after-1h").Annotate(requiredRollout, "started")
	e.Deploy(job).Exits(0).Says("started")
	e.WantField(job, jobComplete, "")
}

func TestVerdictOnARunOncePod(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(RunOncePod("good", "sim/exit").Logs("all done")).Exits(0).Says("all done", "leaving with status 0")
	e.Deploy(RunOncePod("bad", "sim/exit/after-1s/code-3")).Exits(1).Says(`Container "app" failed (exit 3)`)
}

func TestVerdictStreamsEachLineOnce(t *testing.T) {
	e := NewEnv(t)
	e.Proxy().CutEvery(700 * time.Millisecond)
	output := e.Deploy(RunOncePod("task", "sim/exit/after-3s/lines-300")).Exits(0).Output
	for _, line := range []string{"starting app, run 1", "leaving with status 0"} {
		if n := strings.Count(output, line); n != 1 {
			t.Errorf("%q appears %d times", line, n)
		}
	}
	for i := range 300 {
		if n := strings.Count(output, fmt.Sprintf(" line %d\n", i+1)); n != 1 {
			t.Fatalf("line %d appears %d times", i+1, n)
		}
	}
}

func TestVerdictAwaitsARunningJobBeforeItsReplacement(t *testing.T) {
	e := NewEnv(t)
	job := Job("migrate", "sim/exit/after-1h")
	e.Deploy(job.Annotate(requiredRollout, "started")).Exits(0)
	job = job.Image("sim/exit:v2")
	e.deployWith("--progress-timeout 2s", job).Exits(70).Says("earlier run must finish")
	e.WantField(job, appImage, "sim/exit/after-1h")

	deploy := e.startDeploy("", job).WaitFor("earlier run must finish")
	e.Patch(job, "spec: {suspend: true}")
	deploy.Wait().Exits(0)
	e.WantField(job, jobComplete, "True")
}
