package kube

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Parts of a server message that are known to hold names but no values.
var valueFree = []*regexp.Regexp{
	regexp.MustCompile(`User "[^"]*" cannot \w+ resource "\w+" in API group "[^"]*"( in the namespace "[^"]*")?`),
	regexp.MustCompile(`admission webhook "[^"]*" does not support dry run`),
	regexp.MustCompile(`failed calling webhook "[^"]*"`),
	regexp.MustCompile(`namespaces "[^"]*" not found`),
	regexp.MustCompile(`unable to create new content in namespace \S+ because it is being terminated`),
	regexp.MustCompile(`exceeded quota: [\w.-]+`),
	regexp.MustCompile(`illegal base64 data`),
	regexp.MustCompile(`request is too large|Request entity too large`),
}

// schemaError matches at the start of a line only, where no quoted value can stand.
var schemaError = regexp.MustCompile(`(?:^failed to create typed patch object \([^)]*\): |\n  )(\.[\w./-]+: (?:expected \w+|field not declared in schema))`)

var fixedReason = regexp.MustCompile("field is immutable( when `immutable` is set)?|may not be more than \\d+ bytes|" +
	"must have at most \\d+ bytes|a valid config key must consist of [^(]*|a lowercase RFC 1123 \\w+ must consist of [^(]*")

// Withhold describes an error about a Secret by its fields and reasons alone.
// The server's own words can quote values, even ones that were never sent.
func Withhold(err error) string {
	status, answered := Status(err)
	if !answered {
		return err.Error()
	}
	if who := denial.FindString(status.Message); who != "" {
		return who + "; its reason is withheld, as it may quote the Secret (kubectl apply --dry-run=server shows it)"
	}
	var parts []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field != "" {
				parts = append(parts, cause.Field+": "+causeReason(cause))
			}
		}
	}
	for _, match := range schemaError.FindAllStringSubmatch(status.Message, -1) {
		parts = append(parts, match[1])
	}
	for _, pattern := range valueFree {
		parts = append(parts, pattern.FindAllString(status.Message, -1)...)
	}
	if len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("the server answered %d %s", status.Code, http.StatusText(int(status.Code))))
	}
	return strings.Join(parts, "; ") + " (the rest is withheld, as it may quote the Secret)"
}

func causeReason(cause metav1.StatusCause) string {
	switch {
	case cause.Field == "metadata.name" || cause.Field == "metadata.labels":
		return cause.Message // these are no part of what is secret
	case strings.HasPrefix(cause.Field, "data[.docker") && cause.Type == metav1.CauseTypeFieldValueInvalid:
		return "not a JSON object"
	}
	if reason := fixedReason.FindString(cause.Message); reason != "" {
		return strings.TrimSpace(reason)
	}
	return strings.ToLower(strings.TrimPrefix(string(cause.Type), "FieldValue"))
}
