package sim

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// reconciler calls a function for each object that changes, and again if that fails.
type reconciler struct {
	queue workqueue.TypedDelayingInterface[cache.ObjectName]
}

func (r *reconciler) enqueue(namespace, name string) {
	r.queue.Add(cache.NewObjectName(namespace, name))
}

// reconcile hands handle a copy of the object, which it may edit.
func reconcile[T interface{ DeepCopy() T }](s *Simulator, informer cache.SharedIndexInformer, handle func(T) error) (*reconciler, error) {
	queue := workqueue.NewTypedDelayingQueue[cache.ObjectName]()
	context.AfterFunc(s.ctx, queue.ShutDown)
	s.workers.Go(func() {
		for {
			name, stopped := queue.Get()
			if stopped {
				return
			}
			if object, exists, _ := informer.GetStore().GetByKey(name.String()); exists {
				if err := handle(object.(T).DeepCopy()); err != nil && !apierrors.IsNotFound(err) {
					queue.AddAfter(name, retryDelay)
				}
			}
			queue.Done(name)
		}
	})
	changed := func(object any) {
		if name, err := cache.ObjectToName(object); err == nil {
			queue.Add(name)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
	})
	return &reconciler{queue}, err
}
