package status

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

var errSecretLate = errors.New("the server did not answer in time")

// secretRead is the one read of a Secret that a pod uses.
type secretRead struct {
	id   manifest.ID
	done chan struct{}
	err  error // set before done is closed
}

// maskSecretsOf tells the report the values of a pod's Secrets, which its output may
// quote. If that cannot be done before ctx ends, it says so and returns false.
func (t *Tracker) maskSecretsOf(ctx context.Context, pod *corev1.Pod) bool {
	var reads []*secretRead
	t.locked(func() {
		for _, id := range resources.Uses(pod.Namespace, &pod.Spec) {
			if id.GroupKind() == builtin.Secret {
				reads = append(reads, t.readSecretOnce(id))
			}
		}
	})
	for _, read := range reads {
		if err := read.await(ctx); err != nil {
			t.locked(func() {
				t.skip("logs that could not be masked", fmt.Errorf("%s cannot be read: %s", read.id, kube.Withhold(err)))
			})
			return false
		}
	}
	return true
}

func (r *secretRead) await(ctx context.Context) error {
	select {
	case <-r.done:
	case <-ctx.Done():
	}
	if !isClosed(r.done) {
		return errSecretLate
	}
	return r.err
}

// readSecretOnce returns the read of a Secret. It outlasts whoever asked first, since others share it.
func (t *Tracker) readSecretOnce(id manifest.ID) *secretRead {
	if read := t.secrets[id]; read != nil {
		return read
	}
	read := &secretRead{id: id, done: make(chan struct{})}
	if t.secrets == nil {
		t.secrets = map[manifest.ID]*secretRead{}
	}
	t.secrets[id] = read
	go func() {
		defer close(read.done)
		values, err := t.secretValues(t.ctx, id)
		t.locked(func() {
			switch {
			case apierrors.IsForbidden(err):
				t.skip("masking the Secrets that pods use", err)
			case err != nil:
				read.err = err
			case len(values) == 0:
				delete(t.secrets, id) // an operator may yet supply it
			default:
				t.emit(report.SecretsRead{Values: values})
			}
		})
	}()
	return read
}

func (t *Tracker) secretValues(ctx context.Context, id manifest.ID) ([]string, error) {
	object, err := t.client.GetUrgently(ctx, kube.Secrets.At(id.Namespace, id.Name))
	if object == nil {
		return nil, err
	}
	return manifest.SecretValues(object.Fields()), nil
}
