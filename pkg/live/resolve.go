// Package live reads what a plan needs to know from the cluster. It never writes.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// Reader reads from one cluster.
type Reader struct {
	Client *kube.Client
	Emit   report.Sink
}

// kind is what is known about one apiVersion and kind of the input.
type kind struct {
	resource  kube.Resource
	isNew     bool
	served    kube.Resource // another version of a new kind
	instances manifest.Instances
	problem   string
}

// Resolve finds where each object belongs, fills in its namespace and name, and drops duplicates.
func (r Reader) Resolve(ctx context.Context, objects []*manifest.Object, namespace string) ([]plan.Item, error) {
	kinds, err := r.resolveKinds(ctx, objects)
	if err != nil {
		return nil, err
	}
	var problems manifest.Problems
	for _, object := range objects {
		switch k := kinds[object.GroupVersionKind()]; {
		case k.problem != "":
			problems = append(problems, object.Problem(k.problem))
		case k.resource.Namespaced:
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		default:
			object.SetNamespace("")
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	objects, warnings, err := manifest.Dedupe(objects)
	if err != nil {
		return nil, err
	}
	r.Warn(warnings)

	items := make([]plan.Item, len(objects))
	for i, object := range objects {
		if prefix := object.GetGenerateName(); object.GetName() == "" {
			// Choosing the name here lets it be recorded first, and makes a retry safe.
			object.SetName(prefix[:min(len(prefix), 58)] + rand.String(5))
		}
		k := kinds[object.GroupVersionKind()]
		items[i] = k.describe(plan.Item{Object: object})
	}
	return items, nil
}

// Warn passes on warnings about the input.
func (r Reader) Warn(warnings manifest.Problems) {
	for _, warning := range warnings {
		r.Emit(report.Notice{Level: report.Warning, ID: warning.ID, Source: warning.Source, Message: warning.Message})
	}
}

// describe adds to an item what its kind says about it.
func (k kind) describe(item plan.Item) plan.Item {
	item.Resource, item.NewKind, item.ServedAs = k.resource, k.isNew, k.served
	if k.resource.Custom() {
		settings := &item.Settings
		settings.Instances = k.instances
		settings.Rules, settings.Timeout = cmp.Or(settings.Rules, k.instances.Rules), cmp.Or(settings.Timeout, k.instances.Timeout)
		item.Predeployed = k.instances.Rules != nil && !k.instances.MainPhase
	}
	return item
}

func (r Reader) resolveKinds(ctx context.Context, objects []*manifest.Object) (map[schema.GroupVersionKind]kind, error) {
	defined := map[schema.GroupVersionKind]kind{}
	wanted := map[schema.GroupVersionKind]bool{}
	for _, object := range objects {
		wanted[object.GroupVersionKind()] = true
		if object.ID().GroupKind() == builtin.CRD {
			addDefinitions(defined, object)
		}
	}
	kinds := make(map[schema.GroupVersionKind]kind, len(wanted))
	var mu sync.Mutex
	return kinds, each(ctx, slices.Collect(maps.Keys(wanted)), func(ctx context.Context, gvk schema.GroupVersionKind) error {
		k, err := r.resolveKind(ctx, gvk, defined)
		mu.Lock()
		defer mu.Unlock()
		kinds[gvk] = k
		return err
	})
}

func (r Reader) resolveKind(ctx context.Context, gvk schema.GroupVersionKind, defined map[schema.GroupVersionKind]kind) (kind, error) {
	if k, ours := defined[gvk]; ours {
		return r.definedKind(ctx, k)
	}
	resource, err := r.Client.ResolveExpected(ctx, gvk)
	switch {
	case errors.Is(err, kube.ErrUnknownKind):
		return kind{problem: fmt.Sprintf("the cluster has no kind %s in %s; check the spelling, or add its CRD", gvk.Kind, gvk.GroupVersion())}, nil
	case err != nil:
		return kind{}, err
	case resource.Version != gvk.Version:
		return kind{problem: fmt.Sprintf("the cluster serves %s as %s, not %s", gvk.Kind, resource.APIVersion(), gvk.GroupVersion())}, nil
	}
	return r.servedKind(ctx, resource)
}

// definedKind finds out whether the cluster already serves a kind that the input defines.
func (r Reader) definedKind(ctx context.Context, k kind) (kind, error) {
	served, err := r.Client.ResolveAnyVersion(ctx, k.resource.GroupKind().WithVersion(k.resource.Version))
	switch {
	case errors.Is(err, kube.ErrUnknownKind):
		k.isNew = true
	case err != nil:
		return kind{}, err
	case served.Version != k.resource.Version: // only this version is new, so its objects exist already
		k.isNew, k.served = true, served
	}
	return k, nil
}

// servedKind reads the krane annotations of a custom kind's live CRD.
func (r Reader) servedKind(ctx context.Context, resource kube.Resource) (kind, error) {
	k := kind{resource: resource}
	if !resource.Custom() {
		return k, nil
	}
	name := resource.CRDName()
	crd, err := r.Client.GetMetadata(ctx, kube.CRDs.At("", name))
	if apierrors.IsForbidden(err) {
		r.Emit(report.Notice{Level: report.Info, Message: "This account cannot get CRD " + name + ", so any rollout conditions on it are skipped."})
		return k, nil
	}
	if crd == nil {
		return k, err
	}
	annotated := &unstructured.Unstructured{}
	annotated.SetGroupVersionKind(builtin.CRD.WithVersion(kube.CRDs.Version))
	annotated.SetAnnotations(crd.Annotations)
	settings, mistakes := manifest.ParseSettings(annotated)
	if k.instances = settings.Instances; len(mistakes) > 0 {
		k.problem = "its live CRD " + name + " has a bad annotation: " + mistakes[0]
	}
	return k, nil
}

// addDefinitions notes the kinds that a CRD of the input will serve.
func addDefinitions(defined map[schema.GroupVersionKind]kind, object *manifest.Object) {
	var crd struct {
		Spec struct {
			Group string `json:"group"`
			Scope string `json:"scope"`
			Names struct {
				Kind   string `json:"kind"`
				Plural string `json:"plural"`
			} `json:"names"`
			Versions []struct {
				Name         string `json:"name"`
				Served       bool   `json:"served"`
				Subresources struct {
					Status *struct{} `json:"status"`
				} `json:"subresources"`
			} `json:"versions"`
		} `json:"spec"`
	}
	_ = kube.Convert(object.Object, &crd) // the dry run explains a malformed CRD
	for _, version := range crd.Spec.Versions {
		if version.Served {
			resource := kube.Resource{
				Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind, Plural: crd.Spec.Names.Plural,
				Namespaced: crd.Spec.Scope != "Cluster", HasStatus: version.Subresources.Status != nil,
			}
			defined[resource.GroupKind().WithVersion(version.Name)] = kind{resource: resource, instances: object.Settings.Instances}
		}
	}
}
