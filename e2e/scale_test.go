package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// stoppedApps are apps without pods, which cost the test cluster little.
func stoppedApps(count int) (documents []Document) {
	for i := range count {
		name := fmt.Sprint("app-", i)
		documents = append(documents, Deployment(name, "sim/ok").Replicas(0), ConfigMap(name), Secret(name, "key", "value"))
	}
	return documents
}

func TestUnchangedDeployReadsByKindNotByObject(t *testing.T) {
	e := NewEnv(t)
	app, p := releaseNamed(e, "app"), e.Proxy()
	for _, apps := range []int{20, 60} {
		app.deploy(stoppedApps(apps)...).Exits(0)
		p.Forget()
		app.deploy(stoppedApps(apps)...).Exits(0)
		e.wantOnlyReads(p)
		// Ten, unless a watch has to start again.
		if reads := p.Requests().Where(notAWatch); len(reads) > 15 {
			t.Errorf("%d apps took %d reads:\n%s", apps, len(reads), reads)
		}
	}
}

func TestSmallDeployLeavesOthersSecretsAndPodsUnread(t *testing.T) {
	e := NewEnv(t)
	app, p := releaseNamed(e, "app"), e.Proxy()
	for range 2 {
		app.deploy(stoppedApps(16)...).Exits(0)
	}
	scans := p.Requests().Where(func(r proxy.Request) bool {
		secrets := strings.HasSuffix(r.Path, "/secrets") && !r.Query.Has("fieldSelector")
		return secrets || strings.HasSuffix(r.Path, "/pods") && !r.Query.Has("labelSelector")
	})
	if len(scans) > 0 {
		t.Errorf("these cost more in a crowded namespace:\n%s", scans)
	}
}

func TestRecordThatStaysTheSameIsNotSentAgain(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	app.deploy(ConfigMap("base", "v", "1")).Exits(0)
	p := e.Proxy()
	app.deploy(ConfigMap("base", "v", "2")).Exits(0)
	if sent := p.Writes().Where(func(r proxy.Request) bool { return bytes.Contains(r.Body, []byte("binaryData")) }); len(sent) > 0 {
		t.Errorf("the record was sent:\n%s", sent)
	}
	app.wantRecorded(ConfigMap("base"))
}
