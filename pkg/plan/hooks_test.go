package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
	"github.com/rollwatch/rollwatch/pkg/report"
)

var hookTestKinds = map[string]kube.Resource{
	"ConfigMap": kube.ConfigMaps, "Secret": kube.Secrets, "ServiceAccount": kube.ServiceAccounts, "Job": kube.Jobs,
	"DaemonSet": kube.DaemonSets, "Claim": kube.Claims, "Volume": kube.Volumes, "CRD": kube.CRDs, "Namespace": kube.Namespaces,
	"Role":         {Group: builtin.RBACGroup, Version: "v1", Kind: "Role", Plural: "roles", Namespaced: true},
	"RoleBinding":  {Group: builtin.RBACGroup, Version: "v1", Kind: "RoleBinding", Plural: "rolebindings", Namespaced: true},
	"StorageClass": {Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Plural: "storageclasses"},
}

// hookTestItem builds "Kind/name" in namespace shop, from YAML for its annotations and its other fields.
func hookTestItem(t *testing.T, kindAndName, annotations, fields string) Item {
	t.Helper()
	kind, name, _ := strings.Cut(kindAndName, "/")
	resource := hookTestKinds[kind]
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, annotations: {%s}}, %s}", resource.APIVersion(), resource.Kind, name, annotations, fields)
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	if resource.Namespaced {
		object.SetNamespace("shop")
	}
	settings, mistakes := manifest.ParseSettings(object)
	if len(mistakes) > 0 {
		t.Fatal(mistakes)
	}
	item := Item{Object: manifest.Wrap(object.Object), Resource: resource}
	item.Settings = settings
	return item
}

// hookTestLive gives an item a live object with the same annotations.
func hookTestLive(item Item) Item {
	item.Live = &kube.Object{}
	item.Live.Name, item.Live.UID, item.Live.Annotations = item.GetName(), "uid", item.GetAnnotations()
	return item
}

func hookStageNames(stages []Stage) string {
	var all []string
	for _, stage := range stages {
		var names []string
		for _, step := range stage.Steps {
			names = append(names, step.GetName())
		}
		all = append(all, strings.Join(names, " "))
	}
	return strings.Join(all, " | ")
}

func TestHookOrderIgnoresInputOrder(t *testing.T) {
	var items []Item
	for name, weight := range map[string]int{
		"Job/first": -1, "CRD/z-crd": 0, "ServiceAccount/y-account": 0, "Role/x-role": 0, "RoleBinding/c-binding": 0,
		"DaemonSet/d-puller": 0, "Job/a": 0, "Job/b": 0, "ConfigMap/nine": 9, "ConfigMap/a-ten": 10,
	} {
		items = append(items, hookTestItem(t, name, fmt.Sprintf(`helm.sh/hook: pre-install, helm.sh/hook-weight: "%d"`, weight), ""))
	}
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.GetName(), b.GetName()) })
	const want = "first | z-crd | x-role y-account | c-binding | d-puller | a | b | nine | a-ten"
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		stages := newBuilder(World{Items: items}, Policy{}).hookStages(manifest.PreInstall)
		if got := hookStageNames(stages); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		for i, stage := range stages {
			if ends := len(stage.EndsEvent) == len(items); ends != (i == len(stages)-1) {
				t.Fatalf("stage %d ends %d hooks", i, len(stage.EndsEvent))
			}
		}
	}
}

func TestHookMeetsALiveObject(t *testing.T) {
	const hook = "helm.sh/hook: pre-upgrade"
	const onSuccess, keep = hook + ", helm.sh/hook-delete-policy: hook-succeeded", hook + ", helm.sh/resource-policy: keep"
	cases := []struct {
		name, kind, wanted, live string
		action                   report.Action
		mayRecreate              bool
	}{
		{"default policy", "ConfigMap", hook, hook, report.Recreated, true},
		{"another policy", "ConfigMap", onSuccess, hook, report.Updated, true},
		{"a Job, whatever its policy", "Job", onSuccess, hook, report.Recreated, true},
		{"ordinary until now", "Secret", hook, "", report.Updated, false},
		{"kept by its manifest", "Secret", keep, hook, report.Updated, false},
		{"kept in the cluster", "Secret", hook, keep, report.Updated, false},
		{"a claim", "Claim", hook, hook, report.Updated, false},
		{"a CRD", "CRD", hook, hook, report.Updated, false},
	}
	for _, c := range cases {
		item := hookTestItem(t, c.kind+"/x", c.wanted, "")
		item.Live = hookTestLive(hookTestItem(t, c.kind+"/x", c.live, "")).Live
		step := newBuilder(World{Items: []Item{item}}, Policy{}).hookStages(manifest.PreUpgrade)[0].Steps[0]
		if mayRecreate, _ := step.MayRecreate(); step.Action != c.action || mayRecreate != c.mayRecreate {
			t.Errorf("%s: %s, may recreate: %v; want %s, %v", c.name, step.Action, mayRecreate, c.action, c.mayRecreate)
		}
	}
}

