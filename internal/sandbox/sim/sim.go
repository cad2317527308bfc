// Package sim plays the parts of a cluster that a control plane lacks:
// kubelets, a volume provisioner and a load balancer. What a container does is
// chosen by its image name; docs/testing.md has the grammar.
package sim

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
)

// WithholdAnnotation, while present, keeps a Service from getting its address
// and a claim from getting or growing its volume.
const WithholdAnnotation = "sandbox.test/withhold"

// Simulator is the running simulation.
type Simulator struct {
	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	client    kubernetes.Interface
	informers informers.SharedInformerFactory
	podCache  corelisters.PodLister
	events    record.EventRecorder
	logServer *httptest.Server
	claims    *reconciler
	// Servers before 1.34 drop a pod's observedGeneration, so writing it would never settle.
	reportsPodGeneration bool

	mu          sync.Mutex
	nodes       map[string]NodeState
	pods        map[types.UID]*pod
	podsStarted int
	podsOfOwner map[types.UID]int
}

// Start begins simulating, with no nodes yet. ctx bounds only the start.
func Start(ctx context.Context, client kubernetes.Interface, server *version.Version) (*Simulator, error) {
	s := &Simulator{
		client:      client,
		informers:   informers.NewSharedInformerFactory(client, 0),
		nodes:       map[string]NodeState{},
		pods:        map[types.UID]*pod{},
		podsOfOwner: map[types.UID]int{},

		reportsPodGeneration: server.AtLeast(version.MajorMinor(1, 34)),
	}
	// Tests restart the API server and delete namespaces; client-go's complaints about that are noise.
	s.ctx, s.cancel = context.WithCancel(klog.NewContext(context.WithoutCancel(ctx), klog.Logger{}))

	// Back-offs are short here, so the usual limit on repeated events would be reached within seconds.
	broadcaster := record.NewBroadcaster(record.WithContext(s.ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{QPS: 10}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	s.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet"}).WithLogger(klog.Logger{})

	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", s.serveLogs)
	s.logServer = httptest.NewUnstartedServer(mux)
	s.logServer.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.logServer.StartTLS()

	s.podCache = s.informers.Core().V1().Pods().Lister()
	if err := errors.Join(s.startStorage(ctx), s.startLoadBalancer(), s.watchPods()); err != nil {
		s.Stop()
		return nil, err
	}
	s.informers.StartWithContext(s.ctx)
	for _, synced := range s.informers.WaitForCacheSync(ctx.Done()) {
		if !synced {
			s.Stop()
			return nil, ctx.Err()
		}
	}
	return s, nil
}

// Stop ends the simulation and waits for its goroutines.
func (s *Simulator) Stop() {
	s.cancel()
	s.informers.Shutdown()
	s.workers.Wait()
	s.logServer.CloseClientConnections()
	s.logServer.Close()
}

func (s *Simulator) watchPods() error {
	_, err := s.informers.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { s.podChanged(obj.(*corev1.Pod)) },
		UpdateFunc: func(before, after any) {
			// A relist shows a pod that was replaced under the same name as an update.
			if old := before.(*corev1.Pod); old.UID != after.(*corev1.Pod).UID {
				s.podGone(old)
			}
			s.podChanged(after.(*corev1.Pod))
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			s.podGone(obj.(*corev1.Pod))
		},
	})
	return err
}

func (s *Simulator) podChanged(object *corev1.Pod) {
	if object.Spec.NodeName == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p, known := s.pods[object.UID]; known {
		p.notify(object)
		return
	}
	s.podsStarted++
	siblings := 0
	if owner := metav1.GetControllerOf(object); owner != nil {
		siblings = s.podsOfOwner[owner.UID]
		s.podsOfOwner[owner.UID]++
	}
	p := newPod(s, object, s.podsStarted, siblings)
	s.pods[object.UID] = p
	s.workers.Go(p.play)
}

func (s *Simulator) podGone(object *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p, known := s.pods[object.UID]; known {
		p.cancel()
		delete(s.pods, object.UID)
	}
}
