package manifest

import (
	"strings"
	"sync"
	"testing"
)

const widgetState = `
metadata: {labels: {example.com/a: b}}
status:
  phase: Running
  count: 2
  ok: true
  nothing: null
  conditions:
  - {type: 1}
  - null
  - {type: Synced, status: "True"}
  - {type: Ready, status: "False"}
  - {type: Failed, status: "True", message: disk full}
`

func kraneRule(path, value string) string {
	return `k/instance-rollout-conditions={"success_conditions": [{"path": "` + path + `", "value": ` + value + `}]}`
}

func rulesOf(pairs string) (*Rules, []string) {
	if strings.HasPrefix(pairs, "k/instance") {
		settings, messages := ParseSettings(annotated("CRD", pairs))
		return settings.Instances.Rules, messages
	}
	settings, messages := ParseSettings(annotated("Widget", pairs))
	return settings.Rules, messages
}

var ruleCases = []struct {
	pairs string
	want  RuleResult
}{
	{"r/ready-when={.status.phase}=Running\n\n{.status.count}=2\n{.status.ok}=true\n{.status.phase}", RuleResult{Ready: true}},
	{`r/ready-when=jsonpath='{.status.conditions[?(@.type=="Synced")].status}'="True"`, RuleResult{Ready: true}},
	{`r/ready-when={.metadata.labels.example\.com/a}=b`, RuleResult{Ready: true}},
	{"r/ready-when={.status.ok}\n{.status.phase}=Done", RuleResult{Message: `{.status.phase} is "Running", not "Done"`}},
	{"r/ready-when={.status.nothing}", RuleResult{Message: "{.status.nothing} is unset"}},
	{"r/ready-when={.status.conditions[9].type}=x", RuleResult{Message: `{.status.conditions[9].type} is unset, not "x"`}},
	{"r/ready-when={.status.conditions[*].status}=True", RuleResult{Message: `{.status.conditions[*].status} is "False", not "True"`}},
	{"r/failed-when={.status.phase}=Failed", RuleResult{}},
	{"r/ready-when={.status.ok};r/failed-when={.status.error}\n{.status.conditions[*].status}=False",
		RuleResult{Ready: true, Failed: true, Message: `{.status.conditions[*].status} is "False"`}},

	{"k/instance-rollout-conditions=true", RuleResult{Failed: true, Message: "disk full"}},
	{kraneRule("$.status.count", "2.0"), RuleResult{Ready: true}},
	{kraneRule("$.status.count", `"2"`), RuleResult{Message: `$.status.count is 2, not "2"`}},
	{kraneRule("$.status.absent", "null"), RuleResult{Ready: true}},
	{kraneRule("status.ok", "true"), RuleResult{Ready: true}},
	{kraneRule("$.status.conditions[*].status", `"True"`), RuleResult{Ready: true}},
	{kraneRule("$['metadata'].labels['example.com/a']", `"b"`), RuleResult{Ready: true}},
	{kraneRule("$..phase", `"Running"`), RuleResult{Ready: true}},
	{kraneRule("$.status[?(@.count > 1)].phase", `"Running"`), RuleResult{Ready: true}},
	{kraneRule("$.status.conditions[?(@.message)].type", `"Failed"`), RuleResult{Ready: true}},
	{kraneRule("$.status.conditions[?(@.type == 'a||b' || @.status == 'True' && @['type'] != 'Synced')].type", `"Failed"`), RuleResult{Ready: true}},
	{`k/instance-rollout-conditions={"success_conditions": [{"path": "$.a", "value": 1}], "failure_conditions": [
		{"path": "$.status.ok", "value": true, "custom_error_msg": "mine", "error_msg_path": "$.status.phase"},
		{"path": "$.status.count", "value": 2, "error_msg_path": "$.absent"}]}`, RuleResult{Failed: true, Message: "mine; $.status.count is 2"}},
}

func TestRules(t *testing.T) {
	fields, _ := likeKubectl(widgetState)
	var users sync.WaitGroup
	for _, c := range ruleCases {
		rules, messages := rulesOf(c.pairs)
		if messages != nil || rules.HasSuccessRule() == strings.HasPrefix(c.pairs, "r/failed-when") {
			t.Errorf("%s: success rule %v, messages %q", c.pairs, rules.HasSuccessRule(), messages)
		}
		for range 2 {
			users.Go(func() {
				if got := rules.Evaluate(fields); got != c.want {
					t.Errorf("%s:\n got %+v\nwant %+v", c.pairs, got, c.want)
				}
			})
		}
	}
	users.Wait()
}

var badRules = []string{
	"r/ready-when=Ready", "r/ready-when={.a}==b", "r/ready-when={.a}!=b", "r/ready-when={.a}=", "r/ready-when={}", "r/ready-when={.a[}=b",
	"r/ready-when={.a}=b {.c}=d", "r/ready-when={.a=b}", "r/failed-when={range .a}", "r/failed-when={.a 'x'}",
	"k/instance-rollout-conditions=false", "k/instance-rollout-conditions={", "k/instance-rollout-conditions={}",
	`k/instance-rollout-conditions={"success_conditions": [{"path": "$.a"}]}`,
	kraneRule("$.a[?(@.b = 'c')]", "1"), kraneRule("$.a[?(@.b == c)]", "1"), kraneRule("$.a[?(@.b =~ /c/)]", "1"),
	kraneRule("$.a[?(@.b == $.c)]", "1"), kraneRule("$.a[?(@.b &&)]", "1"), kraneRule("$.a.length()", "1"),
}

func TestBadRules(t *testing.T) {
	for _, pairs := range badRules {
		if rules, messages := rulesOf(pairs); rules != nil || len(messages) != 1 {
			t.Errorf("%s: got %q, want one message and no rules", pairs, messages)
		}
	}
}

func FuzzRules(f *testing.F) {
	for _, c := range ruleCases {
		f.Add(c.pairs)
	}
	for _, pairs := range badRules {
		f.Add(pairs)
	}
	fields, _ := likeKubectl(widgetState)
	f.Fuzz(func(t *testing.T, pairs string) {
		rules, _ := rulesOf(pairs)
		result := rules.Evaluate(fields)
		if waiting := rules.HasSuccessRule() && !result.Ready; (waiting || result.Failed) != (result.Message != "") {
			t.Errorf("the message does not fit the result: %+v", result)
		}
	})
}
