package plan

import (
	"runtime"
	"sync"
)

// inParallel spreads independent work on steps over the processors.
func inParallel(steps []*Step, work func(*Step)) {
	workers := runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for first := range min(workers, len(steps)) {
		group.Go(func() {
			for i := first; i < len(steps); i += workers {
				work(steps[i])
			}
		})
	}
	group.Wait()
}
