package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

func TestEachVisitsEveryValueOnceWithinItsBound(t *testing.T) {
	const workers = 3
	for _, size := range []int{0, 1, 100} {
		visits := make([]int, size)
		var underWay atomic.Int64
		Each(workers, make([]struct{}, size), func(i int, _ struct{}) {
			if n := underWay.Add(1); n > workers {
				t.Errorf("%d are under way", n)
			}
			runtime.Gosched()
			visits[i]++
			underWay.Add(-1)
		})
		if !slices.Equal(visits, slices.Repeat([]int{1}, size)) {
			t.Errorf("visits: %v", visits)
		}
	}
}

func TestAbandonable(t *testing.T) {
	failure, interrupt := errors.New("failure"), errors.New("interrupt")
	if got, err := Abandonable(t.Context(), func() (int, error) { return 1, failure }); got != 1 || !errors.Is(err, failure) {
		t.Errorf("finished work gave %d, %v", got, err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	got, err := Abandonable(ctx, func() (int, error) {
		cancel(interrupt)
		<-t.Context().Done()
		return 1, nil
	})
	if got != 0 || !errors.Is(err, interrupt) {
		t.Errorf("stuck work gave %d, %v", got, err)
	}
}
