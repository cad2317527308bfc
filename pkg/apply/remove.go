package apply

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/status"
)

// Remove carries out judged removals, wave by wave, giving each wave some time
// to go. It returns the objects that a finalizer still holds; the waves after
// theirs are left alone, since they may be what would finalize them.
func (w *Writer) Remove(ctx context.Context, removals []plan.Removal, action report.Action, wait time.Duration) (manifest.Problems, error) {
	for _, removal := range removals {
		if removal.Fate == plan.Hold || removal.Fate == plan.Spare {
			w.Emit(report.Acted{ID: removal.ID, Action: report.Kept, Reason: removal.Reason})
		}
	}
	var stuck manifest.Problems
	for _, wave := range plan.Waves(removals) {
		if len(stuck) > 0 {
			for _, removal := range wave {
				w.Emit(report.Acted{ID: removal.ID, Action: report.Kept, Reason: stuck[0].ID.String() + " has to go first"})
			}
			continue
		}
		lingering, err := w.deleteWave(ctx, wave, action)
		if err == nil {
			stuck, err = w.awaitWave(ctx, lingering, wait)
		}
		if err != nil {
			return stuck, err
		}
	}
	// This comes last because an entry can be the only trace of stranded pods.
	for _, removal := range removals {
		if removal.Fate == plan.Spare || removal.Fate == plan.Forget {
			w.drop(removal.ID, true)
		}
	}
	return stuck, nil
}

// deleteWave returns, by collection, the objects that did not go at once.
func (w *Writer) deleteWave(ctx context.Context, wave []plan.Removal, action report.Action) (map[kube.Ref][]plan.Removal, error) {
	lingering := map[kube.Ref][]plan.Removal{}
	var mu sync.Mutex
	err := All(wave, func(removal plan.Removal) error {
		gone := false
		if !removal.UnderWay() {
			var err error
			if gone, err = w.Client.Delete(ctx, removal.Ref(), removal.Live.UID, metav1.DeletePropagationBackground, w.real()); err != nil {
				return undeletable(removal.ID, removal.Resource, err)
			}
			w.Emit(report.Acted{ID: removal.ID, Action: action, Reason: removal.Reason})
		}
		if w.drop(removal.ID, gone); !gone {
			mu.Lock()
			defer mu.Unlock()
			collection := removal.Resource.In(removal.Namespace)
			lingering[collection] = append(lingering[collection], removal)
		}
		return nil
	})
	return lingering, err
}

func (w *Writer) awaitWave(ctx context.Context, lingering map[kube.Ref][]plan.Removal, wait time.Duration) (manifest.Problems, error) {
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := All(slices.Collect(maps.Keys(lingering)), func(collection kube.Ref) error {
		uids := map[string]types.UID{}
		for _, removal := range lingering[collection] {
			uids[removal.Name] = removal.Live.UID
		}
		left, err := status.AwaitGone(limited, w.Client, collection.Resource, collection.Namespace, uids)
		if err != nil && (limited.Err() == nil || len(left) == 0) {
			return err
		}
		held := make(map[string]*kube.Object, len(left))
		for _, object := range left {
			held[object.Name] = object
		}
		var stuck manifest.Problems
		for _, removal := range lingering[collection] {
			object := held[removal.Name]
			if w.drop(removal.ID, object == nil); object != nil {
				w.Emit(report.Acted{ID: removal.ID, Action: report.Deleting, Reason: removal.Reason})
				stuck = append(stuck, manifest.Problem{ID: removal.ID, Message: "it is still being deleted" + plan.HeldBy(object)})
			}
		}
		return stuck.Err()
	})
	var stuck manifest.Problems
	if errors.As(err, &stuck) {
		return stuck, context.Cause(ctx)
	}
	return nil, err
}

// RemoveRecord deletes a release's record, which is a change even if no object went with it.
func (w *Writer) RemoveRecord(ctx context.Context, ledger *Ledger) error {
	w.changed.Store(true)
	return ledger.Erase(ctx)
}

// DeletePod deletes a pod that its controller will replace.
func (w *Writer) DeletePod(ctx context.Context, _ manifest.ID, pod *corev1.Pod, why string) error {
	id := manifest.IDOf(builtin.Pod, pod.Namespace, pod.Name)
	if _, err := w.Client.Delete(ctx, kube.Pods.At(pod.Namespace, pod.Name), pod.UID, metav1.DeletePropagationBackground, w.real()); err != nil {
		return undeletable(id, kube.Pods, err)
	}
	w.Emit(report.Acted{ID: id, Action: report.Deleted, Reason: why})
	return nil
}

// CheckRemovals reports the deletions that the server would refuse.
func (w *Writer) CheckRemovals(ctx context.Context, removals []plan.Removal) error {
	return All(removals, func(removal plan.Removal) error {
		if removal.Fate != plan.Remove {
			return nil
		}
		_, err := w.Client.Delete(ctx, removal.Ref(), removal.Live.UID, metav1.DeletePropagationBackground, dryRun)
		if kube.WebhookUnreachable(err) || kube.Says(err, "does not support dry run") {
			return nil
		}
		return undeletable(removal.ID, removal.Resource, err)
	})
}

func undeletable(id manifest.ID, resource kube.Resource, err error) error {
	return refusal(manifest.Problem{ID: id, Message: "it cannot be deleted: "}, resource, err)
}
