package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// chartLike is written as charts are: with nulls, empty values, and quantities that the server rewrites.
var chartLike = []string{`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web, tier: front}, annotations: null}
spec:
  replicas: 0
  paused: false
  strategy: {}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {}, creationTimestamp: null}
    spec:
      serviceAccountName: default
      securityContext: {}
      nodeSelector: {}
      affinity: null
      tolerations: []
      imagePullSecrets: []
      hostNetwork: false
      initContainers: [{name: first, image: a, env: [], resources: null}, {name: second, image: b, args: []}]
      containers:
      - name: app
        image: sim/ok
        imagePullPolicy: ""
        args: [--a, --b]
        env: [{name: A, value: "1"}, {name: B, value: ""}, {name: C, value: null}, {name: D, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
        ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP, name: dns}]
        resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {cpu: 2, memory: 1.5Gi}}
        volumeMounts: [{name: tmp, mountPath: /tmp, readOnly: false, subPath: null}]
      volumes: [{name: tmp, emptyDir: {}}, {name: settings, configMap: {name: settings, items: [{key: a, path: a}]}}]
`, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  serviceName: db
  updateStrategy: {rollingUpdate: {partition: 0}}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: sim/ok, envFrom: [], volumeMounts: null}], volumes: null, tolerations: [{key: a, operator: Exists}]}
  volumeClaimTemplates:
  - metadata: {name: data, annotations: null, labels: {}}
    spec: {accessModes: [ReadWriteOnce], storageClassName: null, resources: {requests: {storage: 1024Mi}}}
`, `
apiVersion: v1
kind: Service
metadata: {name: web, finalizers: []}
spec: {clusterIP: "", selector: {app: web}, externalIPs: [], ports: [{name: a, port: 80, targetPort: http, nodePort: null}, {name: b, port: 80, protocol: UDP}]}
`, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "1000", b: ""}, binaryData: {}}
`, `
{apiVersion: v1, kind: Secret, metadata: {name: keys}, type: Opaque, data: {a: YQ==, b: "", c: Yw==}}
`, `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}, automountServiceAccountToken: false, imagePullSecrets: [], secrets: []}
`, `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], resourceNames: [], verbs: [get, list]}]
`, `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: app, apiGroup: ""}, {kind: User, name: somebody}]
`, `
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec: {podSelector: {}, ingress: [{}], egress: [{to: [{namespaceSelector: {}}], ports: [{port: 53}]}]}
`, `
apiVersion: GROUP/v1
kind: Widget
metadata: {name: first}
spec: {size: 1.5, whole: 2.0, none: null, empty: {}, list: [], items: [{a: 1, b: null}], nested: {only: "1000"}, zero: {count: 0}}
`}

func (e *Env) chartLikeObjects() []Object {
	var objects []Object
	for _, text := range chartLike {
		objects = append(objects, ObjectFrom(strings.Replace(text, "GROUP", e.Group(), 1)))
	}
	return objects
}

func asDocuments(objects []Object) []Document {
	documents := make([]Document, len(objects))
	for i, o := range objects {
		documents[i] = o
	}
	return documents
}

func TestApplyUnchangedSendsNotEvenADryRun(t *testing.T) {
	e := NewEnv(t)
	aggregated := e.clusterScoped(rbacVersion, "ClusterRole").
		With(`{rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}}`)
	schedule := Named("batch/v1", "CronJob", "nightly").Spec(`{schedule: "0 0 1 1 *", suspend: true}`).Image("sim/ok").PodSpec("restartPolicy: Never")
	e.Write("app.yaml", append(asDocuments(e.chartLikeObjects()), e.CRD("Widget"), aggregated, schedule, autoscalerOf("web"), Claim("files"),
		Named("v1", "LimitRange", "limits").Spec("limits: [{type: Container, max: {cpu: 4000m}}]"),
		Named("v1", "ResourceQuota", "quota").Spec("hard: {secrets: 1000}"),
		Job("migrate", "sim/ok"), Pod("solo", "sim/ok").PodSpec("tolerations: [{key: spot, operator: Exists}]"))...)
	deploy := []string{"deploy", "--name", "app", "--status-wait", "1ms", "-f", "app.yaml"}
	e.Run(deploy...).Exits(0)
	e.AwaitField(aggregated, ".rules[0].verbs[0]", "get")
	e.Patch(ConfigMap("settings"), "{metadata: {labels: {theirs: x}}, data: {theirs: x}}")

	p := e.Proxy()
	e.Run(deploy...).Exits(0)
	e.wantOnlyReads(p)
}

func TestApplyNamesThatASelectorMustEscape(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	role := func(name string) Object { return Named("rbac.authorization.k8s.io/v1", "Role", name) }
	roles := []Document{role("read,write"), role("team=web"), role(`corp\ops`)}
	app.deploy(roles...).Exits(0).Says("3 succeeded")
	app.deploy(roles...).Exits(0).Says("Nothing was changed")
	app.delete().Exits(0)
	e.WantAbsent(role("read,write"), role("team=web"), role(`corp\ops`))

	e.Deploy(ConfigMap("a, b")).Exits(1).Says("app.yaml:1", "metadata.name")
}

func TestApplyFindsDriftThatLeftOwnershipAlone(t *testing.T) {
	e := NewEnv(t)
	settings := ConfigMap("settings", "mode", "ours")
	e.Deploy(settings).Exits(0)
	e.MutatingWebhook("configmaps", func(request *admissionv1.AdmissionRequest) string {
		if !strings.Contains(string(request.Options.Raw), otherFieldManager) {
			return ""
		}
		return `[{"op": "replace", "path": "/data/mode", "value": "mutated"}]`
	}).Register()
	e.Patch(settings, "data: {theirs: x}")
	e.WantField(settings, ".data.mode", "mutated")

	e.Deploy(settings).Exits(0)
	e.WantField(settings, ".data.mode", "ours")
}

