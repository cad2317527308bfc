package manifest

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// ParseSelector reads comma-separated key=value pairs, the only form that krane's --selector has.
func ParseSelector(text string) (map[string]string, error) {
	selector := map[string]string{}
	for _, pair := range splitList(text) {
		key, value, found := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !found || key == "" || strings.HasSuffix(key, "!") || strings.HasPrefix(value, "=") {
			return nil, fmt.Errorf("%q is not key=value; !=, == and sets are not supported", pair)
		}
		if reasons := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(reasons) > 0 {
			return nil, fmt.Errorf("%q is not a valid label: %s", pair, reasons[0])
		}
		if earlier, repeated := selector[key]; repeated && earlier != value {
			return nil, fmt.Errorf("label %q is given two values", key)
		}
		selector[key] = value
	}
	return selector, nil
}

// splitList splits at commas and line breaks, and leaves out blank items.
func splitList(text string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
