package release

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func zipped(text string) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(text))
	_ = zip.Close()
	return packed.Bytes()
}

func configMap(format string, packed []byte) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{formatKey: format}, BinaryData: map[string][]byte{recordKey: packed}}
}

func wantRoundTrip(t *testing.T, record Record, contents Contents) {
	t.Helper()
	again, err := Decode(&corev1.ConfigMap{Data: contents.Data, BinaryData: contents.BinaryData})
	if err != nil || !again.Equal(record) {
		t.Fatalf("the record did not survive encoding: %v", err)
	}
}

func TestFormatOneAlwaysOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/format-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var object kube.Object
	if err := yaml.Unmarshal(text, &object); err != nil {
		t.Fatal(err)
	}
	stored, err := Open(&object)
	if err != nil {
		t.Fatal(err)
	}
	want := []Entry{
		{ID: manifest.ID{Kind: "Namespace", Name: "shop"}, Version: "v1", UID: "7c0e3a52-91d4-4b6f-8a15-2f3b9d60c4e1", Counted: true},
		{
			ID:      manifest.ID{Group: "apps", Kind: "StatefulSet", Namespace: "shop", Name: "db"},
			Version: "v1", Counted: true, Depth: 1, Replicas: "3", Pods: "app=db",
		},
		{
			ID:      manifest.ID{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"},
			Version: "v1", UID: "d2b8f6a0-35c7-4e19-b7d3-90a1e54c8f27", Unfinished: true,
		},
	}
	if diff := cmp.Diff(want, stored.Sorted()); diff != "" || !stored.Installed || !stored.DeleteHooks {
		t.Errorf("opened %+v\n%s", stored.Record, diff)
	}
	if diff := cmp.Diff(&Lock{Holder: "process 7 on runner", Token: "T", Seconds: 12, Renewal: 2}, LockOf(&object)); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeRefuses(t *testing.T) {
	entry := func(fields string) []byte {
		return zipped(`{"objects":[{"kind":"Secret","version":"v1",` + fields + `}]}`)
	}
	whole := entry(`"name":"a"`)
	for name, c := range map[string]struct {
		format string
		packed []byte
		want   string
	}{
		"a newer format":      {"2", whole, "upgrade rollwatch"},
		"no format":           {"", whole, "not a release record"},
		"no contents":         {"1", nil, "damaged"},
		"cut short":           {"1", whole[:len(whole)-4], "damaged"},
		"not JSON":            {"1", zipped("{"), "damaged"},
		"a whole collection":  {"1", entry(`"name":""`), "damaged"},
		"a path in a name":    {"1", entry(`"name":"a/status"`), "damaged"},
		"a parent directory":  {"1", entry(`"name":"a","namespace":".."`), "damaged"},
		"a count that is not": {"1", entry(`"name":"a","replicas":"many"`), "damaged"},
	} {
		if _, err := Decode(configMap(c.format, c.packed)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// generated returns an intent whose names have 253 characters, of which some are random, and the record that follows it.
func generated(objects, randomLetters int) (intent, final Record) {
	random := rand.New(rand.NewPCG(1, 2))
	intent, final = Record{}.Clone(), Record{Installed: true}.Clone()
	for range objects {
		name := bytes.Repeat([]byte("component-"), 26)[:253]
		for i := range randomLetters {
			name[len(name)-1-i] = "abcdefghijklmnopqrstuvwxyz0123456789"[random.IntN(36)]
		}
		id := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: strings.Repeat("n", 63), Name: string(name)}
		hex := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
		uid := strings.Join([]string{hex[:8], hex[8:12], hex[12:16], hex[16:20], hex[20:]}, "-")
		intent.Entries[id] = Entry{ID: id, Version: "v1"}
		final.Entries[id] = Entry{ID: id, Version: "v1", UID: types.UID(uid), Counted: true}
	}
	return intent, final
}

func TestTenThousandLongNamesFit(t *testing.T) {
	intent, final := generated(10_000, 63)
	before, err := intent.Encode()
	if err != nil {
		t.Fatal(err)
	}
	after, err := final.Encode()
	if err != nil {
		t.Fatal(err)
	}
	wantRoundTrip(t, final, after)
	// Otherwise a deploy could be allowed to start, and then be unable to record its result.
	if growth := len(after.BinaryData[recordKey]) - len(before.BinaryData[recordKey]); growth > 10_000*packedGrowth {
		t.Errorf("the record grew by %d bytes, more than was reserved", growth)
	}
}

func TestAnOversizedIntentIsRefused(t *testing.T) {
	intent, _ := generated(6000, 253)
	if _, err := intent.Encode(); err == nil || !strings.Contains(err.Error(), "split the release") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, text := range []string{
		`{"installed":true,"objects":[{"group":"apps","kind":"StatefulSet","namespace":"n","name":"db","version":"v1","uid":"u","replicas":3,"pods":"a=b"}]}`,
		`{"objects":[{"kind":"Secret","name":"../a","version":"v1"}]}`, `{"objects":[null]}`, `{"objects":{}}`, `null`, ``,
	} {
		f.Add([]byte(text))
		f.Add(zipped(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// Packing the input gets mutations past gzip's checksum.
		for _, packed := range [][]byte{data, zipped(string(data))} {
			record, err := Decode(configMap("1", packed))
			if err != nil {
				continue
			}
			for id := range record.Entries {
				if id.Name == "" || strings.Contains(id.Namespace+id.Name, "/") {
					t.Fatalf("accepted %#v", id)
				}
			}
			contents, err := record.Encode()
			if err != nil {
				t.Fatal(err)
			}
			wantRoundTrip(t, record, contents)
		}
	})
}

func TestLockRemaining(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		ages map[string]time.Duration
		want time.Duration
	}{
		"just renewed":              {map[string]time.Duration{kube.Manager: 0}, 12 * time.Second},
		"an age is rounded down":    {map[string]time.Duration{kube.Manager: 5 * time.Second}, 8 * time.Second},
		"old, or the clock is fast": {map[string]time.Duration{kube.Manager: time.Hour}, 4 * time.Second},
		"the clock is slow":         {map[string]time.Duration{kube.Manager: -time.Hour}, 12 * time.Second},
		"edited by someone else":    {map[string]time.Duration{kube.Manager: 5 * time.Second, "kubectl": 0}, 8 * time.Second},
		"no age":                    {nil, 12 * time.Second},
	} {
		var record kube.Object
		for manager, age := range c.ages {
			record.ManagedFields = append(record.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager, Time: &metav1.Time{Time: now.Add(-age)}})
		}
		if got := (Lock{Seconds: 12}).Remaining(&record, now); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