// randomEdit returns a JSON patch that changes or removes one part of an object. The server may well refuse it.
func randomEdit(random *rand.Rand, o Object) string {
	type place struct {
		path  string
		value any
	}
	var places []place
	var walk func(path string, value any)
	walk = func(path string, value any) {
		if slices.Contains([]string{"/kind", "/apiVersion", "/metadata/name", "/metadata/finalizers", "/spec/replicas"}, path) {
			return
		}
		if path != "" && path != "/metadata" {
			places = append(places, place{path, value})
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				walk(path+"/"+name, value[name])
			}
		case []any:
			for i, item := range value {
				walk(path+"/"+strconv.Itoa(i), item)
			}
		}
	}
	walk("", o.Object)
	if len(places) == 0 {
		return "[]"
	}
	at := places[random.IntN(len(places))]
	others := []any{"Yg==", "x", "1k", 7, true, map[string]any{"x": "y"}, []any{"x"}, []any{map[string]any{"name": "x"}}, []any{map[string]any{"key": "x"}}}
	list, _ := at.value.([]any)
	switch choice := random.IntN(6); {
	case choice == 0:
		return fmt.Sprintf(`[{"op": "remove", "path": %q}]`, at.path)
	case choice < 3 && len(list) > 1:
		return fmt.Sprintf(`[{"op": "move", "from": "%[1]s/0", "path": "%[1]s/-"}]`, at.path)
	}
	if _, err := strconv.Atoi(path.Base(at.path)); err == nil {
		return fmt.Sprintf(`[{"op": "remove", "path": %q}]`, at.path)
	}
	return fmt.Sprintf(`[{"op": "add", "path": %q, "value": %s}]`, at.path, orPanic(json.Marshal(others[random.IntN(len(others))])))
}

// Whenever rollwatch skips an object, the server must agree that applying it would change nothing.
func TestApplySkipsOnlyWhatAnApplyWouldNotChange(t *testing.T) {
	const rounds, copies = 6, 3
	e := NewEnv(t)
	random := rand.New(rand.NewPCG(3, 4))
	e.Apply(e.CRD("Widget"))
	var objects []Object
	resources := map[string]dynamic.ResourceInterface{}
	for i := range copies {
		for _, o := range e.chartLikeObjects() {
			o.SetName(fmt.Sprintf("%s-%d", strings.ToLower(o.GetKind()), i))
			objects = append(objects, o)
			if i == 0 {
				resources[o.GetKind()] = e.awaitResource(o)
			}
		}
	}
	tryApply := func(o Object) (*unstructured.Unstructured, error) {
		options := metav1.ApplyOptions{FieldManager: "rollwatch", Force: true, DryRun: []string{metav1.DryRunAll}}
		return resources[o.GetKind()].Apply(e.Ctx, o.GetName(), o.Unstructured, options)
	}
	content := func(o *unstructured.Unstructured) []any {
		fields := maps.Clone(o.Object)
		delete(fields, "metadata")
		delete(fields, "status")
		return []any{fields, o.GetLabels()}
	}
	// edit makes one change that the server accepts: to the manifest, or as somebody else to the live object.
	edit := func(o Object) (next Object, done string) {
		inManifest := random.IntN(3) == 0
		for range 10 {
			patch := randomEdit(random, o)
			if !inManifest {
				options := metav1.PatchOptions{FieldManager: otherFieldManager}
				if _, err := resources[o.GetKind()].Patch(e.Ctx, o.GetName(), types.JSONPatchType, []byte(patch), options); err == nil {
					return o, "somebody's " + patch
				}
			} else if edited, err := orPanic(jsonpatch.DecodePatch([]byte(patch))).Apply(orPanic(o.MarshalJSON())); err == nil {
				// The server turns a map that loses its last field into null, and only a second apply into {}.
				emptied := strings.Count(string(edited), "{}") > strings.Count(string(orPanic(o.MarshalJSON())), "{}")
				if _, err := tryApply(objectFromJSON(edited)); err == nil && !emptied {
					return objectFromJSON(edited), "the manifest's " + patch
				}
			}
		}
		return o, "no edit"
	}

	p := e.Proxy()
	e.applyOnly(asDocuments(objects)...).Exits(0)
	skips := 0
	for range rounds {
		edits := make([]string, len(objects))
		for i, o := range objects {
			objects[i], edits[i] = edit(o)
		}
		p.Forget()
		e.applyOnly(asDocuments(objects)...)
		var valid []Object
		for i, o := range objects {
			applied, err := tryApply(o)
			if err == nil {
				valid = append(valid, o)
			}
			if len(p.Requests().Where(func(r proxy.Request) bool { return r.IsDryRun() && path.Base(r.Path) == o.GetName() })) > 0 {
				continue
			}
			skips++
			e.Must(err)
			live := orPanic(resources[o.GetKind()].Get(e.Ctx, o.GetName(), metav1.GetOptions{}))
			if diff := cmp.Diff(content(live), content(applied)); diff != "" {
				t.Errorf("%s was skipped after %s, but an apply changes it:\n%s", o.GetName(), edits[i], diff)
			}
		}
		if len(valid) < len(objects) { // an edit left something that no apply can repair
			objects = valid
			e.applyOnly(asDocuments(objects)...).Exits(0)
		}
	}
	if skips == 0 {
		t.Error("nothing was ever skipped, so nothing was tested")
	}
}
