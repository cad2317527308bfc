// Package proxy stands between a client and the sandbox's API server: Proxy
// records requests and injects faults, and Delay adds a network's latency.
package proxy

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

// Proxy is a loopback HTTP/2 server that forwards requests with their own credentials.
type Proxy struct {
	// URL and CA take the place of the API server's in a kubeconfig.
	URL string
	CA  []byte

	server    *httptest.Server
	listener  *listener
	transport *http.Transport
	forward   http.Handler
	closed    chan struct{}

	mu       sync.Mutex
	requests []*Request

	hookMu sync.Mutex
	hook   Hook
}

// Start puts a proxy in front of the server whose certificate is signed by ca.
func Start(server string, ca []byte) (*Proxy, error) {
	target, err := url.Parse(server)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("proxy: the CA holds no certificate")
	}
	// Broken connections are this proxy's purpose, not news.
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{
		closed:    make(chan struct{}),
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true},
	}
	p.forward = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.listener = newListener(p.server.Listener)
	p.server.Listener, p.server.EnableHTTP2, p.server.Config.ErrorLog = p.listener, true, quiet
	p.server.StartTLS()
	p.URL = p.server.URL
	p.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return p, nil
}

// Close stops the proxy and breaks its connections.
func (p *Proxy) Close() {
	close(p.closed)
	p.GoDark()
	p.server.Close()
	p.transport.CloseIdleConnections()
}

// Intercept has hook decide on every request from now on. nil removes the hook.
func (p *Proxy) Intercept(hook Hook) {
	p.hookMu.Lock()
	defer p.hookMu.Unlock()
	p.hook = hook
}

// CutConnections breaks every open connection. New ones are accepted.
func (p *Proxy) CutConnections() { p.listener.cut() }

// CutEvery calls CutConnections at each interval until the proxy is closed.
func (p *Proxy) CutEvery(interval time.Duration) {
	go func() {
		for {
			select {
			case <-time.After(interval):
				p.CutConnections()
			case <-p.closed:
				return
			}
		}
	}()
}

// GoDark breaks every connection, open or new, until ComeBack.
func (p *Proxy) GoDark() {
	p.listener.setDark(true)
	p.listener.cut()
}

// ComeBack undoes GoDark.
func (p *Proxy) ComeBack() { p.listener.setDark(false) }

// Requests returns what was recorded, in order of arrival.
func (p *Proxy) Requests() Requests {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make(Requests, len(p.requests))
	for i, request := range p.requests {
		requests[i] = *request
	}
	return requests
}

// Writes returns the recorded requests that asked for a change.
func (p *Proxy) Writes() Requests { return p.Requests().Where(Request.IsWrite) }

// Forget empties the record.
func (p *Proxy) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := &Request{Time: time.Now(), Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: body}
	p.mu.Lock()
	p.requests = append(p.requests, request)
	p.mu.Unlock()

	w = &statusWriter{w, func(status int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		request.Status = status
	}}
	if fault := p.decide(*request); fault != nil {
		fault(w, r, p.forward)
	} else {
		p.forward.ServeHTTP(w, r)
	}
}

func (p *Proxy) decide(request Request) Fault {
	p.hookMu.Lock()
	defer p.hookMu.Unlock()
	if p.hook == nil {
		return nil
	}
	return p.hook(request)
}

type statusWriter struct {
	http.ResponseWriter
	record func(status int)
}

func (w *statusWriter) WriteHeader(status int) {
	w.record(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
