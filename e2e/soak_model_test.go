package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// soakChange is what one deploy asks for.
type soakChange struct {
	version                string
	extras                 []Object
	brokenApp, brokenHook  bool
	fleetingHook, rollback bool
}

func soakExtras() []Object {
	return []Object{
		ConfigMap("one"), ConfigMap("two"), Secret("key", "password", "swordfish"), Service("web"), ServiceAccount("robot"), Claim("data"),
	}
}

func newSoakChange(random *rand.Rand, n int) soakChange {
	chance := func(in int) bool { return random.IntN(in) == 0 }
	return soakChange{
		version: fmt.Sprint("v", n), extras: slices.DeleteFunc(soakExtras(), func(Object) bool { return chance(2) }),
		brokenApp: chance(5), brokenHook: chance(10), fleetingHook: chance(2), rollback: chance(3),
	}
}

func (c soakChange) String() string {
	return fmt.Sprintf("%s (broken app %t, broken hook %t, rollback %t)", c.version, c.brokenApp, c.brokenHook, c.rollback)
}

func (c soakChange) verdict() int {
	if c.brokenApp || c.brokenHook {
		return 1
	}
	return 0
}

// objects are what the release holds once the change has succeeded.
func (c soakChange) objects() []Object {
	web := Deployment("web", "sim/ok:"+c.version).Spec("revisionHistoryLimit: 1")
	if c.brokenApp {
		web = web.Image("sim/missing:" + c.version)
	}
	// A name that no later deploy has is what an orphan is made of.
	objects := append([]Object{web, ConfigMap("settings-" + c.version)}, c.extras...)
	for i, object := range objects {
		objects[i] = object.Label("version", c.version)
	}
	return objects
}

func (c soakChange) hook() Object {
	hook := Job("migrate-"+c.version, "sim/ok").Label("run", c.version).
		Annotate("helm.sh/hook", "pre-install,pre-upgrade").Annotate("helm.sh/hook-delete-policy", "hook-succeeded")
	if c.brokenHook {
		hook = hook.Image("sim/exit/code-1")
	}
	if c.fleetingHook {
		hook = hook.Spec("ttlSecondsAfterFinished: 0")
	}
	return hook
}

func (c soakChange) documents() []Document {
	documents := []Document{c.hook()}
	for _, object := range c.objects() {
		documents = append(documents, object)
	}
	return documents
}

// soakModel knows what has to be in a namespace, and what must not be.
type soakModel struct {
	env    *Env
	census *jobCensus
	// known is everything that a deploy has asked for and that may still exist.
	known map[string]Object
	// owed are the objects that no deploy has yet had a right to remove.
	owed map[string]types.UID
}

func soakKey(o Object) string { return o.GetKind() + "/" + o.GetName() }

// soakPermanent says that an object outlasts any prune.
func soakPermanent(o Object) bool { return o.GetName() == "data" || o.GetName() == "bystander" }

func newSoakModel(e *Env) *soakModel {
	bystander := ConfigMap("bystander")
	e.Apply(bystander)
	return &soakModel{
		env: e, census: newJobCensus(e),
		known: map[string]Object{soakKey(bystander): bystander}, owed: map[string]types.UID{soakKey(bystander): e.Get(bystander).GetUID()},
	}
}

func (m *soakModel) check(change soakChange, code int) {
	t, wanted := m.env.T, map[string]Object{}
	for _, object := range change.objects() {
		wanted[soakKey(object)] = object
	}
	maps.Copy(m.known, wanted)
	m.known[soakKey(change.hook())] = change.hook()

	for key, object := range m.known {
		live, exists := m.env.Lookup(object)
		_, isWanted := wanted[key]
		if !isWanted && !soakPermanent(object) && change.verdict() == 0 {
			delete(m.owed, key) // even a deploy that was stopped may have got as far as pruning
		}
		if uid, owed := m.owed[key]; owed && (!exists || live.GetUID() != uid || live.GetDeletionTimestamp() != nil) {
			t.Errorf("lost: %s", key)
		}
		switch {
		case code != 0:
		case isWanted && (!exists || live.GetLabels()["version"] != change.version):
			t.Errorf("false success: %s is not at %s", key, change.version)
		case isWanted:
			m.owed[key] = live.GetUID()
		case !exists:
			delete(m.known, key)
		case !soakPermanent(object) && live.GetDeletionTimestamp() == nil:
			t.Errorf("orphan: %s", key)
		}
	}

	if runs := m.census.runs()[change.version]; runs > 1 || runs == 0 && (code == 0 || code == 1) {
		t.Errorf("the hook ran %d times", runs)
	}
	if code == 0 {
		web := m.env.Get(wanted["Deployment/web"])
		m.env.WantField(web, ".status.observedGeneration", fmt.Sprint(web.GetGeneration()))
		m.env.WantField(web, ".status.updatedReplicas", "1")
		m.env.WantField(web, ".status.unavailableReplicas", "")
	}
	if code == 0 || code == 1 {
		releaseNamed(m.env, "app").wantUnlocked()
	}
}

func (m *soakModel) checkDeleted() {
	for key, object := range m.known {
		if _, owed := m.owed[key]; !soakPermanent(object) {
			m.env.WantAbsent(object)
		} else if owed {
			m.env.WantPresent(object)
		}
	}
}
