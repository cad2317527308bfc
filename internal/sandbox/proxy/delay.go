package proxy

import (
	"bytes"
	"net"
	"time"
)

// Delay is a TCP proxy that holds all data back for a fixed time. Data in
// flight overlaps, as on a long wire, so throughput is not limited. TLS passes
// through untouched.
type Delay struct {
	listener *listener
	target   string
	oneWay   time.Duration
}

// StartDelay forwards a loopback port to target (host:port) and adds roundTrip to each exchange.
func StartDelay(target string, roundTrip time.Duration) (*Delay, error) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d := &Delay{listener: newListener(inner), target: target, oneWay: roundTrip / 2}
	go func() {
		for {
			client, err := d.listener.Accept()
			if err != nil {
				return
			}
			go d.relay(client)
		}
	}()
	return d, nil
}

// Addr is the host:port to connect to.
func (d *Delay) Addr() string { return d.listener.Addr().String() }

// Close stops the proxy and breaks its connections.
func (d *Delay) Close() {
	d.listener.Close()
	d.listener.cut()
}

func (d *Delay) relay(client net.Conn) {
	server, err := net.Dial("tcp", d.target)
	if err != nil {
		client.Close()
		return
	}
	go d.copyLate(server, client)
	d.copyLate(client, server)
}

func (d *Delay) copyLate(to, from net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	// Far more than loopback delivers within any realistic delay.
	inFlight := make(chan chunk, 8192)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 256<<10)
		for {
			n, err := from.Read(buffer)
			if n > 0 {
				inFlight <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(d.oneWay)}
			}
			if err != nil {
				return
			}
		}
	}()
	for c := range inFlight {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.data); err != nil {
			from.Close()
		}
	}
	to.Close()
}
