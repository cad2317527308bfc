// Command bareloop is the benchmark's limit: concurrent applies and one watch,
// with no discovery, validation, ordering, record or diagnosis.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

const concurrency = 64

var deployments = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: bareloop NAMESPACE DIR")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, namespace, dir string) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return err
	}
	// Without the limit, each of the first requests would start a TLS handshake of its own.
	config.Transport = &http.Transport{TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, MaxConnsPerHost: 1}
	config.TLSClientConfig, config.QPS = rest.TLSClientConfig{}, -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	seen := &rollouts{done: map[string]int64{}}
	seen.changed = sync.NewCond(&seen.mu)
	go func() {
		changes, err := client.Resource(deployments).Namespace(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			log.Fatal(err)
		}
		for change := range changes.ResultChan() {
			if deployment, ok := change.Object.(*unstructured.Unstructured); ok {
				seen.note(deployment)
			}
		}
		log.Fatal("the watch ended")
	}()

	generations, err := applyAll(ctx, client, namespace, dir)
	for name, generation := range generations {
		seen.await(name, generation)
	}
	return err
}

// applyAll returns the generation of each Deployment.
func applyAll(ctx context.Context, client dynamic.Interface, namespace, dir string) (map[string]int64, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	generations := map[string]int64{}
	var applies errgroup.Group
	applies.SetLimit(concurrency)
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for document := range bytes.SplitSeq(content, []byte("---\n")) {
			applies.Go(func() error {
				applied, err := apply(ctx, client, namespace, document)
				if err == nil && applied.GetKind() == "Deployment" {
					mu.Lock()
					defer mu.Unlock()
					generations[applied.GetName()] = applied.GetGeneration()
				}
				return err
			})
		}
	}
	if err := applies.Wait(); err != nil {
		return nil, fmt.Errorf("applying: %w", err)
	}
	return generations, nil
}

func apply(ctx context.Context, client dynamic.Interface, namespace string, document []byte) (*unstructured.Unstructured, error) {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal(document, &object.Object); err != nil {
		return nil, err
	}
	resource := object.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(object.GetKind()) + "s")
	return client.Resource(resource).Namespace(namespace).Apply(ctx, object.GetName(), &object, metav1.ApplyOptions{FieldManager: "bareloop", Force: true})
}

// rollouts holds the latest generation of each Deployment that was seen complete.
type rollouts struct {
	mu      sync.Mutex
	changed *sync.Cond
	done    map[string]int64
}

func (r *rollouts) note(deployment *unstructured.Unstructured) {
	number := func(path ...string) int64 {
		n, _, _ := unstructured.NestedInt64(deployment.Object, path...)
		return n
	}
	want := number("spec", "replicas")
	if number("status", "replicas") != want || number("status", "updatedReplicas") != want || number("status", "availableReplicas") != want {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done[deployment.GetName()] = number("status", "observedGeneration")
	r.changed.Broadcast()
}

func (r *rollouts) await(name string, generation int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.done[name] < generation {
		r.changed.Wait()
	}
}
