package e2e

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// jobCensus remembers every Job that was ever created in a namespace.
type jobCensus struct {
	env     *Env
	mu      sync.Mutex
	created []*batchv1.Job
}

func newJobCensus(e *Env) *jobCensus {
	jobs := e.Client.BatchV1().Jobs(e.Namespace)
	list, err := jobs.List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(e.Ctx, list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return jobs.Watch(ctx, options)
		},
	})
	e.Must(err)
	c := &jobCensus{env: e}
	go func() {
		for event := range watcher.ResultChan() {
			if job, ok := event.Object.(*batchv1.Job); ok && event.Type == watch.Added {
				c.mu.Lock()
				c.created = append(c.created, job)
				c.mu.Unlock()
			}
		}
	}()
	return c
}

// runs counts the Jobs so far by their label "run".
func (c *jobCensus) runs() map[string]int {
	// Events come in order, so once this marker is seen, all before it have been.
	marker := Job(fmt.Sprintf("marker%d", uniqueSerial.Add(1)), "sim/ok").Spec("suspend: true")
	c.env.Apply(marker)
	defer c.env.Delete(marker)
	var counts map[string]int
	c.env.Eventually("the census of Jobs to catch up", func() (seen bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		counts = map[string]int{}
		for _, job := range c.created {
			counts[job.Labels["run"]]++
			seen = seen || job.Name == marker.GetName()
		}
		return seen
	})
	return counts
}

// deafRelay is a TCP relay whose connections can die without closing, as behind a NAT that forgets them.
type deafRelay struct{ era atomic.Int64 }

// newDeafRelay puts a relay in front of the server that rollwatch is given.
func newDeafRelay(e *Env) *deafRelay {
	listener, err := (&net.ListenConfig{}).Listen(e.Ctx, "tcp", "127.0.0.1:0")
	e.Must(err)
	context.AfterFunc(e.Ctx, func() { _ = listener.Close() })
	access, server := e.Access, strings.TrimPrefix(e.Access.Server, "https://")
	access.Server = "https://" + listener.Addr().String()
	e.UseAccess(access)

	relay := &deafRelay{}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(e.Ctx, func() { _ = near.Close() })
			far, err := (&net.Dialer{}).DialContext(e.Ctx, "tcp", server)
			if err != nil {
				return
			}
			go relay.pass(near, far, relay.era.Load())
			go relay.pass(far, near, relay.era.Load())
		}
	}()
	return relay
}

func (r *deafRelay) pass(from, to net.Conn, era int64) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		alive := r.era.Load() == era
		if alive {
			_, _ = to.Write(buffer[:n]) // the other direction notices a closed connection
		}
		if err != nil {
			if _ = from.Close(); alive {
				_ = to.Close()
			}
			return
		}
	}
}

// deafen makes the open connections pass nothing more. New ones work.
func (r *deafRelay) deafen() { r.era.Add(1) }

// faultOnce gives the fault to the first of each distinct request that matches.
func faultOnce(match func(proxy.Request) bool, fault proxy.Fault) proxy.Hook {
	met := map[string]bool{}
	return func(r proxy.Request) proxy.Fault {
		key := fmt.Sprint(r.Method, r.Path, r.IsWatch(), r.IsDryRun())
		if met[key] || !match(r) {
			return nil
		}
		met[key] = true
		return fault
	}
}

func notAWatch(r proxy.Request) bool { return !r.IsWatch() }

func writeOf(resource string) func(proxy.Request) bool {
	return func(r proxy.Request) bool { return r.IsWrite() && r.Resource() == resource }
}

func awaitRequest(e *Env, p *proxy.Proxy, what string, match func(proxy.Request) bool) {
	e.T.Helper()
	e.Eventually(what, func() bool { return len(p.Requests().Where(match)) > 0 })
}

// gatedDeployment is a Deployment whose pod starts once the test applies gateSecret.
func gatedDeployment(name string) Object {
	return Deployment(name, "sim/ok/backoff-200ms").EnvFromSecret("GATE", "gate", "open")
}

func gateSecret() Object { return Secret("gate", "open", "sesame") }
