package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/rollwatch/rollwatch/pkg/report"
)

func serverSays(code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message}}
}

func TestFaultsAreClassified(t *testing.T) {
	for _, c := range []struct {
		err                  error
		transient, committed bool
	}{
		{io.ErrUnexpectedEOF, true, true},
		{errSilent, true, true},
		{&net.OpError{Op: "dial", Err: errors.New("connection refused")}, true, false},
		{serverSays(401, "Unauthorized"), true, false},
		{serverSays(429, "too many requests"), true, false},
		{serverSays(403, "not yet ready to handle request"), true, false},
		{serverSays(403, `User "ci" cannot list resource "pods"`), false, false},
		{serverSays(409, "the object has been modified"), false, false},
		{serverSays(422, "invalid"), false, false},
		{serverSays(500, "etcdserver: leader changed"), true, true},
		{serverSays(500, "failed to create typed patch object"), false, true},
		{serverSays(500, `failed calling webhook "a.example.test"`), false, true},
		{serverSays(503, `admission webhook "a.example.test" denied the request`), false, true},
		{serverSays(504, "request did not complete"), true, true},
		{serverSays(522, "a load balancer's own code"), true, true},
	} {
		if got := Transient(c.err); got != c.transient {
			t.Errorf("Transient(%v) = %t", c.err, got)
		}
		if got := mayHaveCommitted(c.err); got != c.committed {
			t.Errorf("mayHaveCommitted(%v) = %t", c.err, got)
		}
	}
}

func TestBackoffIsBounded(t *testing.T) {
	for n := range 100 {
		if pause := Backoff(n); pause < firstPause/2 || pause > lastPause {
			t.Errorf("Backoff(%d) = %s", n, pause)
		}
	}
	if pause := retryPause(1, throttledError{serverSays(429, ""), time.Minute}); pause < time.Minute {
		t.Errorf("Retry-After of a minute gave a pause of %s", pause)
	}
}

func TestOutageQuotesNoSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, `{"status":"Failure","message":"cannot store swordfish"}`)
	}))
	defer server.Close()
	var said []string
	client, err := New(&rest.Config{Host: server.URL}, func(event report.Event) {
		if retried, ok := event.(report.Retried); ok {
			said = append(said, retried.Cause)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	client.OutageLimit = 100 * time.Millisecond

	_, err = client.Apply(t.Context(), Secrets.At("shop", "key"), nil, WriteOptions{})
	if _, refused := Status(err); refused || !errors.Is(err, ErrOutOfSight) {
		t.Fatalf("got %v, want an outage that cannot pass for a refusal", err)
	}
	if text := strings.Join(append(said, err.Error(), client.OutOfSight().Error()), "\n"); strings.Contains(text, "swordfish") {
		t.Errorf("the value is quoted:\n%s", text)
	}
}

func TestWindowFollowsThrottling(t *testing.T) {
	w := newWindow()
	// burst fills the window, gives every request one result, and returns how many there were.
	burst := func(result error) int {
		var leaves []func(error)
		for w.room.TryAcquire(w.weight) {
			w.room.Release(w.weight)
			leave, err := w.enter(context.Background())
			if err != nil {
				t.Fatal(err)
			}
			leaves = append(leaves, leave)
		}
		for _, leave := range leaves {
			leave(result)
		}
		return len(leaves)
	}
	for _, want := range []int{64, 32, 16, 8, 4, 4} {
		if got := burst(serverSays(429, "")); got != want {
			t.Fatalf("%d requests at once, want %d", got, want)
		}
	}
	for range 8 + 4 + 2 + 1 {
		burst(nil)
	}
	if got := burst(nil); got != Concurrency {
		t.Errorf("recovered to %d requests at once, want %d", got, Concurrency)
	}
}
