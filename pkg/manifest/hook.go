package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// HookAnnotation makes an object a hook.
const HookAnnotation = "helm.sh/hook"

const (
	hookWeightAnnotation = "helm.sh/hook-weight"
	hookPolicyAnnotation = "helm.sh/hook-delete-policy"
)

// readHook leaves an object with a bad event a hook, so that it is never taken for an ordinary one.
func (r *settingsReader) readHook() {
	names := splitList(strings.ToLower(r.value(HookAnnotation)))
	if len(names) == 0 {
		return
	}
	hook := &Hook{}
	r.settings.Hook = hook
	for _, name := range names {
		if event, err := parseHookEvent(name); err != nil {
			r.fail(HookAnnotation, err.Error())
		} else if !slices.Contains(hook.Events, event) {
			hook.Events = append(hook.Events, event)
		}
	}
	if text := r.value(hookWeightAnnotation); text != "" {
		if weight, err := strconv.Atoi(text); err != nil {
			r.fail(hookWeightAnnotation, fmt.Sprintf("%q is not a whole number", text))
		} else {
			hook.Weight = weight
		}
	}
	r.readDeletePolicies(hook)
}

func parseHookEvent(name string) (HookEvent, error) {
	switch name {
	case "test-success":
		return Test, nil
	case "crd-install":
		return "", fmt.Errorf("%q ended with Helm 2; remove the annotation, since CRDs are applied first anyway", name)
	}
	return oneOf(name, PreInstall, PostInstall, PreUpgrade, PostUpgrade, PreDelete, PostDelete, PreRollback, PostRollback, Test)
}

func (r *settingsReader) readDeletePolicies(hook *Hook) {
	const beforeCreation, onSuccess, onFailure = "before-hook-creation", "hook-succeeded", "hook-failed"
	policies := splitList(strings.ToLower(r.value(hookPolicyAnnotation)))
	for _, policy := range policies {
		if _, err := oneOf(policy, beforeCreation, onSuccess, onFailure); err != nil {
			r.fail(hookPolicyAnnotation, err.Error())
		}
	}
	hook.DeleteBeforeCreation = len(policies) == 0 || slices.Contains(policies, beforeCreation)
	hook.DeleteOnSuccess = slices.Contains(policies, onSuccess)
	hook.DeleteOnFailure = slices.Contains(policies, onFailure)
}
