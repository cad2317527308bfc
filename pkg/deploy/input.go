package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/parallel"
	"github.com/rollwatch/rollwatch/pkg/ejson"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

// load reads the input and finds each object's place in the cluster. keep may narrow it first.
func (r *run) load(ctx context.Context, keep func(*manifest.Object) bool) (items []plan.Item, err error) {
	began := time.Now()
	defer func() {
		r.emit(report.PhaseEnded{Phase: report.PhaseLoad, Count: len(items), Duration: time.Since(began), Failed: err != nil})
	}()
	set, err := parallel.Abandonable(ctx, func() (manifest.Set, error) { return manifest.Load(r.Input) })
	if err != nil {
		return nil, err
	}
	r.reader.Warn(set.Warnings)
	decrypted, err := r.decrypt(ctx, set.EJSON)
	if err != nil {
		return nil, err
	}
	objects := append(set.Objects, decrypted...)
	r.hideSecrets(objects)
	if objects, err = r.selected(objects); err != nil {
		return nil, err
	}
	if keep != nil {
		objects = slices.DeleteFunc(objects, func(object *manifest.Object) bool { return !keep(object) })
	}
	if items, err = r.reader.Resolve(ctx, objects, r.Namespace); err != nil {
		return nil, err
	}
	return items, r.outOfScope(items).Err()
}

func (r *run) decrypt(ctx context.Context, files []manifest.File) ([]*manifest.Object, error) {
	if len(files) == 0 {
		return nil, nil
	}
	stored, err := r.client.Get(ctx, kube.Secrets.At(r.Namespace, ejson.KeysSecret))
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, manifest.Problem{
			Source:  manifest.Source{File: files[0].Path},
			Message: fmt.Sprintf("namespace %q has no Secret %s with the key to decrypt this", r.Namespace, ejson.KeysSecret),
		}
	}
	var keys corev1.Secret
	if err := stored.Decode(&keys); err != nil {
		return nil, err
	}
	var all []*manifest.Object
	for _, file := range files {
		secrets, err := ejson.Secrets(file, keys.Data, r.Selector)
		if err != nil {
			return nil, err
		}
		if len(secrets) == 0 {
			r.reader.Warn(manifest.Problems{{Source: manifest.Source{File: file.Path}, Message: "it has no kubernetes_secrets"}})
		}
		all = append(all, secrets...)
	}
	return all, nil
}

// selected applies the selector, and refuses input that leaves nothing.
func (r *run) selected(objects []*manifest.Object) ([]*manifest.Object, error) {
	selector := labels.SelectorFromValidatedSet(r.Selector)
	var problems manifest.Problems
	objects = slices.DeleteFunc(objects, func(object *manifest.Object) bool {
		if selector.Empty() || selector.Matches(labels.Set(object.GetLabels())) {
			return false
		}
		problems = append(problems, object.Problem(fmt.Sprintf("it lacks the labels of the selector %s; --selector-as-filter skips such objects", selector)))
		return true
	})
	switch {
	case len(problems) > 0 && !r.SelectorAsFilter:
		return nil, problems
	case len(problems) > 0 && len(objects) == 0:
		return nil, fmt.Errorf("no object matches the selector %s", selector)
	case len(objects) == 0:
		return nil, errors.New("the input has no objects")
	}
	return objects, nil
}

func (r *run) outOfScope(items []plan.Item) manifest.Problems {
	var problems manifest.Problems
	for _, item := range items {
		switch {
		case !item.Resource.Namespaced:
		case r.Scope == ClusterOnly:
			problems = append(problems, item.Problem("it is namespaced, and global-deploy takes only cluster-scoped objects"))
		case r.Scope == OneNamespace && item.GetNamespace() != r.Namespace:
			problems = append(problems, item.Problem(fmt.Sprintf("it names namespace %q, but the command line names %q", item.GetNamespace(), r.Namespace)))
		}
	}
	return problems
}

// hideSecrets tells the report which values to mask, before anything can quote them.
func (r *run) hideSecrets(objects []*manifest.Object) {
	var values []string
	for _, object := range objects {
		if object.ID().GroupKind() == builtin.Secret {
			values = append(values, manifest.SecretValues(object.Object)...)
		}
	}
	r.emit(report.SecretsRead{Values: values})
}

// hideLiveSecrets does the same for the values that a deploy replaces, which old pods still have.
func (r *run) hideLiveSecrets(checked *plan.Plan) {
	var values []string
	for step := range checked.Steps() {
		if step.Resource == kube.Secrets && step.Live != nil && step.Writes() {
			values = append(values, manifest.SecretValues(step.Live.Fields())...)
		}
	}
	r.emit(report.SecretsRead{Values: values})
}
