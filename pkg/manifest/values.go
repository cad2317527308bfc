package manifest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
)

const maxTimeout = 24 * time.Hour

func parseTimeout(s *Settings, value string, _ target) (err error) {
	s.Timeout, err = ParseDuration(value)
	if err == nil && (s.Timeout == 0 || s.Timeout > maxTimeout) {
		return fmt.Errorf("%q must be above 0 and at most 24h", value)
	}
	return err
}

func parseRollout(s *Settings, value string, on target) (err error) {
	if digits, isPercent := strings.CutSuffix(value, "%"); isPercent {
		percent, err := strconv.Atoi(digits)
		if err != nil || percent < 0 || percent > 100 {
			return fmt.Errorf("%q is not a whole percentage from 0%% to 100%%", value)
		}
		s.Rollout = Rollout{Mode: RolloutPercent, Percent: percent}
	} else if s.Rollout.Mode, err = oneOf(value, RolloutFull, RolloutNone, RolloutMaxUnavailable, RolloutStarted, "N%"); err != nil {
		return err
	}
	mode := s.Rollout.Mode
	switch on.kind {
	case builtin.Deployment:
		if mode == RolloutStarted {
			return errors.New(`"started" is for Jobs; a Deployment takes full, none, maxUnavailable or N%`)
		}
		if mode == RolloutMaxUnavailable && tree.At(on.fields, "spec", "strategy", "type") == "Recreate" {
			return errors.New(`"maxUnavailable" needs the RollingUpdate strategy`)
		}
	case builtin.StatefulSet, builtin.DaemonSet:
		if mode != RolloutFull {
			return on.misplaced("a " + on.kind.Kind + ` takes only "full"`)
		}
	case builtin.Job:
		if mode != RolloutFull && mode != RolloutStarted {
			return on.misplaced(`a Job takes only "started" or "full"`)
		}
	default:
		return on.misplaced("it applies only to Deployments, StatefulSets, DaemonSets and Jobs")
	}
	return nil
}

func parseReplacePods(s *Settings, value string, on target) (err error) {
	if s.ReplacePods, err = oneOf(value, ReplaceTogether, ReplaceOneByOne); err != nil {
		return err
	}
	if !on.is(builtin.StatefulSet, builtin.DaemonSet) || tree.At(on.fields, "spec", "updateStrategy", "type") != "OnDelete" {
		return errors.New("it applies only to StatefulSets and DaemonSets whose spec.updateStrategy.type is OnDelete")
	}
	s.Rollout = Rollout{Mode: RolloutFull}
	return nil
}

func parseMethod(s *Settings, value string, on target) (err error) {
	if s.Method, err = oneOf(value, MethodCreate, MethodReplace, MethodReplaceForce); err != nil {
		return err
	}
	if on.viaKrane && on.is(builtin.DisruptionBudget) {
		return errIgnored
	}
	if s.Method == MethodReplaceForce {
		return on.checkRecreatable()
	}
	return nil
}

func parseOnImmutable(s *Settings, value string, on target) error {
	if _, err := oneOf(value, "recreate"); err != nil {
		return err
	}
	s.RecreateOnImmutable = true
	return on.checkRecreatable()
}

func (t target) checkRecreatable() error {
	if builtin.HoldsData(t.kind) {
		return fmt.Errorf("a %s is never recreated, since its data would be lost", t.kind.Kind)
	}
	return nil
}

func parseRestartOnConfigChange(s *Settings, value string, on target) (err error) {
	s.RestartOnConfigChange, err = parseBool(value)
	if s.RestartOnConfigChange && !on.is(builtin.Deployment, builtin.StatefulSet, builtin.DaemonSet) {
		return errors.New("it applies only to Deployments, StatefulSets and DaemonSets")
	}
	return err
}

func parseSkipEndpointValidation(s *Settings, value string, on target) (err error) {
	if !on.is(builtin.Service) {
		return on.misplaced("it applies only to Services")
	}
	s.SkipEndpointValidation, err = parseBool(value)
	return err
}

func parseKeep(s *Settings, value string, _ target) (err error) {
	s.Keep, err = parseBool(value)
	return err
}

func parseDependsOn(s *Settings, value string, _ target) error {
	for _, item := range splitList(value) {
		kind, name, _ := strings.Cut(item, "/")
		if !kindPattern.MatchString(kind) || name == "" || strings.ContainsAny(name, "/ \t") {
			return fmt.Errorf("%q is not Kind/name; separate several with commas", item)
		}
		s.DependsOn = append(s.DependsOn, Reference{Kind: kind, Name: name})
	}
	return nil
}

func parseReadyWhen(s *Settings, value string, on target) error {
	conditions, err := on.parseWaitRules(value)
	s.Rules = &Rules{success: conditions}
	return err
}

func parseFailedWhen(s *Settings, value string, on target) error {
	conditions, err := on.parseWaitRules(value)
	rules := Rules{failure: conditions}
	if s.Rules != nil {
		rules.success = s.Rules.success
	}
	s.Rules = &rules
	return err
}

func (t target) parseWaitRules(value string) ([]condition, error) {
	if t.is(builtin.Secret) {
		return nil, errors.New("a Secret takes no rules, since reports show the values that rules read")
	}
	return parseWaitRules(value)
}

const onlyOnCRDs = "it applies only to CustomResourceDefinitions"

func parsePredeployed(s *Settings, value string, on target) error {
	if !on.is(builtin.CRD) {
		return on.misplaced(onlyOnCRDs)
	}
	predeployed, err := parseBool(value)
	s.Instances.MainPhase = !predeployed
	if on.viaKrane {
		return nil // krane gives every other value the meaning of "false"
	}
	return err
}

func parseInstanceTimeout(s *Settings, value string, on target) (err error) {
	if !on.is(builtin.CRD) {
		return on.misplaced(onlyOnCRDs)
	}
	s.Instances.Timeout, err = ParseDuration(value)
	if err == nil && s.Instances.Timeout == 0 {
		return fmt.Errorf("%q must be above 0", value)
	}
	return err
}

func parseInstanceConditions(s *Settings, value string, on target) (err error) {
	if !on.is(builtin.CRD) {
		return on.misplaced(onlyOnCRDs)
	}
	s.Instances.Rules, err = parseKraneRules(value)
	return err
}

func parsePrunable(_ *Settings, _ string, on target) error {
	return on.misplaced("it has no effect, in krane or here; to spare an object, give it " + ownPrefix + `keep: "true"`)
}
