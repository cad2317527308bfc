// Package release names a set of objects and gives the format of its record in the cluster.
package release

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// RecordLabel marks a release record. Its value is the release's name.
const RecordLabel = "rollwatch.io/record"

// Release is a named set of objects. The zero value means no release.
type Release struct{ Name, Namespace string }

// Named says whether there is a release.
func (r Release) Named() bool { return r.Name != "" }

func (r Release) String() string {
	return fmt.Sprintf("release %q in namespace %q", r.Name, r.Namespace)
}

// Validate refuses a name that cannot be both a label value and part of an object's name.
func (r Release) Validate() error {
	if len(validation.IsDNS1123Subdomain(r.Name))+len(validation.IsValidLabelValue(r.Name)) > 0 {
		return fmt.Errorf("the release name %q must be at most 63 lower-case letters, digits, dashes and dots, "+
			"and start and end with a letter or digit", r.Name)
	}
	return nil
}

// Ref points to the ConfigMap that holds the record.
func (r Release) Ref() kube.Ref { return kube.ConfigMaps.At(r.Namespace, "rollwatch."+r.Name) }

// Labels mark the release's objects.
func (r Release) Labels() labels.Set {
	return labels.Set{manifest.ReleaseLabel: r.Name, manifest.ReleaseNamespaceLabel: r.Namespace}
}

// Of returns the release that an object's labels claim. A label alone proves nothing.
func Of(object *kube.Object) Release {
	return Release{Name: object.Labels[manifest.ReleaseLabel], Namespace: object.Labels[manifest.ReleaseNamespaceLabel]}
}

// HelmOf returns the Helm release that an object's annotations claim.
func HelmOf(object *kube.Object) Release {
	return Release{
		Name:      object.Annotations["meta.helm.sh/release-name"],
		Namespace: cmp.Or(object.Annotations["meta.helm.sh/release-namespace"], object.Namespace),
	}
}

// ImpliedName names the release of a krane command line, which has only a selector.
func ImpliedName(global bool, selector map[string]string) string {
	parts := []string{"krane"}
	if global {
		parts = append(parts, "global")
	}
	if len(selector) > 0 {
		sum := sha256.Sum256([]byte(labels.Set(selector).String()))
		parts = append(parts, fmt.Sprintf("%x", sum[:5]))
	}
	return strings.Join(parts, "-")
}
