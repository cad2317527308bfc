package kube

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

func TestRefPath(t *testing.T) {
	for want, ref := range map[string]Ref{
		"/api/v1/namespaces/shop/pods/web":          Pods.At("shop", "web"),
		"/api/v1/pods":                              Pods.In(""),
		"/api/v1/nodes/one":                         Nodes.At("shop", "one"),
		"/apis/apps/v1/namespaces/shop/deployments": Deployments.In("shop"),
	} {
		if got := ref.path(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestStreamTellsHowItEnded(t *testing.T) {
	const event = `{"type":"ADDED","object":{"metadata":{"name":"web"}}}`
	for end, is := range map[string]func(error) bool{
		"":         func(err error) bool { return errors.Is(err, io.EOF) },
		event[:20]: func(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) },
		`{"type":"ERROR","object":{"metadata":{},"code":410}}`: expired,
	} {
		next := jsonStream(strings.NewReader(event + end))
		if _, object, err := next(); err != nil || object.Name != "web" {
			t.Fatalf("got %v, %v", object, err)
		}
		if _, _, err := next(); !is(err) {
			t.Errorf("%q ended with %v", end, err)
		}
	}
}

func TestOnlyAnExpiredTTLCanHideACreation(t *testing.T) {
	for body, want := range map[string]bool{
		`{"spec":{}}`:                               false,
		`{"spec":{"ttlSecondsAfterFinished":0}}`:    true,
		`{"spec":{"ttlSecondsAfterFinished":30}}`:   true,
		`{"spec":{"ttlSecondsAfterFinished":3600}}`: false,
	} {
		if got := (creation{write: request{body: []byte(body)}, began: time.Now().Add(-time.Minute)}).mayBeGone(); got != want {
			t.Errorf("%s: mayBeGone() = %t", body, got)
		}
	}
}
