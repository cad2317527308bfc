package report

import (
	"errors"
	"strings"
	"time"

	"github.com/DataDog/datadog-go/v5/statsd"
)

// statsdPatience is all that a slow resolver or a full socket can add to a run.
const statsdPatience = 250 * time.Millisecond

// statsdTarget is where metrics go: an agent, or stderr.
type statsdTarget struct {
	out    *console
	dialed chan dialedClient
	echoed *echoedPackets // instead of an agent
}

type dialedClient struct {
	client *statsd.Client
	err    error
}

type echoedPackets struct{ strings.Builder }

func (*echoedPackets) Close() error { return nil }

// newStatsdTarget returns nil when metrics are off. It resolves the address while the run goes on.
func newStatsdTarget(out *console, getenv func(string) string) *statsdTarget {
	address, echo := getenv("STATSD_ADDR"), getenv("STATSD_ENV") == "development"
	if address == "" && !echo {
		return nil
	}
	options := []statsd.Option{
		statsd.WithNamespace("Krane."), statsd.WithWorkersCount(1),
		statsd.WithoutTelemetry(), statsd.WithoutOriginDetection(), statsd.WithoutClientSideAggregation(),
	}
	t := &statsdTarget{out: out, dialed: make(chan dialedClient, 1)}
	if echo {
		t.echoed = &echoedPackets{}
	}
	go func() {
		var d dialedClient
		if echo {
			d.client, d.err = statsd.NewWithWriter(t.echoed, options...)
		} else {
			d.client, d.err = statsd.New(address, options...)
		}
		t.dialed <- d
	}()
	return t
}

// send lets write use the client, and flushes it. Trouble is only ever a warning.
func (t *statsdTarget) send(write func(*statsd.Client)) {
	done := make(chan error, 1)
	go func() {
		d := <-t.dialed
		if d.err == nil {
			write(d.client)
			d.err = d.client.Close()
		}
		done <- d.err
	}()
	var err error
	select {
	case err = <-done:
	case <-time.After(statsdPatience):
		err = errors.New("the address did not answer in time")
	}
	if err != nil {
		t.out.warn("cannot send StatsD metrics: %v", err)
	} else if t.echoed != nil && t.echoed.Len() > 0 {
		t.out.say(faint, "statsd", t.echoed.String())
	}
}
