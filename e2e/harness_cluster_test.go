package e2e

import (
	"context"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
)

// These helpers act as the administrator. An Object argument only identifies
// the live object, by kind, name and namespace (the test's own by default).

// resource is nil while the cluster does not serve the object's kind.
func (e *Env) resource(o Object) dynamic.ResourceInterface {
	e.T.Helper()
	kind := o.GroupVersionKind()
	served, err := e.Client.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return nil
	}
	e.Must(err)
	// Subresources share their parent's kind, so the shortest name is the resource itself.
	slices.SortFunc(served.APIResources, func(a, b metav1.APIResource) int { return len(a.Name) - len(b.Name) })
	for _, candidate := range served.APIResources {
		if candidate.Kind != kind.Kind {
			continue
		}
		resource := e.Dynamic.Resource(kind.GroupVersion().WithResource(candidate.Name))
		switch {
		case !candidate.Namespaced:
			return resource
		case o.GetNamespace() != "":
			return resource.Namespace(o.GetNamespace())
		default:
			return resource.Namespace(e.Namespace)
		}
	}
	return nil
}

func (e *Env) awaitResource(o Object) (resource dynamic.ResourceInterface) {
	e.T.Helper()
	e.Eventually("the cluster to serve "+o.GroupVersionKind().String(), func() bool {
		resource = e.resource(o)
		return resource != nil
	})
	return resource
}

// Lookup returns the live object, if there is one.
func (e *Env) Lookup(o Object) (live Object, found bool) {
	e.T.Helper()
	resource := e.resource(o)
	if resource == nil {
		return Object{}, false
	}
	got, err := resource.Get(e.Ctx, o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Object{}, false
	}
	e.Must(err)
	return Object{got}, true
}

// Get returns the live object, which must exist.
func (e *Env) Get(o Object) Object {
	e.T.Helper()
	live, found := e.Lookup(o)
	if !found {
		e.T.Fatalf("%s/%s does not exist", o.GetKind(), o.GetName())
	}
	return live
}

// Exists reports whether the object exists and is not being deleted.
func (e *Env) Exists(o Object) bool {
	e.T.Helper()
	live, found := e.Lookup(o)
	return found && live.GetDeletionTimestamp() == nil
}

// WantPresent requires that each object Exists.
func (e *Env) WantPresent(objects ...Object) {
	e.T.Helper()
	for _, o := range objects {
		if !e.Exists(o) {
			e.T.Errorf("%s/%s should exist", o.GetKind(), o.GetName())
		}
	}
}

// WantAbsent requires that no object Exists.
func (e *Env) WantAbsent(objects ...Object) {
	e.T.Helper()
	for _, o := range objects {
		if e.Exists(o) {
			e.T.Errorf("%s/%s should not exist", o.GetKind(), o.GetName())
		}
	}
}

// WantField requires a value at a JSONPath of the live object.
func (e *Env) WantField(o Object, path, want string) {
	e.T.Helper()
	if got := e.Get(o).Field(path); got != want {
		e.T.Errorf("%s/%s: %s is %q, want %q", o.GetKind(), o.GetName(), path, got, want)
	}
}

// AwaitField waits until the object exists and has a value at a JSONPath.
func (e *Env) AwaitField(o Object, path, want string) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%s/%s to have %s = %q", o.GetKind(), o.GetName(), path, want), func() bool {
		live, found := e.Lookup(o)
		return found && live.Field(path) == want
	})
}

// AwaitPresent waits until the object Exists.
func (e *Env) AwaitPresent(o Object) {
	e.T.Helper()
	e.Eventually(o.GetKind()+"/"+o.GetName()+" to exist", func() bool { return e.Exists(o) })
}

// AwaitGone waits until the object is gone altogether.
func (e *Env) AwaitGone(o Object) {
	e.T.Helper()
	e.Eventually(o.GetKind()+"/"+o.GetName()+" to go", func() bool {
		_, found := e.Lookup(o)
		return !found
	})
}

const otherFieldManager = "someone-else"

// Apply creates or updates objects as somebody other than rollwatch, by server-side apply.
func (e *Env) Apply(objects ...Object) {
	e.T.Helper()
	for _, o := range objects {
		_, err := e.awaitResource(o).Apply(e.Ctx, o.GetName(), o.Unstructured, metav1.ApplyOptions{FieldManager: otherFieldManager, Force: true})
		e.Must(err)
	}
}

// Patch sends YAML as a JSON merge patch, in which a list replaces the whole list.
func (e *Env) Patch(o Object, format string, args ...any) {
	e.T.Helper()
	_, err := e.awaitResource(o).Patch(e.Ctx, o.GetName(), types.MergePatchType, formatAsJSON(format, args...), metav1.PatchOptions{FieldManager: otherFieldManager})
	e.Must(err)
}

