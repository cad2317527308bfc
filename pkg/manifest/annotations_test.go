package manifest

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var objectsByKind = map[string]string{
	"Deployment":  deployment,
	"Recreate":    deployment + "spec: {strategy: {type: Recreate}}",
	"StatefulSet": "{apiVersion: apps/v1, kind: StatefulSet}",
	"OnDelete":    "{apiVersion: apps/v1, kind: DaemonSet, spec: {updateStrategy: {type: OnDelete}}}",
	"CRD":         "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}",
	"PDB":         "{apiVersion: policy/v1, kind: PodDisruptionBudget}",
	"Job":         job, "Service": service, "Secret": secret, "Claim": claim, "Widget": widget,
}

// annotated takes key=value pairs separated by semicolons; r/, k/ and h/ are short for the prefixes.
func annotated(kind, pairs string) *unstructured.Unstructured {
	fields, _ := likeKubectl(objectsByKind[kind])
	object := &unstructured.Unstructured{Object: fields}
	written := map[string]string{}
	for pair := range strings.SplitSeq(pairs, ";") {
		key, value, _ := strings.Cut(pair, "=")
		short, name, _ := strings.Cut(key, "/")
		written[map[string]string{"r": ownPrefix, "k": kranePrefix, "h": "helm.sh/"}[short]+name] = value
	}
	object.SetAnnotations(written)
	return object
}

var goodAnnotations = []struct {
	kind, pairs string
	want        Settings
}{
	{"Widget", "k/timeout-override=PT5M;r/timeout-override=300s", Settings{Timeout: 5 * time.Minute}},
	{"Deployment", "k/required-rollout=maxUnavailable", Settings{Rollout: Rollout{Mode: RolloutMaxUnavailable}}},
	{"Deployment", "r/required-rollout=90%", Settings{Rollout: Rollout{Mode: RolloutPercent, Percent: 90}}},
	{"Recreate", "r/required-rollout=none", Settings{Rollout: Rollout{Mode: RolloutNone}}},
	{"OnDelete", "k/required-rollout=full", Settings{Rollout: Rollout{Mode: RolloutFull}}},
	{"Job", "r/required-rollout=started", Settings{Rollout: Rollout{Mode: RolloutStarted}}},
	{"OnDelete", "r/replace-pods=one-by-one", Settings{ReplacePods: ReplaceOneByOne, Rollout: Rollout{Mode: RolloutFull}}},
	{"Job", "k/deploy-method-override=replace-force", Settings{Method: MethodReplaceForce}},
	{"StatefulSet", "r/on-immutable=recreate;r/restart-on-config-change=true", Settings{RecreateOnImmutable: true, RestartOnConfigChange: true}},
	{"Service", "k/skip-endpoint-validation=true", Settings{SkipEndpointValidation: true}},
	{"Claim", "r/keep=true", Settings{Keep: true}},
	{"Claim", "r/keep=false;h/resource-policy= Keep", Settings{Keep: true}},
	{"Job", "r/depends-on=Job/a, Widget/b\nRole/c:d,", Settings{DependsOn: []Reference{{"Job", "a"}, {"Widget", "b"}, {"Role", "c:d"}}}},
	{"CRD", "k/predeployed=no;k/instance-timeout=1h;k/prunable=true", Settings{Instances: Instances{MainPhase: true, Timeout: time.Hour}}},
	{"CRD", "r/predeployed=true", Settings{}},

	{"StatefulSet", "k/required-rollout=maxUnavailable", Settings{}},
	{"Widget", "k/required-rollout=full;k/predeployed=false;k/skip-endpoint-validation=true;k/instance-timeout=1h;k/other=1", Settings{}},
	{"PDB", "k/deploy-method-override=replace-force", Settings{}},
	{"Widget", "r/timeout-override=;h/hook= ;h/hook-weight=x;h/resource-policy=;r/applied=x;r/digest-key=x", Settings{}},

	{"Job", "h/hook=Pre-Install, pre-upgrade,;h/hook-weight= -5", Settings{Hook: &Hook{Events: []HookEvent{PreInstall, PreUpgrade}, Weight: -5, DeleteBeforeCreation: true}}},
	{"Job", "h/hook=test-success,test;h/hook-weight=;h/hook-delete-policy=hook-succeeded, hook-failed", Settings{Hook: &Hook{Events: []HookEvent{Test}, DeleteOnSuccess: true, DeleteOnFailure: true}}},
}

func TestSettings(t *testing.T) {
	for _, c := range goodAnnotations {
		got, messages := ParseSettings(annotated(c.kind, c.pairs))
		if diff := cmp.Diff(c.want, got); diff != "" || messages != nil {
			t.Errorf("%s with %s: %q\n%s", c.kind, c.pairs, messages, diff)
		}
	}
}

