package proxy

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Hook picks a request's fault, or nil to forward it. Calls never overlap, so
// a hook may count in plain variables; waiting belongs in the Fault.
type Hook func(Request) Fault

// Fault handles a request in place of the proxy. forward is the way to the API server.
type Fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// First gives the fault to the first n requests that match.
func First(n int, match func(Request) bool, fault Fault) Hook {
	return func(r Request) Fault {
		if n == 0 || !match(r) {
			return nil
		}
		n--
		return fault
	}
}

// Every gives the fault to all requests that match.
func Every(match func(Request) bool, fault Fault) Hook {
	return func(r Request) Fault {
		if match(r) {
			return fault
		}
		return nil
	}
}

// Any matches every request.
func Any(Request) bool { return true }

// Status answers with an error, such as 401, 410 or 503, without forwarding.
func Status(code int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(failure(code, r.Method))
	}
}

// Throttle answers 429 with a Retry-After header.
func Throttle(seconds int) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		Status(http.StatusTooManyRequests)(w, r, forward)
	}
}

func failure(code int, method string) *metav1.Status {
	status := apierrors.NewGenericServerResponse(code, method, schema.GroupResource{}, "", http.StatusText(code), 0, false).Status()
	if code == http.StatusGone {
		status = apierrors.NewResourceExpired("too old resource version").Status()
	}
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return &status
}

// ExpireWatch accepts a watch and ends it with a 410 ERROR event, in the encoding that it asked for.
func ExpireWatch(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	mediaType := runtime.ContentTypeJSON
	if strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
		mediaType = runtime.ContentTypeProtobuf
	}
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	status, err := runtime.Encode(info.Serializer, failure(http.StatusGone, r.Method))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", mediaType+";stream=watch")
	w.WriteHeader(http.StatusOK)
	event := &metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Raw: status}}
	_ = info.StreamSerializer.Encode(event, info.StreamSerializer.NewFrameWriter(w))
}

// SilenceAfter forwards a watch, then passes nothing more and never ends it.
func SilenceAfter(delay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(&silentWriter{w, time.Now().Add(delay)}, r)
		<-r.Context().Done()
	}
}

type silentWriter struct {
	http.ResponseWriter
	from time.Time
}

func (w *silentWriter) Write(data []byte) (int, error) {
	if time.Now().Before(w.from) {
		return w.ResponseWriter.Write(data)
	}
	return len(data), nil
}

func (w *silentWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Drop resets the request's stream without forwarding it.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Hang neither forwards nor answers.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// HoldUntil forwards the request once release is closed.
func HoldUntil(release <-chan struct{}) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		select {
		case <-release:
			forward.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// CommitThen lets a write reach the server, discards the response, and gives
// the client the fault instead: Drop, Hang or a Status.
func CommitThen(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(httptest.NewRecorder(), r)
		fault(w, r, forward)
	}
}
