package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// TestSoak deploys random changes under random faults and kills. The seed fixes
// the changes and the sequence of faults; which request meets which depends on timing.
func TestSoak(t *testing.T) {
	t.Parallel()
	deploys, seed := soakSetting(t, "ROLLWATCH_SOAK_DEPLOYS", 20), soakSetting(t, "ROLLWATCH_SOAK_SEED", 1)
	releases := min((deploys+4)/5, 10)
	tally := &soakTally{counts: map[string]int{}}
	t.Cleanup(func() { t.Logf("seed %d, %d deploys: %v", seed, deploys, tally.counts) })
	for lane := range releases {
		t.Run(fmt.Sprint("release ", lane), func(t *testing.T) {
			e := NewEnv(t)
			s := &soak{env: e, proxy: e.Proxy(), tally: tally, model: newSoakModel(e), random: soakRandom(seed, lane)}
			for n := lane; n < deploys; n += releases {
				s.deploy(newSoakChange(s.random, n), true)
			}
			s.deploy(soakChange{version: "last"}, false)
			e.Run("delete", "--name", "app").Exits(0)
			s.model.checkDeleted()
		})
	}
}

func soakSetting(t *testing.T, variable string, fallback int) int {
	t.Helper()
	if os.Getenv(variable) == "" {
		return fallback
	}
	value, err := strconv.Atoi(os.Getenv(variable))
	if err != nil || value < 1 {
		t.Fatalf("%s must be a positive number", variable)
	}
	return value
}

func soakRandom(seed, stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(seed), uint64(stream)))
}

type soakTally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *soakTally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what]++
}

// soak is the life of one release.
type soak struct {
	env    *Env
	proxy  *proxy.Proxy
	random *rand.Rand
	tally  *soakTally
	model  *soakModel
}

func (s *soak) deploy(change soakChange, faulty bool) {
	args := []string{"deploy", "--name", "app", "--lock-lease", "3s", "--allow-mass-prune", "-v", "-f", s.env.Write("app.yaml", change.documents()...)}
	if change.rollback {
		args = append(args, "--rollback-on-failure")
	}
	var process atomic.Pointer[Process]
	var signal syscall.Signal
	if faulty {
		signal = []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM, 0, 0, 0, 0, 0, 0}[s.random.IntN(10)]
		s.proxy.Intercept(s.faults(1+s.random.IntN(12), func() {
			if p := process.Load(); p != nil && signal != 0 {
				_ = p.cmd.Process.Signal(signal) // it may have ended
			}
		}))
	}
	process.Store(s.env.Start(args...))
	result := process.Load().Wait()
	s.proxy.Intercept(nil)
	s.proxy.Forget()

	stopped := signal == syscall.SIGKILL && result.Code == -1 || signal != 0 && result.Code == 128+int(signal)
	// A Job that removes itself can take its result along, and saying so is the true verdict.
	unknown := change.fleetingHook && result.Code == 70 && strings.Contains(result.Output, "ttlSecondsAfterFinished")
	if !stopped && !unknown {
		result.Exits(change.verdict())
	}
	if faulty {
		s.tally.add(fmt.Sprint("exit ", result.Code))
	}
	if s.model.check(change, result.Code); s.env.T.Failed() {
		s.env.T.Fatalf("after %+v", change)
	}
}

// faults gives a fault to one read in eight and one write in four, and calls stop at the nth write.
func (s *soak) faults(nth int, stop func()) proxy.Hook {
	random := soakRandom(s.random.Int(), 0)
	outage := func(http.ResponseWriter, *http.Request, http.Handler) {
		s.proxy.GoDark()
		time.AfterFunc(700*time.Millisecond, s.proxy.ComeBack)
	}
	cut := func(http.ResponseWriter, *http.Request, http.Handler) { s.proxy.CutConnections() }
	always := []proxy.Fault{proxy.Drop, proxy.Throttle(1), proxy.Status(500), proxy.Status(503), cut}
	forWatches := slices.Concat(always, []proxy.Fault{proxy.ExpireWatch, proxy.Status(410)})
	forWrites := slices.Concat(always, []proxy.Fault{
		proxy.CommitThen(proxy.Drop), proxy.CommitThen(proxy.Status(504)), proxy.CommitThen(cut), proxy.CommitThen(outage),
	})
	return func(r proxy.Request) proxy.Fault {
		faults, odds := always, 8
		if r.IsWatch() {
			faults = forWatches
		} else if r.IsWrite() {
			faults, odds = forWrites, 4
			if nth--; nth == 0 {
				return proxy.CommitThen(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
					stop()
					proxy.Drop(w, r, forward)
				})
			}
		}
		if random.IntN(odds) > 0 {
			return nil
		}
		s.tally.add("faults")
		return faults[random.IntN(len(faults))]
	}
}
