package resources

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

// severity orders causes by how much they explain.
type severity int

const (
	harmless severity = iota // nothing is wrong
	slow                     // the ordinary way up
	delayed                  // something is wrong, but waiting is the only cure
	mayHeal
	crashing
	hopeless
)

// cause is why a pod is not available, or was not created.
type cause struct {
	severity severity
	what     string // a clause that is the same for every pod with this cause
	detail   string // the cluster's own words
	hint     string
	culprit  *Culprit
	// reported is when the cluster last tried and failed; zero if that was before the first look.
	reported time.Time
	repeated bool     // it has tried at least twice
	onNewPod bool     // the pod came with this run
	missing  *missing // the object whose absence is the cause
	past     past     // of a crashing container
	down     bool     // a crashing container is between runs
}

func (c cause) String() string { return detailed(c.what, c.detail) }

// missing is an object, or a key in it, that a pod cannot do without.
type missing struct {
	ref kube.Ref
	key string
}

var (
	absentObject  = regexp.MustCompile(`(?i)\b(secret|configmap|serviceaccount)s? "([^"]+)" not found`)
	absentKey     = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)`)
	configuration = map[string]kube.Resource{"secret": kube.Secrets, "configmap": kube.ConfigMaps, "serviceaccount": kube.ServiceAccounts}
)

// missingIn finds the object that a kubelet's or a controller's message complains of.
func missingIn(message, namespace string) *missing {
	if m := absentObject.FindStringSubmatch(message); m != nil {
		return &missing{ref: configuration[strings.ToLower(m[1])].At(namespace, m[2])}
	}
	if m := absentKey.FindStringSubmatch(message); m != nil {
		return &missing{ref: configuration[strings.ToLower(m[2])].At(namespace, m[3]), key: m[1]}
	}
	return nil
}

// cause words the absence. who is a clause that ends where the object's name goes.
func (m *missing) cause(who string) cause {
	name := fmt.Sprintf("%s %q", m.ref.Resource.Kind, m.ref.Name)
	found := cause{severity: mayHeal, missing: m}
	if m.key == "" {
		found.what = fmt.Sprintf("%s %s, which does not exist", who, name)
		found.hint = fmt.Sprintf("Create %s in namespace %s, or correct the name.", name, m.ref.Namespace)
	} else {
		found.what = fmt.Sprintf("%s key %q of %s, which does not exist", who, m.key, name)
		found.hint = fmt.Sprintf("Add the key to %s, or correct its name.", name)
	}
	return found
}

// late is the cause once the object has arrived.
func (m *missing) late() cause {
	return cause{severity: slow, what: fmt.Sprintf("a pod has yet to start, now that it can have %s %q", m.ref.Resource.Kind, m.ref.Name)}
}

// arrived says whether the object has been found since a complaint of its
// absence, and keeps looking until it has. Nothing takes a complaint back: an
// event outlasts its cause, and a pod's status stays the same through a pull.
func (c *check) arrived(m *missing, complained time.Time) bool {
	const lookEvery = 2 * time.Second
	question := Lookup{Ref: m.ref}
	answer := c.Answers[question]
	if m.suppliedBy(answer.Object) && !answer.Asked.Before(complained) {
		return true
	}
	if next := Latest(answer.Asked, c.since("absent")).Add(lookEvery); !answer.Unreadable && c.reached(next) {
		c.lookUp(question, next)
	}
	return false
}

// suppliedBy says whether an object is what was missing.
func (m *missing) suppliedBy(object *kube.Object) bool {
	if object == nil || m.key == "" {
		return object != nil
	}
	fields := object.Fields()
	return tree.At(fields, "data", m.key) != nil || tree.At(fields, "binaryData", m.key) != nil
}
