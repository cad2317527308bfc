package e2e

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
)

// Workloads have one container, "app", and pods labelled app=NAME.
const (
	appContainer = ".spec.template.spec.containers[0]"
	appImage     = appContainer + ".image"
)

const rbacVersion = "rbac.authorization.k8s.io/v1"

// Named is an object with nothing but a name.
func Named(apiVersion, kind, name string) Object {
	return ObjectFrom("{apiVersion: %q, kind: %q, metadata: {name: %q}}", apiVersion, kind, name)
}

func (o Object) probed() Object {
	return o.Container("readinessProbe: {httpGet: {path: /ready, port: 8080}}")
}

func appsWorkload(kind, name, image string) Object {
	return Named("apps/v1", kind, name).
		Spec("{selector: {matchLabels: {app: %[1]q}}, template: {metadata: {labels: {app: %[1]q}}}}", name).
		Image(image).probed()
}

// Deployment has a readiness probe and no replica count.
func Deployment(name, image string) Object { return appsWorkload("Deployment", name, image) }

// ReplicaSet has a readiness probe and no replica count.
func ReplicaSet(name, image string) Object { return appsWorkload("ReplicaSet", name, image) }

// StatefulSet has a readiness probe and no replica count.
func StatefulSet(name, image string) Object {
	return appsWorkload("StatefulSet", name, image).Spec("serviceName: %q", name)
}

// DaemonSet has a readiness probe and runs on the three default nodes.
func DaemonSet(name, image string) Object {
	return appsWorkload("DaemonSet", name, image).PodSpec("nodeSelector: {%q: %q}", sim.PoolLabel, sim.DefaultPool)
}

// Job has restartPolicy Never and backoffLimit 0.
func Job(name, image string) Object {
	return Named("batch/v1", "Job", name).
		Spec("{backoffLimit: 0, template: {metadata: {labels: {app: %q}}, spec: {restartPolicy: Never}}}", name).Image(image)
}

// Pod is long-running and has a readiness probe.
func Pod(name, image string) Object {
	return Named("v1", "Pod", name).Label("app", name).Image(image).probed()
}

// RunOncePod has restartPolicy Never.
func RunOncePod(name, image string) Object {
	return Pod(name, image).NoProbe().Spec("restartPolicy: Never")
}

// ConfigMap takes its data as key, value, key, value.
func ConfigMap(name string, pairs ...string) Object {
	return Named("v1", "ConfigMap", name).withPairs("data", pairs)
}

// Secret takes its stringData as key, value, key, value.
func Secret(name string, pairs ...string) Object {
	return Named("v1", "Secret", name).withPairs("stringData", pairs)
}

func (o Object) withPairs(field string, pairs []string) Object {
	for i := 0; i < len(pairs); i += 2 {
		o = o.mergeAt([]string{field, pairs[i]}, pairs[i+1])
	}
	return o
}

// Service selects the pods of the workload with the same name.
func Service(name string) Object {
	return Named("v1", "Service", name).Spec("{selector: {app: %q}, ports: [{port: 80, targetPort: 8080}]}", name)
}

// ServiceAccount is an account with no rights.
func ServiceAccount(name string) Object { return Named("v1", "ServiceAccount", name) }

// Claim asks for 1Gi of the default class, which waits for a first consumer.
func Claim(name string) Object {
	return Named("v1", "PersistentVolumeClaim", name).Spec("{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
}

var definitionResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// CRD defines a namespaced kind in the test's own group, with any fields and a
// status subresource. It is deleted when the test ends.
func (e *Env) CRD(kind string) Object {
	plural := strings.ToLower(kind) + "s"
	name := plural + "." + e.Group()
	e.T.Cleanup(func() {
		_ = e.Dynamic.Resource(definitionResource).Delete(context.Background(), name, metav1.DeleteOptions{})
	})
	return Named("apiextensions.k8s.io/v1", "CustomResourceDefinition", name).Spec(`
		group: %q
		scope: Namespaced
		names: {kind: %q, plural: %q}
		versions:
		- name: v1
		  served: true
		  storage: true
		  subresources: {status: {}}
		  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
	`, e.Group(), kind, plural)
}

// Custom is an instance of a kind that CRD defined.
func (e *Env) Custom(kind, name string) Object { return Named(e.Group()+"/v1", kind, name) }
