package e2e

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// applyOnly deploys without waiting for verdicts, for tests that are about the writes.
func (e *Env) applyOnly(documents ...Document) *Result {
	e.T.Helper()
	return e.Run("deploy", "--no-verify-result", "-f", e.Write("app.yaml", documents...))
}

func (e *Env) planOf(documents ...Document) *Result {
	e.T.Helper()
	return e.Run("plan", "--exit-code", "-f", e.Write("app.yaml", documents...))
}

// wantNoWrites requires that nothing was written since the proxy last forgot.
func (e *Env) wantNoWrites(p *proxy.Proxy) {
	e.T.Helper()
	if writes := p.Writes(); len(writes) > 0 {
		e.T.Errorf("there should be no write, but there were:\n%s", writes)
	}
}

func (e *Env) wantOnlyReads(p *proxy.Proxy) {
	e.T.Helper()
	e.wantNoWrites(p)
	if dryRuns := p.Requests().Where(proxy.Request.IsDryRun); len(dryRuns) > 0 {
		e.T.Errorf("there should be no dry run, but there were:\n%s", dryRuns)
	}
}

func (e *Env) wantSamePods(app string, before []types.UID) {
	e.T.Helper()
	if now := e.PodUIDs(app); len(before) == 0 || !slices.Equal(before, now) {
		e.T.Errorf("the pods of %s were %v, and are now %v", app, before, now)
	}
}

func (e *Env) wantAllPodsNew(app string, before []types.UID) {
	e.T.Helper()
	now := e.PodUIDs(app)
	if len(now) != len(before) || slices.ContainsFunc(now, func(uid types.UID) bool { return slices.Contains(before, uid) }) {
		e.T.Errorf("every pod of %s should be new: %v became %v", app, before, now)
	}
}

// editAsOther sends a JSON patch as somebody else.
func (e *Env) editAsOther(o Object, patch string) error {
	_, err := e.resource(o).Patch(e.Ctx, o.GetName(), types.JSONPatchType, []byte(patch), metav1.PatchOptions{FieldManager: otherFieldManager})
	return err
}

// clusterScoped gives a cluster-scoped object a name of the test's own, and deletes it at the end.
func (e *Env) clusterScoped(apiVersion, kind string) Object {
	o := Named(apiVersion, kind, e.Unique("own"))
	resource := e.resource(o)
	e.T.Cleanup(func() { _ = resource.Delete(context.Background(), o.GetName(), metav1.DeleteOptions{}) })
	return o
}

func withClaimTemplate(set Object, version string) Object {
	return set.Spec(`volumeClaimTemplates: [{metadata: {name: data, labels: {version: %q}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]`, version)
}

func bindingTo(role, name string) Object {
	return Named(rbacVersion, "RoleBinding", name).With(`
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %q}
		subjects: [{kind: ServiceAccount, name: default}]
	`, role)
}

func autoscalerOf(name string) Object {
	return Named("autoscaling/v2", "HorizontalPodAutoscaler", name).
		Spec("{scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %q}, minReplicas: 1, maxReplicas: 9}", name)
}
