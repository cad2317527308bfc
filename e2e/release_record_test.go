package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
)

func TestReleaseRecordOfTenThousandObjects(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	app, base := releaseNamed(e, "app"), ConfigMap("base", "v", "1")
	app.deploy(base).Exits(0)
	stored, record := app.stored()
	for i := range 10_000 {
		id := manifest.ID{Kind: "ConfigMap", Namespace: e.Namespace, Name: fmt.Sprint(strings.Repeat("long-", 48), i)}
		record.Entries[id] = release.Entry{ID: id, Version: "v1", UID: uuid.NewUUID(), Counted: true}
	}
	contents, err := record.Encode()
	e.Must(err)
	stored.BinaryData = contents.BinaryData
	_, err = e.Client.CoreV1().ConfigMaps(e.Namespace).Update(e.Ctx, stored, metav1.UpdateOptions{})
	e.Must(err)

	p := e.Proxy()
	app.deploy(ConfigMap("base", "v", "2")).Exits(0)
	app.wantRecorded(base)
	if sent := len(p.Requests()); sent > 100 {
		t.Errorf("forgetting objects that are gone took %d requests", sent)
	}
}

func TestReleaseRecordHoldsNoSecretValue(t *testing.T) {
	e := NewEnv(t)
	app := releaseNamed(e, "app")
	app.deploy(Secret("token", "key", "correct-horse")).Exits(0)
	stored, record := app.stored()
	text := fmt.Sprint(stored, record)
	if strings.Contains(text, "correct-horse") || strings.Contains(text, "Y29ycmVjdC1ob3JzZQ") || !strings.Contains(text, "token") {
		t.Errorf("the record is %s", text)
	}
}
