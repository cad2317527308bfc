package deploy

import (
	"cmp"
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

// lastLook is long enough to find that a connection is dead, and to open another.
const lastLook = 6 * time.Second

// timeoutError is time running out on something other than a resource's verdict.
type timeoutError struct{ manifest.Problems }

// afterDeadline works out what time running out means: a verdict, or a cluster out of sight.
func (r *run) afterDeadline(err error) error {
	if errors.As(err, new(timeoutError)) || errors.As(err, new(apply.StalledError)) {
		return cmp.Or(r.inSight(), err) // the wait may have been blind
	}
	if !errors.Is(err, errDeadline) {
		return err
	}
	verdict := r.expire()
	var outage kube.OutageError
	switch {
	case errors.As(err, &outage) && r.client.Reached() && !errors.Is(verdict, status.ErrFailed):
		return outage.Lasting()
	case verdict != nil:
		return verdict
	}
	return timeoutError{manifest.Problems{{Message: fmt.Sprintf("the time limit of %s passed %s", r.Timeout, r.doing)}}}
}

// expire takes a last look at everything tracked. It returns nil if all of that has succeeded.
func (r *run) expire() error {
	if err := r.inSight(); err != nil {
		return err
	}
	return r.tracker.Expire(r.life)
}

// inSight returns an error unless the cluster answers within a moment.
func (r *run) inSight() error {
	ctx, cancel := context.WithTimeoutCause(r.life, lastLook, errors.New("it did not answer"))
	defer cancel()
	err := r.client.Ping(ctx)
	if err == nil {
		return nil
	}
	cause := cmp.Or(r.client.OutOfSight(), err)
	if !r.client.Reached() {
		return fmt.Errorf("cannot reach the cluster at %s: %w", r.client.Address(), cause)
	}
	return fmt.Errorf("%w: %w", kube.ErrOutOfSight, cause)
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
		problem := manifest.Problem{Message: err.Error()}
		if r.writer.Changed() {
			problem.Message += "\nWhat was sent may still take effect. Check on it once the cluster answers."
		}
		return report.Finished{Outcome: report.Unknown, ExitCode: ExitTimeout, Problems: manifest.Problems{problem}}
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
