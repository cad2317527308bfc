package manifest

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
)

const lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

var (
	labelsPath      = []string{"metadata", "labels"}
	annotationsPath = []string{"metadata", "annotations"}

	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink",
		"deletionTimestamp", "deletionGracePeriodSeconds", "managedFields",
	}
	serverAnnotations = []string{
		lastAppliedAnnotation, AppliedAnnotation, DigestKeyAnnotation, ReplacesAnnotation,
		builtin.RevisionAnnotation, "deployment.kubernetes.io/revision-history",
		"deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
		appsv1.DeprecatedTemplateGeneration, "batch.kubernetes.io/job-tracking",
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
	}
	serverFinalizers = []string{
		"kubernetes.io/pvc-protection", "kubernetes.io/pv-protection", "batch.kubernetes.io/job-tracking",
		"service.kubernetes.io/load-balancer-cleanup", "customresourcecleanup.apiextensions.k8s.io",
		"foregroundDeletion", "orphan",
	}
)

// dropServerFields makes the output of `kubectl get` mean what a written manifest would.
func (b *objectBuilder) dropServerFields() {
	metadata := tree.MapAt(b.fields, "metadata")
	if metadata["uid"] != nil && metadata["uid"] != "" {
		b.dropAssignedFields()
	}
	delete(b.fields, "status")
	for _, field := range serverMetadata {
		delete(metadata, field)
	}
	removeKeys(b.fields, annotationsPath, serverAnnotations...)
	removeKeys(b.fields, labelsPath, ReleaseLabel, ReleaseNamespaceLabel)
	if template, _ := builtin.PodTemplatePath(b.id.GroupKind()); len(template) > 0 {
		removeKeys(b.fields, extend(template, annotationsPath...), ConfigDigestAnnotation)
		removeKeys(b.fields, extend(template, "metadata"), "creationTimestamp")
	}
	switch b.id.GroupKind() {
	case builtin.Job:
		b.dropGeneratedSelector()
	case builtin.CronJob:
		removeKeys(b.fields, []string{"spec", "jobTemplate", "metadata"}, "creationTimestamp")
	case builtin.StatefulSet:
		for _, claim := range tree.MapsAt(b.fields, "spec", "volumeClaimTemplates") {
			delete(claim, "status")
			removeAt(claim, "metadata", "creationTimestamp")
		}
	}
}

// dropGeneratedSelector removes what ties a Job to the UID of the one that was exported.
func (b *objectBuilder) dropGeneratedSelector() {
	selector := tree.MapAt(b.fields, "spec", "selector", "matchLabels")
	byUID := slices.ContainsFunc(builtin.JobUIDLabels, func(label string) bool { return selector[label] != nil })
	if !byUID || tree.At(b.fields, "spec", "manualSelector") == true {
		return
	}
	removeKeys(b.fields, []string{"spec", "selector", "matchLabels"}, builtin.JobLabels...)
	if len(tree.MapAt(b.fields, "spec", "selector")) == 0 {
		removeAt(b.fields, "spec", "selector")
	}
	removeKeys(b.fields, labelsPath, builtin.JobLabels...)
	removeKeys(b.fields, []string{"spec", "template", "metadata", "labels"}, builtin.JobLabels...)
	if len(tree.MapAt(b.fields, "spec", "template", "metadata")) == 0 {
		removeAt(b.fields, "spec", "template", "metadata")
	}
}

// dropAssignedFields handles an export's fields that either the cluster or a
// person may have set. They stay if the export shows that they were applied.
func (b *objectBuilder) dropAssignedFields() {
	history := readHistory(b.fields)
	drop := func(path ...string) {
		if last := len(path) - 1; !history.wasApplied(path) {
			removeKeys(b.fields, path[:last], path[last])
		}
	}
	// In another cluster, the owner's UID is unknown and the object would be collected at once.
	drop("metadata", "ownerReferences")
	if finalizers, ok := tree.At(b.fields, "metadata", "finalizers").([]any); ok {
		finalizers = slices.DeleteFunc(finalizers, func(finalizer any) bool {
			name, _ := finalizer.(string)
			return slices.Contains(serverFinalizers, name)
		})
		tree.MapAt(b.fields, "metadata")["finalizers"] = finalizers
		if len(finalizers) == 0 {
			removeAt(b.fields, "metadata", "finalizers")
		}
	}
	switch b.id.GroupKind() {
	case builtin.Service:
		address := tree.TextAt(b.fields, "spec", "clusterIP")
		if address != "None" && !history.wasApplied([]string{"spec", "clusterIP"}) && !history.wasApplied([]string{"spec", "clusterIPs"}) {
			if address != "" && history.isEmpty() {
				b.warn("this export's clusterIP is left for the cluster to assign; remove metadata.uid to pin it", "spec", "clusterIP")
			}
			drop("spec", "clusterIP")
			drop("spec", "clusterIPs")
		}
		drop("spec", "healthCheckNodePort")
	case builtin.Pod:
		drop("spec", "nodeName")
	case builtin.Namespace:
		drop("metadata", "labels", "kubernetes.io/metadata.name")
	case builtin.Claim:
		// volumeName stays: without it, a restored claim would silently get an empty volume.
		drop("metadata", "annotations", "volume.kubernetes.io/selected-node")
		drop("metadata", "annotations", "volume.kubernetes.io/storage-provisioner")
		drop("metadata", "annotations", "volume.beta.kubernetes.io/storage-provisioner")
	case builtin.Deployment, builtin.StatefulSet, builtin.DaemonSet:
		// Applying an old restart time would restart the pods once more.
		drop(builtin.RestartedAt...)
	}
}

// history is an export's record of what people applied.
type history struct {
	lastApplied map[string]any
	fieldSets   []map[string]any
}

func readHistory(fields map[string]any) history {
	var h history
	if text, ok := tree.At(fields, "metadata", "annotations", lastAppliedAnnotation).(string); ok {
		_ = json.Unmarshal([]byte(text), &h.lastApplied) // an unreadable record proves nothing
	}
	for _, entry := range tree.MapsAt(fields, "metadata", "managedFields") {
		manager := entry["manager"]
		if entry["operation"] == "Apply" || manager == "helm" || manager == "kubectl-create" {
			h.fieldSets = append(h.fieldSets, tree.MapAt(entry, "fieldsV1"))
		}
	}
	return h
}

func (h history) isEmpty() bool { return h.lastApplied == nil && h.fieldSets == nil }

func (h history) wasApplied(path []string) bool {
	managed := make([]string, len(path))
	for i, key := range path {
		managed[i] = "f:" + key
	}
	value := tree.At(h.lastApplied, path...)
	return value != nil && value != "" ||
		slices.ContainsFunc(h.fieldSets, func(set map[string]any) bool { return tree.At(set, managed...) != nil })
}
