package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// waitCondition is a rule in the syntax of `kubectl wait --for=jsonpath`.
type waitCondition struct {
	path     jsonPath
	want     string
	anyValue bool // no value was given, so the field only has to be there
}

// The groups are the path, the equals sign and the value.
var waitRulePattern = regexp.MustCompile(`^(?:jsonpath=)?['"]?(\{(?:"[^"]*"|'[^']*'|[^"'}])*\})['"]?\s*(?:(=)\s*([^=].*))?$`)

func parseWaitRules(text string) ([]condition, error) {
	var conditions []condition
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		parts := waitRulePattern.FindStringSubmatch(line)
		// A second path in the value means that two rules share a line.
		if parts == nil || strings.Contains(parts[3], "{.") {
			return nil, fmt.Errorf("%q is not a rule; write {.status.phase}=Ready or {.status.url}, one on each line", line)
		}
		path, err := parseJSONPath(parts[1])
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, waitCondition{path: path, want: strings.Trim(parts[3], `'"`), anyValue: parts[2] == ""})
	}
	return conditions, nil
}

// matches compares as text, like kubectl.
func (c waitCondition) matches(value any) bool {
	return value != nil && (c.anyValue || strings.TrimSpace(fmt.Sprint(value)) == c.want)
}

// unmet wants every value that the path finds to match.
func (c waitCondition) unmet(fields map[string]any) string {
	values := c.path.find(fields)
	if len(values) == 0 {
		values = []any{nil}
	}
	i := slices.IndexFunc(values, func(value any) bool { return !c.matches(value) })
	switch {
	case i < 0:
		return ""
	case c.anyValue:
		return c.path.text + " is unset"
	}
	return fmt.Sprintf("%s is %s, not %s", c.path.text, show(values[i]), strconv.Quote(c.want))
}

// failure needs only one matching value.
func (c waitCondition) failure(fields map[string]any) string {
	values := c.path.find(fields)
	if i := slices.IndexFunc(values, c.matches); i >= 0 {
		return c.path.text + " is " + show(values[i])
	}
	return ""
}