// SetStatus merges YAML into a custom resource's status, as its controller would.
func (e *Env) SetStatus(o Object, format string, args ...any) {
	e.T.Helper()
	patch := fmt.Appendf(nil, `{"status":%s}`, formatAsJSON(format, args...))
	_, err := e.awaitResource(o).Patch(e.Ctx, o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: otherFieldManager}, "status")
	e.Must(err)
}

// Delete deletes an object and, in the background, what it owns.
func (e *Env) Delete(o Object) {
	e.T.Helper()
	e.Must(e.awaitResource(o).Delete(e.Ctx, o.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// Pods returns the pods labelled app=NAME that are not being deleted, sorted by name.
func (e *Env) Pods(app string) []corev1.Pod {
	e.T.Helper()
	list, err := e.Client.CoreV1().Pods(e.Namespace).List(e.Ctx, metav1.ListOptions{LabelSelector: "app=" + app})
	e.Must(err)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// PodUIDs returns the UIDs of Pods, to tell whether any was replaced.
func (e *Env) PodUIDs(app string) []types.UID {
	e.T.Helper()
	var uids []types.UID
	for _, pod := range e.Pods(app) {
		uids = append(uids, pod.UID)
	}
	return uids
}

// AddNodes adds a node for each state to the test's own pool, and returns
// their names. Object.OnPool(e.Namespace) puts pods there.
func (e *Env) AddNodes(states ...sim.NodeState) []string {
	e.T.Helper()
	var names []string
	for _, state := range states {
		name := e.Unique(fmt.Sprintf("node%d", uniqueSerial.Add(1)))
		e.Must(e.Cluster.Sim.AddNode(e.Ctx, name, e.Namespace, state))
		e.T.Cleanup(func() { _ = e.Cluster.Sim.RemoveNode(context.Background(), name) })
		names = append(names, name)
	}
	return names
}

// UseRoles has rollwatch run as a new ServiceAccount, bound in the test's
// namespace only to ClusterRoles such as "edit". It returns the account's name.
func (e *Env) UseRoles(clusterRoles ...string) string {
	e.T.Helper()
	account := e.useNewAccount()
	for _, name := range clusterRoles {
		var rules []rbacv1.PolicyRule
		e.Eventually("the rules of ClusterRole "+name, func() bool {
			role, err := e.Client.RbacV1().ClusterRoles().Get(e.Ctx, name, metav1.GetOptions{})
			e.Must(err)
			rules = role.Rules
			return len(rules) > 0
		})
		e.bind(account, "ClusterRole", name, rules[0])
	}
	return account
}

// UseRules is UseRoles with a Role of these rules.
func (e *Env) UseRules(rules ...rbacv1.PolicyRule) string {
	e.T.Helper()
	account := e.useNewAccount()
	e.Apply(Named(rbacVersion, "Role", account).mergeAt([]string{"rules"}, rules))
	e.bind(account, "Role", account, rules[0])
	return account
}

func (e *Env) useNewAccount() string {
	e.T.Helper()
	account := fmt.Sprintf("deployer%d", uniqueSerial.Add(1))
	e.Apply(ServiceAccount(account))
	access := e.Access
	access.Token = e.Token(account)
	e.UseAccess(access)
	return account
}

// Token issues a token for a ServiceAccount.
func (e *Env) Token(account string) string {
	e.T.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(2 * time.Hour / time.Second))}}
	issued, err := e.Client.CoreV1().ServiceAccounts(e.Namespace).CreateToken(e.Ctx, account, request, metav1.CreateOptions{})
	e.Must(err)
	return issued.Status.Token
}

// bind waits until the authorizer, which works from a cache, grants one of the role's rules.
func (e *Env) bind(account, roleKind, role string, rule rbacv1.PolicyRule) {
	e.T.Helper()
	e.Apply(Named(rbacVersion, "RoleBinding", account+"-"+role).With(`
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %q, name: %q}
		subjects: [{kind: ServiceAccount, name: %q, namespace: %q}]
	`, roleKind, role, account, e.Namespace))
	action := &authorizationv1.ResourceAttributes{Namespace: e.Namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0]}
	if len(rule.ResourceNames) > 0 {
		action.Name = rule.ResourceNames[0]
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:" + e.Namespace + ":" + account, ResourceAttributes: action,
	}}
	e.Eventually("the binding to "+role, func() bool {
		answer, err := e.Client.AuthorizationV1().SubjectAccessReviews().Create(e.Ctx, review, metav1.CreateOptions{})
		e.Must(err)
		return answer.Status.Allowed
	})
}
