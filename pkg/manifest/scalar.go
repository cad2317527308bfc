package manifest

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// scalars reads scalars as kubectl does, by handing all that might not be
// strings to kubectl's YAML 1.1 library. Few of them are distinct, so they are cached.
type scalars struct {
	cache sync.Map
}

func (s *scalars) read(node *yaml.Node) (any, error) {
	text := node.Value
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		if hasCustomTag(node) {
			return text, nil
		}
		text = node.Tag + " " + strconv.Quote(text)
	case node.Style != 0, node.Tag == "!!merge", node.Tag == "!!timestamp":
		return text, nil
	case node.Tag == "!!str" && !mayBeOldBoolean(text):
		return text, nil
	}
	if value, found := s.cache.Load(text); found {
		return value, nil
	}
	var value any
	if yamlv2.Unmarshal([]byte(text), &value) != nil {
		return nil, errors.New("this value does not fit its YAML tag")
	}
	value, err := jsonScalar(value)
	if err == nil {
		s.cache.Store(text, value)
	}
	return value, err
}

func hasCustomTag(node *yaml.Node) bool {
	return node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!")
}

// mayBeOldBoolean covers y, n, yes, no, on and off, which only YAML 1.1 reads as booleans.
func mayBeOldBoolean(text string) bool {
	return len(text) <= 3 && strings.Trim(text, "yesnofYESNOF") == ""
}

// jsonScalar returns what a value would be after a round trip through JSON.
func jsonScalar(value any) (any, error) {
	switch value := value.(type) {
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, errors.New("this value is not a finite number; quote it if it is text")
		}
		if whole, err := strconv.ParseInt(strconv.FormatFloat(value, 'f', -1, 64), 10, 64); err == nil {
			return whole, nil
		}
	case string:
		// Only !!binary can hold invalid UTF-8; JSON replaces each such byte.
		return string([]rune(value)), nil
	}
	return value, nil
}

// keyText spells a mapping key as kubectl does: `on` is "true", and `0x10` is "16".
func keyText(key any) (string, bool) {
	switch key := key.(type) {
	case string:
		return key, true
	case bool:
		return strconv.FormatBool(key), true
	case int64:
		return strconv.FormatInt(key, 10), true
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), true
	}
	return "", false
}

// typeName describes a value without showing it.
func typeName(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	}
	return "null"
}
