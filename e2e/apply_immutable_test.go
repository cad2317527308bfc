package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func recreatable(o Object) Object { return o.Annotate("rollwatch.io/on-immutable", "recreate") }

func withSelector(o Object, app string) Object {
	return o.Spec("{selector: {matchLabels: {app: %[1]q}}, template: {metadata: {labels: {app: %[1]q}}}}", app)
}

func TestA02ClaimTemplateLabelChanges(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/ok").Replicas(2).Spec("persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}")
	settings, claim := ConfigMap("settings", "mode", "new"), Claim("data-db-0")
	e.Deploy(withClaimTemplate(db, "1.0"), ConfigMap("settings", "mode", "old")).Exits(0)
	pods, claimUID := e.PodUIDs("db"), e.Get(claim).Field(".metadata.uid")

	p := e.Proxy()
	next := withClaimTemplate(db, "1.1")
	e.Deploy(settings, next).Exits(1).Says(`spec.volumeClaimTemplates[0].metadata.labels.version from "1.0" to "1.1"; to allow`, "on-immutable: recreate")
	e.Deploy(settings, recreatable(withSelector(next, "other"))).Exits(1).Says("does not match its pod db-0")
	e.planOf(settings, recreatable(next)).Exits(2).Says("RECREATE", "its pods and claims are kept")
	e.wantNoWrites(p)
	e.WantField(settings, ".data.mode", "old")

	e.Deploy(settings, recreatable(next)).Exits(0).Says("recreated")
	e.WantField(db, ".spec.volumeClaimTemplates[0].metadata.labels.version", "1.1")
	e.wantSamePods("db", pods)
	e.WantPresent(claim)
	e.WantField(claim, ".metadata.uid", claimUID)
}

func TestA03MistakeUnderRecreateDeletesNothing(t *testing.T) {
	e := NewEnv(t)
	web, service := recreatable(Deployment("web", "sim/ok").Replicas(0)), recreatable(Service("web").Spec("type: LoadBalancer"))
	e.applyOnly(web, service.Spec("loadBalancerClass: example.test/a")).Exits(0)
	service = service.Spec("{loadBalancerClass: example.test/b, ports: [{port: 80, nodePort: %s}]}", e.Get(service).Field(".spec.ports[0].nodePort"))

	p := e.Proxy()
	e.Deploy(web.Container("imagePullPolicy: immutable")).Exits(1).Says("imagePullPolicy")
	e.Deploy(withSelector(web, "other").Container("imagePullPolicy: Sometimes")).Exits(1).Says("imagePullPolicy")
	e.Deploy(service.Spec("sessionAffinity: Sticky")).Exits(1).Says("sessionAffinity")
	e.wantNoWrites(p)
}

func TestApplyNeverRecreatesToGetPastAPolicy(t *testing.T) {
	e := NewEnv(t)
	const version = "admissionregistration.k8s.io/v1"
	policy := e.clusterScoped(version, "ValidatingAdmissionPolicy").Spec(`
		matchConstraints:
		  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %q}}
		  resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]
		validations: [{expression: "false", message: settings are immutable here}]
	`, e.Namespace)
	settings := recreatable(ConfigMap("settings", "mode", "old"))
	e.Apply(settings, policy, e.clusterScoped(version, "ValidatingAdmissionPolicyBinding").Spec("{policyName: %q, validationActions: [Deny]}", policy.GetName()))
	e.Eventually("the policy to be in force", func() bool { return e.editAsOther(settings, "[]") != nil })

	e.Deploy(settings.With("data: {mode: new}")).Exits(1).Says("settings are immutable here")
	e.WantField(settings, ".data.mode", "old")
}

