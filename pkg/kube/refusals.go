package kube

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Transient says whether the same request may get a different answer because
// the fault is in the server or on the way to it.
func Transient(err error) bool {
	status, answered := Status(err)
	if !answered {
		return true
	}
	switch status.Code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return !Denied(err)
	case http.StatusForbidden:
		return strings.Contains(status.Message, "not yet ready to handle request")
	case http.StatusInternalServerError:
		// The server also answers 500 to objects that it can never accept.
		return !Denied(err) && !WebhookUnreachable(err) && !Says(err,
			"typed patch object", "typed live object", "failed to convert", "failed to merge", "failed to prune",
			"request is too large", "larger than max", "Too long", "failed to allocate", "returned invalid")
	}
	return status.Code >= http.StatusBadGateway && !Denied(err)
}

// WebhookUnreachable says whether a request failed because a webhook did not answer.
func WebhookUnreachable(err error) bool {
	return !Denied(err) && Says(err, "failed calling webhook", "conversion webhook for")
}

// Status returns the server's answer inside an error, if there is one.
func Status(err error) (metav1.Status, bool) {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return metav1.Status{}, false
	}
	return refusal.Status(), true
}

// Says reports whether the server's answer inside an error has any of these phrases.
func Says(err error, phrases ...string) bool {
	status, _ := Status(err)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(status.Message, phrase) })
}

// denial is how an admission webhook's or policy's own words are introduced.
var denial = regexp.MustCompile(`admission webhook "[^"]*" denied the request|ValidatingAdmissionPolicy '[^']*' (with binding '[^']*' )?denied request`)

// Denied says whether an admission webhook or policy refused the request.
func Denied(err error) bool {
	status, _ := Status(err)
	return denial.MatchString(status.Message)
}