var badAnnotations = []struct{ kind, pairs, want string }{
	{"Widget", "r/timeout-overide=5m", `did you mean "timeout-override"?`},
	{"Widget", "r/timeout=5m", `did you mean "timeout-override"?`},
	{"Widget", "r/zzz=", "use one of"},
	{"Widget", "k/timeout-override=300", "write 300s"},
	{"Widget", "k/timeout-override=0s", "above 0"},
	{"Widget", "k/timeout-override=25h", "at most 24h"},
	{"Widget", "k/timeout-override=1m;r/timeout-override=2m", "conflicts with krane.shopify.io/timeout-override"},
	{"StatefulSet", "k/required-rollout=Full", `did you mean "full"?`},
	{"StatefulSet", "r/required-rollout=none", `takes only "full"`},
	{"Deployment", "k/required-rollout=150%", "percentage"},
	{"Deployment", "k/required-rollout=N%", "percentage"},
	{"Deployment", "k/required-rollout=started", "for Jobs"},
	{"Recreate", "k/required-rollout=maxUnavailable", "RollingUpdate"},
	{"Job", "r/required-rollout=50%", "takes only"},
	{"Widget", "r/required-rollout=full", "applies only"},
	{"StatefulSet", "r/replace-pods=together", "OnDelete"},
	{"Job", "k/deploy-method-override=patch", "use one of"},
	{"Claim", "k/deploy-method-override=replace-force", "never recreated"},
	{"CRD", "r/on-immutable=recreate", "never recreated"},
	{"Job", "r/restart-on-config-change=true", "applies only"},
	{"Service", "k/skip-endpoint-validation=True", `did you mean "true"?`},
	{"Job", "r/depends-on=db", "Kind/name"},
	{"Job", "r/depends-on=Job/a Job/b", "commas"},
	{"Secret", "r/ready-when={.data.a}=b", "takes no rules"},
	{"CRD", "k/instance-timeout=soon", "not a duration"},
	{"CRD", "r/predeployed=no", "unknown value"},
	{"CRD", "r/prunable=false", "no effect"},
	{"Job", "h/hook=preinstall", `did you mean "pre-install"?`},
	{"CRD", "h/hook=crd-install", "Helm 2"},
	{"Job", "h/hook=test;h/hook-weight=1.5", "whole number"},
	{"Job", "h/hook=test;h/hook-delete-policy=hook_succeeded", `did you mean "hook-succeeded"?`},
}

func TestBadSettings(t *testing.T) {
	for _, c := range badAnnotations {
		settings, messages := ParseSettings(annotated(c.kind, c.pairs+";r/keep=true"))
		if len(messages) != 1 || !strings.Contains(messages[0], c.want) || !settings.Keep {
			t.Errorf("%s with %s: got %q, want %q and the other settings kept", c.kind, c.pairs, messages, c.want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	for _, c := range goodAnnotations {
		f.Add(c.kind, c.pairs)
	}
	for _, c := range badAnnotations {
		f.Add(c.kind, c.pairs)
	}
	f.Fuzz(func(t *testing.T, kind, pairs string) {
		s, _ := ParseSettings(annotated(kind, pairs))
		if s.Timeout < 0 || s.Timeout > maxTimeout || s.Rollout.Percent < 0 || s.Rollout.Percent > 100 ||
			s.ReplacePods != ReplaceNever && s.Rollout.Mode != RolloutFull {
			t.Errorf("impossible settings: %+v", s)
		}
	})
}

var durations = map[string]time.Duration{
	"5m": 5 * time.Minute, "5M": 5 * time.Minute, " 1h30m ": 90 * time.Minute, "1.5h": 90 * time.Minute, "1,5h": 90 * time.Minute,
	"PT0.25H": 15 * time.Minute, "p1d": 24 * time.Hour, "P1DT1S": 24*time.Hour + time.Second, "P1W": 168 * time.Hour,
	"P1M": 2629746 * time.Second, "0s": 0, "0.1s": 100 * time.Millisecond, "500ms": 500 * time.Millisecond,
}

func TestParseDuration(t *testing.T) {
	for text, want := range durations {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q is %v (%v), want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"300": "write 300s", "0": "write 0s", "1d": "P1D", "-5m": "negative", "P999Y": "too long",
		"": "not a duration", "P": "not a duration", "PT": "not a duration", "P1DT": "not a duration", "5 m": "not a duration",
	} {
		_, err := ParseDuration(text)
		checkContains(t, text, message(err), want)
	}
}

func FuzzParseDuration(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		duration, err := ParseDuration(text)
		if again, _ := ParseDuration(duration.String()); err == nil && (duration < 0 || again != duration) {
			t.Errorf("%q is %v, which is read as %v", text, duration, again)
		}
	})
}

func TestParseSelector(t *testing.T) {
	got, err := ParseSelector("a=b, example.com/c=,a=b")
	if diff := cmp.Diff(map[string]string{"a": "b", "example.com/c": ""}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for _, text := range []string{"a", "=b", "a!=b", "a==b", "a in (b,c)", "a=b c", "a=b,a=c"} {
		if _, err := ParseSelector(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
