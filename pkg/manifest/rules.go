package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Rules decide a custom resource's verdict. They are safe for concurrent use,
// and nil Rules say nothing.
type Rules struct {
	success, failure []condition
}

// RuleResult is what rules say about one state of an object.
type RuleResult struct {
	Ready   bool   // there is a success rule, and all of them hold
	Failed  bool   // a failure rule holds
	Message string // why it failed, or which success rule does not hold yet
}

// condition is one rule, in either syntax.
type condition interface {
	// unmet says why the condition does not yet make the object ready, or returns "".
	unmet(fields map[string]any) string
	// failure says why the condition fails the object, or returns "".
	failure(fields map[string]any) string
}

// HasSuccessRule says whether the rules can make an object ready, or only fail it.
func (r *Rules) HasSuccessRule() bool { return r != nil && len(r.success) > 0 }

// Evaluate applies the rules to an object's fields.
func (r *Rules) Evaluate(fields map[string]any) RuleResult {
	if r == nil {
		return RuleResult{}
	}
	result := RuleResult{Ready: r.HasSuccessRule()}
	for _, c := range r.success {
		if reason := c.unmet(fields); reason != "" {
			result = RuleResult{Message: reason}
			break
		}
	}
	var failures []string
	for _, c := range r.failure {
		if reason := c.failure(fields); reason != "" {
			failures = append(failures, reason)
		}
	}
	if len(failures) > 0 {
		result.Failed, result.Message = true, strings.Join(failures, "; ")
	}
	return result
}

// show prints a value with its type visible, so that "1" and 1 look different.
func show(value any) string {
	if value == nil {
		return "unset"
	}
	text, _ := json.Marshal(value) // the value came from JSON
	if short := fmt.Sprintf("%.200s", text); len(short) < len(text) {
		return short + "…" // by which the report knows to mask the start of a value
	}
	return string(text)
}
