package resources

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

func hasCondition(kind, value, reason string) edit {
	return status(fmt.Sprintf("conditions: [{type: %s, status: %q, reason: %q, message: because}]", kind, value, reason))
}

func TestClaim(t *testing.T) {
	class, small := Lookup{Ref: kube.StorageClasses.At("", "fast")}, status("phase: Bound, capacity: {storage: 1Gi}")
	lazy, needsMount := answer(class, 0, object("volumeBindingMode: WaitForFirstConsumer")), hasCondition("FileSystemResizePending", "True", "")
	runCases(t, "apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: fast, resources: {requests: {storage: 2Gi}}}", nil,
		when("bound", Succeeded, "", status("phase: Bound, capacity: {storage: 3Gi}")),
		when("lost", Failed, "lost", status("phase: Lost")),
		when("immediate", Waiting, "ProvisioningFailed: full", answer(class, 0, object("volumeBindingMode: Immediate")), event("web", 0, "ProvisioningFailed", "full")),
		when("first consumer", Succeeded, "first consumer", lazy),
		when("has its consumer", Waiting, "", lazy, live("metadata: {annotations: {volume.kubernetes.io/selected-node: a}}")),
		when("by its event", Succeeded, "first consumer", func(s *Snapshot) {
			s.Claims = map[types.UID][]Event{"web": {{Reason: "WaitForFirstConsumer"}}}
		}),
		when("growing", Waiting, "from 1Gi to 2Gi", small),
		when("not mounted", Succeeded, "when a pod mounts it", small, needsMount),
		when("mounted", Waiting, "", small, needsMount, siblings(Siblings{Mounted: true})),
		when("infeasible", Failed, "cannot grow", small, status("allocatedResourceStatuses: {storage: ControllerResizeInfeasible}")),
	)
}

func TestService(t *testing.T) {
	selected, balanced := siblings(Siblings{Selected: true}), applied("spec: {type: LoadBalancer}")
	anyPod := AnyPod("shop", labels.Set{"app": "web"})
	runCases(t, "apiVersion: v1, kind: Service, spec: {selector: {app: web}}", nil,
		when("matches a template", Succeeded, "warns []", selected),
		when("matches a pod", Succeeded, "warns []", answer(anyPod, 0, object())),
		when("matches nothing", Succeeded, "matches no pod", answer(anyPod, 0, nil)),
		when("not validated", Succeeded, "warns []", annotated("skip-endpoint-validation", "true")),
		when("no address", Waiting, "no address", balanced, selected),
		when("address", Succeeded, "", balanced, selected, status("loadBalancer: {ingress: [{hostname: a}]}")),
	)
}

func TestCustomResource(t *testing.T) {
	isReady, rule := hasCondition("Ready", "True", ""), annotated("ready-when", "{.status.phase}=Up")
	readyBefore := applied(`status: {conditions: [{type: Ready, status: "True"}]}`)
	runCases(t, "apiVersion: example.com/v1, kind: Job", nil,
		when("ready", Succeeded, "", isReady),
		when("not ready", Waiting, "Ready is False (NoDisk): because", hasCondition("Ready", "False", "NoDisk")),
		when("stalled", Failed, "because", hasCondition("Stalled", "True", "")),
		when("reconciling", Waiting, "", hasCondition("Reconciling", "True", "")),
		when("behind", Waiting, "has not seen", isReady, status(`observedGeneration: "0"`)),
		when("condition behind", Waiting, "has not seen", status(`conditions: [{type: Ready, status: "True", observedGeneration: 0}]`)),
		when("a hash for a generation", Succeeded, "", isReady, status("observedGeneration: 7c9f")),
		when("odd status", Succeeded, "unverified", status("conditions: 3"), unchanged),
		when("first status", Waiting, "does not say yet", now(9), hasCondition("Issuing", "True", "")),
		when("no more follows", Succeeded, "unverified", now(9), hasCondition("Issuing", "True", ""), remembered, now(14)),
		when("only observed", Waiting, "does not say yet", status("observedGeneration: 1")),
		when("only observed, after an update", Succeeded, "unverified", updated, status("observedGeneration: 1")),
		when("available", Succeeded, "", hasCondition("Available", "True", "")),
		when("degraded", Waiting, "Available is Degraded", hasCondition("Available", "Degraded", "")),
		when("available before", Waiting, "has not seen", status(`conditions: [{type: Available, status: "True", observedGeneration: 0}]`)),
		when("Ready outranks Available", Succeeded, "", status(`conditions: [{type: Available, status: "False"}, {type: Ready, status: "True"}]`)),
		when("not accepted", Waiting, "Accepted is False", hasCondition("Accepted", "False", "")),
		when("not programmed", Waiting, "Programmed is False", status(`conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "False"}]`)),
		when("programmed", Succeeded, "", hasCondition("Programmed", "True", "")),
		when("a gateway with no controller", Succeeded, "unverified", applied(`status: {conditions: [{type: Programmed, status: Unknown}]}`), now(5)),
		when("silent", Waiting, "no controller", now(4)),
		when("silent for long", Succeeded, "unverified", now(5)),
		when("its operator is rolling", Waiting, "", now(99), siblings(Siblings{Rolling: true})),
		when("its operator is just up", Waiting, "", now(99), siblings(Siblings{ReadyAt: after(95)})),
		when("always silent", Succeeded, "unverified", unchanged),
		when("ready before the update", Waiting, "has not changed", readyBefore, updated),
		when("and ever since", Succeeded, "unverified", readyBefore, updated, now(5)),
		when("rule holds", Succeeded, "", rule, status("phase: Up")),
		when("rule outranks conditions", Waiting, "phase", rule, isReady),
		when("failure rule", Failed, "", annotated("failed-when", "{.status.phase}=Down"), isReady, status("phase: Down")),
	)
}

