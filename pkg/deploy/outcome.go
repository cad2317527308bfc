package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollwatch/rollwatch/pkg/apply"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/status"
)

const lastLook = 3 * time.Second

// timeoutError is time running out on something other than a resource's verdict.
type timeoutError struct{ manifest.Problems }

// afterDeadline works out what the deadline means: a verdict, or a cluster out of sight.
func (r *run) afterDeadline(err error) error {
	if !errors.Is(err, errDeadline) {
		return err
	}
	if err := r.expire(); err != nil {
		return err
	}
	return timeoutError{manifest.Problems{{Message: fmt.Sprintf("the time limit of %s passed %s", r.Timeout, r.doing)}}}
}

// expire takes a last look at everything tracked. It returns nil if all of that has succeeded.
func (r *run) expire() error {
	ctx, cancel := context.WithTimeoutCause(r.life, lastLook, errors.New("it did not answer"))
	defer cancel()
	lost := r.client.OutOfSight()
	if err := r.client.Ping(ctx); err != nil {
		if !r.client.Reached() {
			return fmt.Errorf("cannot reach the cluster: %w", err)
		}
		return fmt.Errorf("%w: %w", kube.ErrOutOfSight, err)
	}
	if err := r.tracker.Expire(r.life); err != nil || lost == nil || r.doing == waitingForAll {
		return err
	}
	return fmt.Errorf("%w: %w", kube.ErrOutOfSight, lost)
}

// outcome turns the error that ended a run into its result.
func (r *run) outcome(err error) report.Finished {
	var timeout timeoutError
	var stalled apply.StalledError
	switch {
	case err == nil:
		return report.Finished{Outcome: report.Success, ExitCode: r.exitOnSuccess}
	case r.life.Err() != nil:
		interrupt := Interrupt{ExitCode: ExitInterrupted}
		errors.As(context.Cause(r.life), &interrupt)
		return report.Finished{Outcome: report.Interrupted, ExitCode: interrupt.ExitCode}
	case errors.Is(err, status.ErrFailed):
		return report.Finished{Outcome: report.Failure, ExitCode: ExitFailure}
	case errors.Is(err, kube.ErrOutOfSight):
		return report.Finished{Outcome: report.Unknown, ExitCode: ExitTimeout, Problems: problemsOf(err)}
	case errors.Is(err, status.ErrTimedOut):
		return report.Finished{Outcome: report.Timeout, ExitCode: ExitTimeout}
	case errors.As(err, &timeout):
		return report.Finished{Outcome: report.Timeout, ExitCode: ExitTimeout, Problems: timeout.Problems}
	case errors.As(err, &stalled):
		return report.Finished{Outcome: report.Timeout, ExitCode: ExitTimeout, Problems: manifest.Problems{stalled.Problem}}
	}
	return Refusal(err)
}

// Refusal returns the result of a run that an error stopped.
func Refusal(err error) report.Finished {
	return report.Finished{Outcome: report.Failure, ExitCode: ExitFailure, Problems: problemsOf(err)}
}

func problemsOf(err error) manifest.Problems {
	var problems manifest.Problems
	if errors.As(err, &problems) {
		return problems
	}
	problem := manifest.Problem{Message: err.Error()}
	errors.As(err, &problem)
	return manifest.Problems{problem}
}
