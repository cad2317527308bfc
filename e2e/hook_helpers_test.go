package e2e

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// asHook makes an object a hook of some events, with any delete policies.
func asHook(o Object, events string, weight int, policies ...string) Object {
	o = o.Annotate("helm.sh/hook", events).Annotate("helm.sh/hook-weight", strconv.Itoa(weight))
	if len(policies) > 0 {
		o = o.Annotate("helm.sh/hook-delete-policy", strings.Join(policies, ","))
	}
	return o
}

// hookPipe prepares a command that reads documents from stdin.
func hookPipe(e *Env, command string, documents ...Document) *Command {
	return e.Command(append(strings.Fields(command), "-f", "-")...).Stdin(Manifest(documents...))
}

// hookRun runs a command, such as "deploy --no-hooks", on the release "app".
func hookRun(e *Env, command string, documents ...Document) *Result {
	e.T.Helper()
	return hookPipe(e, command+" --name app", documents...).Run()
}

// wantHookApplies checks the names of the objects applied since the last check, in order.
func wantHookApplies(t *testing.T, p *proxy.Proxy, want ...string) {
	t.Helper()
	var got []string
	for _, write := range p.Writes() {
		if !write.IsDryRun() && strings.Contains(write.Header.Get("Content-Type"), "apply") {
			got = append(got, path.Base(write.Path))
		}
	}
	p.Forget()
	if !slices.Equal(got, want) {
		t.Errorf("applied %q, want %q", got, want)
	}
}

// hookMarkers returns, for each event, a ConfigMap hook named after it.
func hookMarkers(also ...Document) []Document {
	for _, event := range []string{
		"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback", "test",
	} {
		also = append(also, asHook(ConfigMap(event), event, 0))
	}
	return also
}

func wantHookReleaseGone(e *Env) {
	e.T.Helper()
	e.Run("delete", "--name", "app").Exits(1).Says("there is no release")
}