func TestOtherKinds(t *testing.T) {
	const names = "{plural: as, kind: A}"
	runCases(t, "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {names: "+names+"}", nil,
		when("established", Succeeded, "", status("acceptedNames: "+names), hasCondition("Established", "True", "")),
		when("installing", Waiting, "", status("acceptedNames: "+names), hasCondition("Established", "False", "Installing")),
		when("renamed", Waiting, "", status("acceptedNames: {plural: as, kind: B}"), hasCondition("Established", "True", "")),
		when("names taken", Failed, "because", hasCondition("NamesAccepted", "False", "")),
	)
	runCases(t, "apiVersion: apiregistration.k8s.io/v1, kind: APIService", nil,
		when("available", Succeeded, "", hasCondition("Available", "True", "")),
		when("no backend", Waiting, "because", hasCondition("Available", "False", "MissingEndpoints")),
	)
	runCases(t, "apiVersion: policy/v1, kind: PodDisruptionBudget", nil,
		when("no disruptions", Succeeded, "", status("observedGeneration: 1"), hasCondition("DisruptionAllowed", "False", "InsufficientPods")),
		when("unseen budget", Waiting, "has not seen"),
		when("sync failed", Failed, "because", hasCondition("DisruptionAllowed", "False", "SyncFailed"), func(s *Snapshot) { s.Since = judged(s).Since }, now(16)),
	)
	runCases(t, "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler", nil,
		when("no metrics", Succeeded, "ScalingActive is False", hasCondition("ScalingActive", "False", "FailedGetResourceMetric")),
		when("disabled", Succeeded, "warns []", hasCondition("ScalingActive", "False", "ScalingDisabled")),
	)
	runCases(t, "apiVersion: v1, kind: ResourceQuota, spec: {hard: {cpu: 1000m}}", nil,
		when("in force", Succeeded, "", status("hard: {cpu: 1}")),
		when("old limits", Waiting, "", status("hard: {cpu: 2}")),
	)
	runCases(t, "apiVersion: v1, kind: Namespace", nil, when("active", Succeeded, "", status("phase: Active")))
	runCases(t, "apiVersion: v1, kind: ConfigMap", nil,
		when("accepted", Succeeded, ""),
		when("being deleted", Failed, "being deleted", applied(`metadata: {deletionTimestamp: "2027-01-02T00:00:00Z"}`)),
	)
}

func TestUses(t *testing.T) {
	spec, ok := PodSpec(schema.GroupKind{Group: "batch", Kind: "CronJob"}, object(`spec: {jobTemplate: {spec: {template: {spec: {
		priorityClassName: high, imagePullSecrets: [{name: pull}],
		initContainers: [{envFrom: [{configMapRef: {name: env}}]}],
		containers: [{env: [{valueFrom: {secretKeyRef: {name: key}}}, {valueFrom: {configMapKeyRef: {name: env}}}]}],
		volumes: [{projected: {sources: [{secret: {name: tls}}]}}, {csi: {nodePublishSecretRef: {name: csi}}}, {persistentVolumeClaim: {claimName: data}}]
	}}}}}`).Fields())
	if !ok {
		t.Fatal("no pod spec")
	}
	want := "[ServiceAccount/default Secret/pull ConfigMap/env Secret/key Secret/tls Secret/csi PersistentVolumeClaim/data PriorityClass/high]"
	if got := fmt.Sprint(Uses("shop", spec)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
