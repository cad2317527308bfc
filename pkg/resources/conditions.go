package resources

import "strings"

// condition is the shape that the conditions of every kind share.
type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type conditions []condition

// conditioned reads the common part of any built-in kind's status.
type conditioned struct {
	Status struct {
		ObservedGeneration int64      `json:"observedGeneration"`
		Conditions         conditions `json:"conditions"`
	} `json:"status"`
}

// get returns the zero condition if there is none of that type.
func (all conditions) get(kind string) condition {
	for _, c := range all {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

func (c condition) isTrue() bool  { return strings.EqualFold(c.Status, "True") }
func (c condition) isFalse() bool { return strings.EqualFold(c.Status, "False") }

func (c condition) String() string {
	text := "condition " + c.Type + " is " + c.Status
	if c.Reason != "" {
		text += " (" + c.Reason + ")"
	}
	return detailed(text, c.Message)
}
