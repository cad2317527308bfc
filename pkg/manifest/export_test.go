package manifest

import "testing"

const (
	service = "apiVersion: v1\nkind: Service\nmetadata:\n  name: s\n"
	job     = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: j\n"
	claim   = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: c\n"
)

var cleanups = []struct{ name, text, want, warning string }{{
	name: "exported Deployment",
	text: deployment + `  uid: u
  resourceVersion: "1"
  generation: 2
  creationTimestamp: 2026-01-01T00:00:00Z
  deletionTimestamp: 2026-01-01T00:00:00Z
  selfLink: /x
  managedFields: [{manager: x}]
  ownerReferences: [{uid: o}]
  finalizers: [foregroundDeletion, example.com/mine]
  labels: {app: web, rollwatch.io/release: r, rollwatch.io/release-namespace: ns}
  annotations: {deployment.kubernetes.io/revision: "3", rollwatch.io/applied: x, kubectl.kubernetes.io/last-applied-configuration: "{}"}
spec:
  template:
    metadata:
      creationTimestamp: null
      labels: {app: web}
      annotations: {rollwatch.io/config-digest: x, kubectl.kubernetes.io/restartedAt: x}
status: {replicas: 1}`,
	want: deployment + "  finalizers: [example.com/mine]\n  labels: {app: web}\nspec: {template: {metadata: {labels: {app: web}}}}",
}, {
	name: "written owner and restart time",
	text: deployment + "  ownerReferences: [{uid: o}]\nspec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: x}}}}",
}, {
	name: "exported Job",
	text: job + `  labels: {batch.kubernetes.io/controller-uid: u, job-name: j}
spec:
  selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}}
  template: {metadata: {labels: {app: a, controller-uid: u, batch.kubernetes.io/controller-uid: u, job-name: j, batch.kubernetes.io/job-name: j}}}`,
	want: job + "spec: {template: {metadata: {labels: {app: a}}}}",
}, {
	name: "Job with a manual selector",
	text: job + "spec: {manualSelector: true, selector: {matchLabels: {controller-uid: u}}}",
}, {
	name:    "exported Service",
	text:    service + "  uid: u\nspec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{nodePort: 30000}]}",
	want:    service + "spec: {ports: [{nodePort: 30000}]}",
	warning: "f:6: Service/s: this export's clusterIP",
}, {
	name: "exported headless Service",
	text: service + "  uid: u\nspec: {clusterIP: None}",
	want: service + "spec: {clusterIP: None}",
}, {
	name: "exported Service whose address was applied",
	text: service + "  uid: u\n  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{\"spec\": {\"clusterIP\": \"10.0.0.1\"}}'}\nspec: {clusterIP: 10.0.0.1}",
	want: service + "spec: {clusterIP: 10.0.0.1}",
}, {
	name: "exported Service whose address was applied on the server",
	text: service + "  uid: u\n  managedFields: [{operation: Apply, fieldsV1: {'f:spec': {'f:clusterIP': {}}}}]\nspec: {clusterIP: 10.0.0.1}",
	want: service + "spec: {clusterIP: 10.0.0.1}",
}, {
	name: "written address",
	text: service + "spec: {clusterIP: 10.0.0.1}",
}, {
	name: "exported claim",
	text: claim + "  uid: u\n  finalizers: [kubernetes.io/pvc-protection]\n  annotations: {pv.kubernetes.io/bind-completed: 'yes'}\nspec: {volumeName: v}",
	want: claim + "spec: {volumeName: v}",
}, {
	name: "stringData",
	text: secret + "data: {a: YQ==, b: \"Y\\ng==\\n\", c: null}\nstringData: {a: new, d: null}",
	want: secret + "data: {a: bmV3, b: Yg==, c: '', d: ''}",
}, {
	name: "Secret of another group",
	text: "apiVersion: a.b/v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a: 1}",
}, {
	name: "nulls",
	text: widget + "  namespace:\n  labels: {a: null}\n  annotations:\nspec: {a: null}",
	want: widget + "  labels: {a: ''}\nspec: {a: null}",
}}

func TestCleanup(t *testing.T) {
	for _, c := range cleanups {
		t.Run(c.name, func(t *testing.T) {
			if c.want == "" {
				c.want = c.text
			}
			set := mustParse(t, c.text)
			checkFields(t, set.Objects[0].Object, c.want)
			checkContains(t, "warnings", set.Warnings.Error(), c.warning)

			fields, _ := likeKubectl(c.text)
			object, err := New(fields, Source{})
			if err != nil {
				t.Fatal(err)
			}
			checkFields(t, object.Object, c.want)
			checkFields(t, fields, c.text)
		})
	}
}

func TestNewTakesGoTypesAndReportsProblems(t *testing.T) {
	fields := map[string]any{"apiVersion": "a.b/v1", "kind": "W", "metadata": map[string]string{"name": "w"}, "spec": []int{1}}
	object, err := New(fields, Source{File: "memory"})
	if err != nil {
		t.Fatal(err)
	}
	checkFields(t, object.Object, "{apiVersion: a.b/v1, kind: W, metadata: {name: w}, spec: [1]}")

	_, err = New(nil, Source{File: "memory"})
	checkContains(t, "error", message(err), "memory: kind is missing")
}
