package proxy

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is one request as the client sent it.
type Request struct {
	Time   time.Time
	Method string
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Status is what the client was answered; 0 if nothing, or nothing yet.
	Status int
}

// IsWatch reports whether the request opens a watch.
func (r Request) IsWatch() bool {
	return r.Query.Get("watch") == "true" || r.Query.Get("watch") == "1"
}

// IsDryRun reports whether the request is a write that the server only checks.
func (r Request) IsDryRun() bool {
	if r.Query.Has("dryRun") {
		return true
	}
	// A delete carries its options in the body, where "All" is the only value of dryRun.
	if r.Method != http.MethodDelete || !bytes.Contains(r.Body, []byte(metav1.DryRunAll)) {
		return false
	}
	var options metav1.DeleteOptions
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(r.Body, nil, &options)
	return err == nil && len(options.DryRun) > 0
}

// IsWrite reports whether the request asks for a change. Dry runs and access reviews do not.
func (r Request) IsWrite() bool {
	review := strings.HasPrefix(r.Path, "/apis/authorization.k8s.io/") || strings.HasPrefix(r.Path, "/apis/authentication.k8s.io/")
	return r.Method != http.MethodGet && r.Method != http.MethodHead && !review && !r.IsDryRun()
}

// Resource is the plural name in the path, such as "pods". It is empty for discovery.
func (r Request) Resource() string {
	parts := strings.Split(strings.Trim(r.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		parts = parts[3:]
	default:
		return ""
	}
	if parts[0] == "namespaces" && len(parts) > 2 {
		return parts[2]
	}
	return parts[0]
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s -> %d", r.Method, (&url.URL{Path: r.Path, RawQuery: r.Query.Encode()}).String(), r.Status)
}

// Requests is a list that prints one request to a line.
type Requests []Request

// Where returns the requests that match.
func (rs Requests) Where(match func(Request) bool) Requests {
	var matching Requests
	for _, r := range rs {
		if match(r) {
			matching = append(matching, r)
		}
	}
	return matching
}

func (rs Requests) String() string {
	var text strings.Builder
	for _, r := range rs {
		fmt.Fprintln(&text, r)
	}
	return text.String()
}
