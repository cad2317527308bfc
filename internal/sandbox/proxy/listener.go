package proxy

import (
	"net"
	"sync"
)

// listener remembers its connections so that they can be cut.
type listener struct {
	net.Listener

	mu    sync.Mutex
	dark  bool
	conns []net.Conn
}

func newListener(inner net.Listener) *listener { return &listener{Listener: inner} }

// Accept drops connections while dark. Closing the port instead would let another process take it.
func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.admit(conn) {
			return conn, err
		}
		conn.Close()
	}
}

func (l *listener) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.dark {
		l.conns = append(l.conns, conn)
	}
	return !l.dark
}

func (l *listener) setDark(dark bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dark = dark
}

func (l *listener) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
	l.conns = nil
}
