package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// defaultKraneRules is what the value "true" stands for.
const defaultKraneRules = `{
	"success_conditions": [{"path": "$.status.conditions[?(@.type == 'Ready')].status", "value": "True"}],
	"failure_conditions": [{"path": "$.status.conditions[?(@.type == 'Failed')].status", "value": "True",
		"error_msg_path": "$.status.conditions[?(@.type == 'Failed')].message"}]
}`

// kraneEntry is a condition as instance-rollout-conditions spells it.
type kraneEntry struct {
	Path        string          `json:"path"`
	Value       json.RawMessage `json:"value"`
	MessagePath string          `json:"error_msg_path"`
	Message     string          `json:"custom_error_msg"`
}

// kraneCondition compares a path's first match with a value of the same JSON type.
type kraneCondition struct {
	path        jsonPath
	want        any
	message     string
	messagePath *jsonPath
}

func parseKraneRules(text string) (*Rules, error) {
	if strings.EqualFold(text, "true") {
		text = defaultKraneRules
	}
	var written struct {
		Success []kraneEntry `json:"success_conditions"`
		Failure []kraneEntry `json:"failure_conditions"`
	}
	if err := json.Unmarshal([]byte(text), &written); err != nil {
		reason := err.Error()
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			reason = strings.TrimSpace(wrong.Field + " has the wrong type, " + wrong.Value)
		}
		return nil, fmt.Errorf(`it must be "true", or a JSON object with a list of success_conditions (%s)`, reason)
	}
	if len(written.Success) == 0 {
		return nil, errors.New("success_conditions needs at least one entry")
	}
	success, err := parseKraneEntries("success_conditions", written.Success)
	if err != nil {
		return nil, err
	}
	failure, err := parseKraneEntries("failure_conditions", written.Failure)
	if err != nil {
		return nil, err
	}
	return &Rules{success: success, failure: failure}, nil
}

func parseKraneEntries(list string, entries []kraneEntry) ([]condition, error) {
	var conditions []condition
	for i, entry := range entries {
		c, err := entry.parse()
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", list, i, err)
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

func (e kraneEntry) parse() (c kraneCondition, err error) {
	if e.Path == "" || e.Value == nil {
		return c, errors.New("it needs both path and value")
	}
	if err := json.Unmarshal(e.Value, &c.want); err != nil {
		return c, err
	}
	c.message = strings.TrimSpace(e.Message)
	if e.MessagePath != "" {
		path, err := parseJSONPath(e.MessagePath)
		if err != nil {
			return c, err
		}
		c.messagePath = &path
	}
	c.path, err = parseJSONPath(e.Path)
	return c, err
}

func (c kraneCondition) unmet(fields map[string]any) string {
	if value := c.path.first(fields); !sameJSON(value, c.want) {
		return fmt.Sprintf("%s is %s, not %s", c.path.text, show(value), show(c.want))
	}
	return ""
}

func (c kraneCondition) failure(fields map[string]any) string {
	if !sameJSON(c.path.first(fields), c.want) {
		return ""
	}
	if c.message != "" {
		return c.message
	}
	if c.messagePath != nil {
		if message := c.messagePath.first(fields); message != nil && message != "" {
			return fmt.Sprint(message)
		}
	}
	return c.path.text + " is " + show(c.want)
}

// sameJSON tells 1 from "1", but not from 1.0.
func sameJSON(a, b any) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && string(textA) == string(textB)
}
