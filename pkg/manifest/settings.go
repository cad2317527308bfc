package manifest

import (
	"slices"
	"time"
)

// Keys that rollwatch itself writes. An exported object carries them, so they
// are dropped from the input instead of being refused as unknown.
const (
	ReleaseLabel          = "rollwatch.io/release"
	ReleaseNamespaceLabel = "rollwatch.io/release-namespace"
	AppliedAnnotation     = "rollwatch.io/applied"
	DigestKeyAnnotation   = "rollwatch.io/digest-key"
	ReplacesAnnotation    = "rollwatch.io/replaces"
	// ConfigDigestAnnotation goes on pod templates, under restart-on-config-change.
	ConfigDigestAnnotation = "rollwatch.io/config-digest"
)

// Settings are an object's annotations, parsed.
type Settings struct {
	Timeout                time.Duration // timeout-override; 0 if unset
	Rollout                Rollout       // required-rollout
	ReplacePods            ReplacePods   // replace-pods; implies Rollout.Mode == RolloutFull
	Method                 Method        // deploy-method-override
	RecreateOnImmutable    bool          // on-immutable: recreate
	RestartOnConfigChange  bool
	SkipEndpointValidation bool
	Keep                   bool        // rollwatch.io/keep or helm.sh/resource-policy: keep
	DependsOn              []Reference // depends-on
	Rules                  *Rules      // ready-when and failed-when
	Instances              Instances   // on a CRD
	Hook                   *Hook
}

// Rollout says how much of a workload must be rolled out.
type Rollout struct {
	Mode    RolloutMode
	Percent int // for RolloutPercent
}

// RolloutMode is the form of a required-rollout value.
type RolloutMode string

// The forms of required-rollout.
const (
	RolloutDefault        RolloutMode = ""
	RolloutFull           RolloutMode = "full"
	RolloutNone           RolloutMode = "none"
	RolloutMaxUnavailable RolloutMode = "maxUnavailable"
	RolloutPercent        RolloutMode = "percent"
	RolloutStarted        RolloutMode = "started"
)

// ReplacePods says how rollwatch deletes an OnDelete workload's outdated pods.
type ReplacePods string

// The values of replace-pods.
const (
	ReplaceNever    ReplacePods = ""
	ReplaceTogether ReplacePods = "together"
	ReplaceOneByOne ReplacePods = "one-by-one"
)

// Method says how an object is written.
type Method string

// The values of deploy-method-override.
const (
	MethodApply        Method = ""
	MethodCreate       Method = "create"
	MethodReplace      Method = "replace"
	MethodReplaceForce Method = "replace-force"
)

// Reference names another object of the same deploy.
type Reference struct{ Kind, Name string }

// Instances is what a CRD's annotations say about its custom resources.
type Instances struct {
	Timeout   time.Duration // instance-timeout
	Rules     *Rules        // instance-rollout-conditions
	MainPhase bool          // predeployed is set to something other than "true"
}

// Hook is an object's helm.sh/hook annotations.
type Hook struct {
	Events []HookEvent
	Weight int
	// The delete policies, with Helm's default filled in.
	DeleteBeforeCreation, DeleteOnSuccess, DeleteOnFailure bool
}

// AtDelete says whether there is a hook, and it runs when its release is deleted.
func (h *Hook) AtDelete() bool {
	return h != nil && (slices.Contains(h.Events, PreDelete) || slices.Contains(h.Events, PostDelete))
}

// HookEvent is a point in a release's life at which hooks run.
type HookEvent string

// The hook events.
const (
	PreInstall   HookEvent = "pre-install"
	PostInstall  HookEvent = "post-install"
	PreUpgrade   HookEvent = "pre-upgrade"
	PostUpgrade  HookEvent = "post-upgrade"
	PreDelete    HookEvent = "pre-delete"
	PostDelete   HookEvent = "post-delete"
	PreRollback  HookEvent = "pre-rollback"
	PostRollback HookEvent = "post-rollback"
	Test         HookEvent = "test"
)