func TestHookNeedsFollowReferences(t *testing.T) {
	binding := func(name, subject string) Item {
		return hookTestItem(t, "RoleBinding/"+name, "", fmt.Sprintf("roleRef: {kind: Role, name: %s-role}, subjects: [{%s}]", name, subject))
	}
	needed := []Item{
		hookTestItem(t, "ServiceAccount/runner", "", "imagePullSecrets: [{name: registry}]"),
		hookTestItem(t, "Secret/registry", "", ""),
		hookTestItem(t, "Claim/data", "", "spec: {storageClassName: fast, volumeName: disk}"),
		hookTestItem(t, "StorageClass/fast", "", ""),
		hookTestItem(t, "Volume/disk", "", ""),
		binding("direct", "kind: ServiceAccount, name: runner"),
		binding("user", `kind: User, name: "system:serviceaccount:shop:runner"`),
		binding("group", `kind: Group, name: "system:serviceaccounts:shop"`),
		hookTestItem(t, "Role/direct-role", "", ""),
		hookTestItem(t, "Role/granted-by-a-hook", "", ""),
	}
	others := []Item{
		hookTestItem(t, "Job/job", "helm.sh/hook: pre-install",
			"spec: {template: {spec: {serviceAccountName: runner, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}}"),
		hookTestItem(t, "RoleBinding/now", "helm.sh/hook: pre-install", "roleRef: {kind: Role, name: granted-by-a-hook}"),
		hookTestItem(t, "RoleBinding/later", "helm.sh/hook: post-install",
			"roleRef: {kind: Role, name: granted-later}, subjects: [{kind: ServiceAccount, name: runner}]"),
		hookTestItem(t, "Role/granted-later", "", ""),
		binding("elsewhere", "kind: ServiceAccount, name: runner, namespace: other"),
		hookTestItem(t, "Role/elsewhere-role", "", ""),
		hookTestItem(t, "ConfigMap/registry", "", ""),
	}
	b := newBuilder(World{Items: slices.Concat(needed, others)}, Policy{})
	got := b.neededBy(b.hookStages(manifest.PreInstall))
	for i, item := range b.Items {
		if want := i < len(needed); got[item.ID()] != want {
			t.Errorf("%s is needed: %v, want %v", item.ID(), !want, want)
		}
	}
}

func TestHookEventWithoutARecord(t *testing.T) {
	items := map[string]Item{
		"namespace": hookTestItem(t, "Namespace/shop", "", ""),
		"crd":       hookTestItem(t, "CRD/widgets", "", ""),
		"kept":      hookTestItem(t, "Secret/kept", "helm.sh/resource-policy: keep", ""),
		"used":      hookTestItem(t, "ServiceAccount/runner", "", ""),
		"hook":      hookTestItem(t, "Job/setup", "helm.sh/hook: pre-install", "spec: {template: {spec: {serviceAccountName: runner}}}"),
		"plain":     hookTestItem(t, "ConfigMap/settings", "", ""),
	}
	cases := []struct {
		live, absent string
		upgrade      bool
	}{
		{"", "plain hook", false},
		{"plain", "hook crd", true},
		{"namespace crd kept used hook", "plain", false},
		{"namespace hook", "", false},
		{"crd", "hook", true},
		{"used", "plain", true},
	}
	for _, c := range cases {
		var world World
		for name := range strings.FieldsSeq(c.live) {
			world.Items = append(world.Items, hookTestLive(items[name]))
		}
		for name := range strings.FieldsSeq(c.absent) {
			world.Items = append(world.Items, items[name])
		}
		if got := newBuilder(world, Policy{}).isUpgrade(); got != c.upgrade {
			t.Errorf("live %q, absent %q: upgrade is %v", c.live, c.absent, got)
		}
	}
}

func TestDeletionAroundItsHooks(t *testing.T) {
	const uses = "spec: {template: {spec: {serviceAccountName: %s}}}"
	items := map[string]Item{
		"drain":   hookTestItem(t, "Job/drain", "helm.sh/hook: pre-delete", fmt.Sprintf(uses, "drainer")),
		"drainer": hookTestItem(t, "ServiceAccount/drainer", "helm.sh/hook: pre-install", ""),
		"sweep":   hookTestItem(t, "Job/sweep", "helm.sh/hook: post-delete", fmt.Sprintf(uses, "sweeper")),
		"sweeper": hookTestLive(hookTestItem(t, "ServiceAccount/sweeper", "", "")),
		"unused":  hookTestItem(t, "ConfigMap/unused", "", ""),
		"shop":    hookTestItem(t, "Namespace/shop", "", ""),
		"side":    hookTestItem(t, "Namespace/side", "", ""),
		"widgets": hookTestItem(t, "CRD/widgets", "", ""),
	}
	world := World{Release: release.Release{Name: "app", Namespace: "shop"}}
	var removals []Removal
	for _, name := range slices.Sorted(maps.Keys(items)) {
		world.Items = append(world.Items, items[name])
		removals = append(removals, Removal{Entry: release.Entry{ID: items[name].ID()}, Resource: items[name].Resource})
	}
	deletion, err := Delete(world, Policy{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := hookStageNames(slices.Concat(deletion.Stages, deletion.After)), "drainer | drain | sweep"; got != want {
		t.Errorf("stages are %s, want %s", got, want)
	}
	if !deletion.After[0].Steps[0].Settings.Hook.DeleteOnSuccess || items["sweep"].Settings.Hook.DeleteOnSuccess {
		t.Error("a post-delete hook should go once it has succeeded, and its input stay as it is")
	}

	order := deletion.Teardown(removals)
	var got []string
	for _, group := range [][]Removal{order.BeforeHooks, order.AfterHooks, order.Home} {
		for _, removal := range group {
			got = append(got, removal.Name)
		}
		got = append(got, "|")
	}
	if got, want := strings.Join(got, " "), "drain drainer unused | side sweeper widgets | shop |"; got != want {
		t.Errorf("teardown is %s, want %s", got, want)
	}
}
