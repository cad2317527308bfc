package e2e

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/pkg/release"
)

// releaseCLI runs commands on one release.
type releaseCLI struct {
	e     *Env
	name  string
	flags []string
}

func releaseNamed(e *Env, name string, flags ...string) releaseCLI { return releaseCLI{e, name, flags} }

func (r releaseCLI) with(flags ...string) releaseCLI {
	return releaseCLI{r.e, r.name, slices.Concat(r.flags, flags)}
}

func (r releaseCLI) command(verb string, documents ...Document) *Command {
	return r.e.Command(slices.Concat([]string{verb, "--name", r.name, "-f", "-"}, r.flags)...).Stdin(Manifest(documents...))
}

func (r releaseCLI) deploy(documents ...Document) *Result {
	r.e.T.Helper()
	return r.command("deploy", documents...).Run()
}

func (r releaseCLI) delete() *Result {
	r.e.T.Helper()
	return r.e.Run(slices.Concat([]string{"delete", "--name", r.name}, r.flags)...)
}

func (r releaseCLI) record() Object { return ConfigMap("rollwatch." + r.name) }

func (r releaseCLI) stored() (*corev1.ConfigMap, release.Record) {
	r.e.T.Helper()
	stored, err := r.e.Client.CoreV1().ConfigMaps(r.e.Namespace).Get(r.e.Ctx, r.record().GetName(), metav1.GetOptions{})
	r.e.Must(err)
	record, err := release.Decode(stored)
	r.e.Must(err)
	return stored, record
}

// wantRecorded requires an unlocked record of exactly these objects, with their live UIDs.
func (r releaseCLI) wantRecorded(documents ...Document) {
	r.e.T.Helper()
	_, record := r.stored()
	got, want := map[string]string{}, map[string]string{}
	for id, entry := range record.Entries {
		got[id.String()] = string(entry.UID)
	}
	for _, document := range documents {
		live := r.e.Get(document.(Object))
		want[live.GetKind()+"/"+live.GetName()] = string(live.GetUID())
	}
	if !maps.Equal(got, want) {
		r.e.T.Errorf("the record has %v, want %v", got, want)
	}
	r.wantUnlocked()
}

func (r releaseCLI) wantUnlocked() {
	r.e.T.Helper()
	if lock, locked := r.e.Get(r.record()).GetAnnotations()[release.LockAnnotation]; locked {
		r.e.T.Errorf("the release is still locked: %s", lock)
	}
}

// wantReadOnly requires that a deploy succeeds without a write or a dry run.
func (r releaseCLI) wantReadOnly(documents ...Document) *Result {
	r.e.T.Helper()
	p := r.e.Proxy()
	result := r.deploy(documents...).Exits(0)
	r.e.wantOnlyReads(p)
	return result
}

func usingConfig(workload, config Object) Object {
	return workload.Container("envFrom: [{configMapRef: {name: %q}}]", config.GetName())
}

func withClaimPolicy(set Object, whenDeleted string) Object {
	return set.Spec(`
		persistentVolumeClaimRetentionPolicy: {whenDeleted: %s}
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
	`, whenDeleted)
}
