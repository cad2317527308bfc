package report

import (
	"net"
	"strings"
	"testing"
	"time"
)

// metricsOf returns the packets that a run sends to a loopback agent.
func metricsOf(t *testing.T, events ...Event) string {
	t.Helper()
	for _, name := range []string{"DD_ENV", "DD_SERVICE", "DD_VERSION", "DD_ENTITY_ID"} {
		t.Setenv(name, "")
	}
	agent, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	play(t, Options{Getenv: env(map[string]string{"STATSD_ADDR": agent.LocalAddr().String()})}, events...)

	const end = "end"
	if _, err := agent.WriteTo([]byte(end), agent.LocalAddr()); err != nil {
		t.Fatal(err)
	}
	var packets strings.Builder
	for packet := make([]byte, 1<<16); ; {
		n, err := agent.Read(packet)
		if err != nil {
			t.Fatal(err)
		}
		if string(packet[:n]) == end {
			return packets.String()
		}
		packets.Write(packet[:n])
	}
}

func TestDeployMetrics(t *testing.T) {
	got := metricsOf(t, started,
		PhaseEnded{Phase: PhaseConnect, Duration: 140 * time.Millisecond}, PhaseEnded{Phase: PhaseLoad, Count: 7},
		NamespaceRead{Labels: map[string]string{"team": "a|b"}},
		PhaseEnded{Phase: PhaseRead}, PhaseEnded{Phase: PhaseCheck}, PhaseEnded{Phase: PhasePriority, Count: 2},
		PhaseEnded{Phase: PhaseApply, Duration: time.Second}, Retried{}, Retried{},
		crash, PhaseEnded{Phase: PhaseWait, Duration: 2 * time.Second, Failed: true}, failed)
	wantText(t, strings.ReplaceAll(got, "#namespace:shop,context:prod,team:a_b", "TAGS"), `
Krane.validate_configuration.duration:0.1|d|TAGS
Krane.discover_resources.duration:0|d|TAGS
Krane.discover_resources.count:7|g|TAGS
Krane.initial_status.duration:0|d|TAGS
Krane.sync.duration:0|d|TAGS
Krane.validate_resources.duration:0|d|TAGS
Krane.priority_resources.duration:0|d|TAGS
Krane.priority_resources.count:2|g|TAGS
Krane.apply_all.duration:1|d|TAGS
Krane.normal_resources.duration:3|d|TAGS,error:true
Krane.all_resources.duration:18.9|d|TAGS,status:failed
_e{25,17}:Deployment of shop failed|1 failed in 18.9s|t:error|TAGS,status:failed
Krane.resource.duration:18|d|TAGS,type:Deployment,status:failure
Krane.kubectl.error:2|c|TAGS
`)
}

func TestMetricsOfOtherCommands(t *testing.T) {
	for _, c := range []struct {
		command string
		outcome Outcome
		want    string
	}{
		{"restart", Failure, "Krane.restart.duration:0|d|#namespace:shop,context:prod,status:failure\n"},
		{"run", Timeout, "Krane.task_runner.duration:0|d|#namespace:shop,context:prod,status:timeout\n"},
		{"plan", Success, ""},
	} {
		wantText(t, metricsOf(t, Started{Command: c.command, Context: "prod", Namespace: "shop"}, Finished{Outcome: c.outcome}), c.want)
	}
}

func TestMetricsInDevelopment(t *testing.T) {
	_, stderr := play(t, Options{Getenv: env(map[string]string{"STATSD_ENV": "development"})}, started, succeeded)
	wantParts(t, stderr, "statsd    Krane.all_resources.duration:2|d|")
}

func TestBadStatsdAddressIsAWarning(t *testing.T) {
	_, stderr := play(t, Options{Getenv: env(map[string]string{"STATSD_ADDR": "127.0.0.1:99999"})}, started, succeeded)
	wantParts(t, stderr, "cannot send StatsD metrics", "\nResult: SUCCESS")
}
