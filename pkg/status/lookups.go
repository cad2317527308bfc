package status

import (
	"context"
	"time"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// lookups are single reads that checkers ask for. Those who ask the same thing share one.
type lookups struct {
	answers map[resources.Lookup]resources.Answer
	asking  map[resources.Lookup]set[*entry]
}

func newLookups() lookups {
	return lookups{answers: map[resources.Lookup]resources.Answer{}, asking: map[resources.Lookup]set[*entry]{}}
}

// ask starts a read unless one is fresh or under way. The asker, if any, is marked when it ends.
func (t *Tracker) ask(question resources.Lookup, notBefore time.Time, asker *entry) {
	if answer, known := t.lookups.answers[question]; known && !answer.Asked.Before(notBefore) {
		return
	}
	askers, underWay := t.lookups.asking[question]
	if asker != nil {
		askers.add(asker)
	}
	t.lookups.asking[question] = askers
	if underWay {
		return
	}
	go func() {
		asked := time.Now()
		object, err := t.lookUp(t.ctx, question)
		t.locked(func() {
			askers := t.lookups.asking[question]
			if err != nil && len(askers) > 0 {
				t.skip(question.Ref.Resource.Plural, err)
			}
			t.lookups.answers[question] = resources.Answer{Asked: asked, Object: object, Unreadable: err != nil}
			delete(t.lookups.asking, question)
			t.markAll(askers)
		})
	}()
}

func (t *Tracker) lookUp(ctx context.Context, question resources.Lookup) (*kube.Object, error) {
	if question.Ref.Name == "" {
		return t.client.First(ctx, question.Ref, question.Selector)
	}
	return t.client.Get(ctx, question.Ref)
}
