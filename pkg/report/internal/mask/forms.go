package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Settings that are often kept in Secrets but are no secret.
var commonValues = []string{
	"true", "false", "null", "none", "enabled", "disabled", "default", "localhost", "http", "https",
	"debug", "info", "warn", "warning", "error", "production", "staging", "development",
}

func trivial(value string) bool {
	return len(value) < shortest || slices.ContainsFunc(commonValues, func(common string) bool {
		return strings.EqualFold(common, value)
	})
}

// forms returns the ways in which a value, or a credential within it, may stand in a message or a log.
func forms(value string) []string {
	all := written(value)
	parts := partsOf(strings.TrimSpace(value))
	slices.Sort(parts)
	for _, part := range slices.Compact(parts) {
		if part != value {
			all = append(all, written(part)...)
		}
	}
	for _, form := range all {
		// A message that quotes another has its spaces collapsed and its last stop dropped.
		if tidied := strings.TrimRight(strings.Join(strings.Fields(form), " "), ".: "); tidied != form && !trivial(tidied) {
			all = append(all, tidied)
		}
	}
	return all
}

func written(value string) []string {
	trimmed := strings.TrimSpace(value)
	if trivial(trimmed) {
		return nil
	}
	all := escaped(trimmed)
	for _, bytes := range [][]byte{[]byte(value), []byte(trimmed)} {
		padded := base64.StdEncoding.EncodeToString(bytes)
		all = append(all, padded, strings.TrimRight(padded, "="), base64.RawURLEncoding.EncodeToString(bytes))
	}
	if strings.Contains(trimmed, "\n") {
		for line := range strings.Lines(trimmed) {
			if line = strings.TrimSpace(line); substantial(line) {
				all = append(all, escaped(line)...)
			}
		}
	}
	return all
}

// substantial leaves out the lines that only give a file its structure.
func substantial(line string) bool {
	return len(line) >= anywhere && !trivial(line) && !strings.HasSuffix(line, ":") && strings.ContainsFunc(line, alphanumeric)
}

func escaped(value string) []string {
	if !strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII || !alphanumeric(r) && r != '-' }) {
		return []string{value}
	}
	inJSON, _ := json.Marshal(value) // a string always encodes
	return []string{
		value,
		unquoted(strconv.Quote(value)),
		unquoted(strconv.QuoteToASCII(value)),
		unquoted(string(inJSON)),
		strings.ReplaceAll(value, "'", "''"),   // YAML, SQL
		strings.ReplaceAll(value, "'", `'\''`), // a shell's trace
		url.QueryEscape(value),
		url.PathEscape(value),
	}
}

func unquoted(s string) string { return s[1 : len(s)-1] }

func alphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