func TestApplyNamesTheImmutableFieldOfEveryKind(t *testing.T) {
	e := NewEnv(t)
	type change struct {
		object          Object
		edit            string // YAML with a place for the value
		field, from, to string
	}
	idle := func(o Object) Object { return o.Replicas(0) }
	const selector = "spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}}}"
	const roleRef = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}"
	class := e.clusterScoped("storage.k8s.io/v1", "StorageClass").With("provisioner: example.test/a")
	volume := e.clusterScoped("v1", "PersistentVolume").Spec("{capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: %q}", e.Namespace)
	replaceable := []change{
		{idle(Deployment("web", "sim/ok")), selector, "spec.selector.matchLabels.app", `"a"`, `"b"`},
		{idle(ReplicaSet("web", "sim/ok")), selector, "spec.selector.matchLabels.app", `"c"`, `"d"`},
		{DaemonSet("agent", "sim/ok").OnPool(e.Namespace), selector, "spec.selector.matchLabels.app", `"e"`, `"f"`},
		{idle(StatefulSet("selector", "sim/ok")), selector, "spec.selector.matchLabels.app", `"g"`, `"h"`},
		{idle(StatefulSet("service", "sim/ok")), "spec: {serviceName: %s}", "spec.serviceName", `"a"`, `"b"`},
		{idle(StatefulSet("policy", "sim/ok")), "spec: {podManagementPolicy: %s}", "spec.podManagementPolicy", `"OrderedReady"`, `"Parallel"`},
		{Pod("solo", "sim/ok"), "spec: {containers: [{name: app, workingDir: %s}]}", "spec.containers[0].workingDir", `"/a"`, `"/b"`},
		{Service("class").Spec("type: LoadBalancer"), "spec: {loadBalancerClass: %s}", "spec.loadBalancerClass", `"example.test/a"`, `"example.test/b"`},
		{Secret("typed"), "type: %s", "type", `"Opaque"`, `"example.test/other"`},
		{ConfigMap("frozen").With("immutable: true"), "data: {mode: %s}", "data.mode", `"a"`, `"b"`},
		{Named(rbacVersion, "RoleBinding", "bound"), roleRef, "roleRef.name", `"a"`, `"b"`},
		{e.clusterScoped(rbacVersion, "ClusterRoleBinding"), roleRef, "roleRef.name", `"c"`, `"d"`},
		{class, "parameters: {speed: %s}", "parameters.speed", `"slow"`, `"fast"`},
		{e.clusterScoped("scheduling.k8s.io/v1", "PriorityClass"), "value: %s", "value", "1", "2"},
		{e.clusterScoped("networking.k8s.io/v1", "IngressClass"), "spec: {controller: %s}", "spec.controller", `"example.test/a"`, `"example.test/b"`},
		{e.clusterScoped("node.k8s.io/v1", "RuntimeClass"), "handler: %s", "handler", `"a"`, `"b"`},
	}
	holdingData := []change{
		{Claim("mode"), "spec: {accessModes: [%s]}", "spec.accessModes[0]", `"ReadWriteOnce"`, `"ReadWriteMany"`},
		{Claim("unbound"), "spec: {resources: {requests: {storage: %s}}}", "spec.resources.requests.storage", `"1Gi"`, `"2Gi"`},
		{Claim("shrunk").Spec("storageClassName: immediate"), "spec: {resources: {requests: {storage: %s}}}", "spec.resources.requests.storage", `"3Gi"`, `"1Gi"`},
		{volume, "spec: {hostPath: {path: %s}}", "spec.hostPath.path", `"/a"`, `"/b"`},
		{e.CRD("Widget"), "spec: {scope: %s}", "spec.scope", `"Namespaced"`, `"Cluster"`},
	}
	var before, after, optedIn []Document
	var named []string
	for i, c := range append(replaceable, holdingData...) {
		before, after = append(before, c.object.With(c.edit, c.from)), append(after, c.object.With(c.edit, c.to))
		advice := "to allow"
		if i < len(replaceable) {
			optedIn = append(optedIn, recreatable(c.object.With(c.edit, c.to)))
		} else {
			advice = "a " + c.object.GetKind() + " is never recreated"
		}
		named = append(named, fmt.Sprintf("would change: %s from %s to %s; %s", c.field, c.from, c.to, advice))
	}
	headless := Service("headless").Spec("clusterIP: None")
	e.applyOnly(append(before, Service("headless"))...).Exits(0)
	e.AwaitField(Claim("shrunk"), ".status.phase", "Bound")

	p := e.Proxy()
	e.applyOnly(append(after, headless)...).Exits(1).Says(named...).Matches(`spec.clusterIP from "[\d.]+" to "None"`)
	e.wantNoWrites(p)

	e.applyOnly(append(optedIn, recreatable(headless))...).Exits(0)
	e.WantField(headless, ".spec.clusterIP", "None")
	for _, c := range replaceable {
		e.WantField(c.object, "."+c.field, strings.Trim(c.to, `"`))
	}

	// The server would keep it headless without a word.
	e.applyOnly(Service("headless")).Exits(1).Says(`spec.clusterIP from "None" to nothing`)
}

func TestA10ChangedRunRunsAgain(t *testing.T) {
	for name, first := range map[string]Object{
		"finished Job": Job("migrate", "sim/ok"),
		"finished Pod": RunOncePod("migrate", "sim/ok"),
		"stuck Job":    Job("migrate", "sim/missing"),
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			e.Deploy(first)
			e.Deploy(first.Image("sim/exit/code-3")).Exits(1).Says("leaving with status 3")
			failed := e.Get(first).Field(".metadata.uid")
			e.Deploy(first.Image("sim/exit/code-3")).Exits(1).Says("it failed in an earlier deploy")
			if e.Get(first).Field(".metadata.uid") == failed {
				t.Error("the failed run was not replaced")
			}

			fixed := first.Image("sim/ok:v2").PodSpec("tolerations: [{key: spot, operator: Exists}]")
			e.Deploy(fixed).Exits(0)
			completed := e.Get(first).Field(".metadata.uid")
			e.Deploy(fixed).Exits(0).Says("not run again")
			e.Deploy(fixed.Label("version", "2")).Exits(0).Says("not run again")
			e.WantField(first, ".metadata.uid", completed)
		})
	}
}

func TestApplyReplacesAJobWhateverFieldChanges(t *testing.T) {
	e := NewEnv(t)
	var before, after []Document
	for i, edit := range []string{"completions: 2", "completionMode: Indexed", "backoffLimit: 3", "podFailurePolicy: {rules: []}"} {
		job := Job(fmt.Sprintf("job-%d", i), "sim/ok")
		before, after = append(before, job), append(after, job.Spec(edit))
	}
	e.Deploy(before...).Exits(0)
	e.Deploy(after...).Exits(0).Says("recreated Job/job-0", "recreated Job/job-1", "recreated Job/job-2", "recreated Job/job-3")
	e.WantField(Job("job-0", ""), ".status.succeeded", "2")
}

func TestA11StuckStatefulSetTakesTheFix(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/ok:v1").Replicas(2)
	e.Deploy(db).Exits(0)
	e.Deploy(db.Image("sim/missing")).Exits(1)
	e.Deploy(db.Image("sim/ok:v2")).Exits(0).Says("Pod/db-1", "deleted")
	e.WantField(Pod("db-1", ""), ".spec.containers[0].image", "sim/ok:v2")
}

func TestA12ReplacePodsTogether(t *testing.T) {
	for name, workload := range map[string]Object{"StatefulSet": StatefulSet("db", "sim/ok:v1").Replicas(3), "DaemonSet": DaemonSet("db", "sim/ok:v1")} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t)
			db := workload.OnDelete().Annotate("rollwatch.io/replace-pods", "together")
			e.Apply(withSelector(StatefulSet("neighbour", "sim/ok").OnDelete(), "db"))
			neighbour := Pod("neighbour-0", "")
			e.AwaitPresent(neighbour)
			theirs := e.Get(neighbour).Field(".metadata.uid")
			e.Deploy(db).Exits(0)
			pods, p := e.PodUIDs("db"), e.Proxy()
			e.Deploy(db).Exits(0)
			e.wantOnlyReads(p)
			e.wantSamePods("db", pods)

			// No new pod gets ready, so only a replacement of all at once can remove the old ones.
			run := e.Start("deploy", "--grace", "3m", "-f", e.Write("app.yaml", db.EnvFromSecret("KEY", "gate", "key")))
			e.Eventually("three deletions", func() bool { return len(p.Requests().Where(deletesAPod)) >= 3 })
			e.Apply(Secret("gate", "key", "open"))
			run.Wait().Exits(0)
			left := slices.DeleteFunc(e.PodUIDs("db"), func(uid types.UID) bool { return !slices.Contains(pods, uid) })
			if len(left) != 1 || string(left[0]) != theirs {
				t.Errorf("of the old pods, only the neighbour's %s should be left, not %v", theirs, left)
			}
		})
	}
}

func deletesAPod(r proxy.Request) bool {
	return r.Method == http.MethodDelete && r.Resource() == "pods"
}

func TestApplyReplacePodsOneByOneResumes(t *testing.T) {
	e := NewEnv(t)
	db := StatefulSet("db", "sim/ok").Replicas(3).OnDelete().Annotate("rollwatch.io/replace-pods", "one-by-one")
	e.Deploy(db).Exits(0)
	pods, p := e.PodUIDs("db"), e.Proxy()

	next := db.EnvFromSecret("KEY", "gate", "key")
	e.Start("deploy", "--grace", "3m", "-f", e.Write("app.yaml", next)).WaitFor(`"gate"`).Kill()
	if deleted := p.Requests().Where(deletesAPod); len(deleted) != 1 {
		t.Errorf("one pod should go while its replacement is not ready, not:\n%s", deleted)
	}
	e.planOf(next).Exits(2).Says("outdated pods are replaced one-by-one")

	e.Apply(Secret("gate", "key", "open"))
	e.Deploy(next).Exits(0)
	e.wantAllPodsNew("db", pods)
	if deleted := p.Requests().Where(deletesAPod); len(deleted) != 3 {
		t.Errorf("each pod should go once, not:\n%s", deleted)
	}
}
