package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"sigs.k8s.io/yaml"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestSavedFormsDeployAsTheCleanFile(t *testing.T) {
	e := NewEnv(t)
	const script = "echo grüße 🚀\n---\nexit 0\n"
	web, settings, secret, service := Deployment("web", "sim/ok"), ConfigMap("settings", "script", script), Secret("key", "password", "swordfish"), Service("web")
	objects := []Object{web, settings, secret, service}
	clean := Manifest(web, settings, secret, service)
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	state := func() (all []string) {
		for _, object := range objects {
			live := e.Get(object)
			all = append(all, live.Field(".data"), live.Field(".spec"), live.Field(".metadata.labels"))
		}
		return all
	}

	e.Run("deploy", "--name", "app", "-f", e.WriteFile("clean.yaml", clean)).Exits(0)
	e.WantField(settings, ".data.script", script)
	want := strings.Join(state(), "\n")

	list, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": []any{web.Object, settings.Object, secret.Object, service.Object}})
	e.Must(err)
	e.WriteFile("upper/APP.YAML", clean)
	e.Must(os.Mkdir(filepath.Join(e.Dir, "linked"), 0o700))
	e.Must(os.Symlink("../clean.yaml", filepath.Join(e.Dir, "linked", "app.yaml")))
	e.WriteFile("base/app.yaml", clean)
	e.WriteFile("base/kustomization.yaml", "resources: [app.yaml]\n")
	for _, input := range [][]string{
		{"-f", e.WriteFile("bom.yaml", "\ufeff"+clean)},
		{"-f", e.WriteFile("crlf.yaml", windows)},
		{"-f", e.WriteFile("utf16le.yaml", asUTF16(windows, binary.LittleEndian))},
		{"-f", e.WriteFile("utf16be.yaml", asUTF16(clean, binary.BigEndian))},
		{"-f", e.WriteFile("comments.yaml", "---\n"+strings.ReplaceAll(clean, "\n---\n", "\n--- # nothing\n--- # next\n")+"---\n")},
		{"-f", e.WriteFile("list.yaml", string(list))},
		{"-f", "upper"},
		{"-f", "linked"},
		{"-k", "base"},
		{"-f", "-"},
		{"-f", e.WriteFile("export.yaml", e.Kubectl("get", "-f", "clean.yaml", "-o", "yaml", "--show-managed-fields"))},
		{"-f", e.WriteFile("export.json", e.Kubectl("get", "-f", "clean.yaml", "-o", "json"))},
	} {
		// The damage shows that the form is applied, and a dropped object would be pruned.
		e.Patch(settings, "data: {script: damaged}")
		e.Command(append([]string{"deploy", "--name", "app"}, input...)...).Stdin(asUTF16(windows, binary.LittleEndian)).Run().
			Exits(0).Says("4 succeeded")
		if got := strings.Join(state(), "\n"); got != want {
			t.Errorf("%s gave\n%s\nwant\n%s", input, got, want)
		}
	}
}

func TestInputOverALimitIsRefused(t *testing.T) {
	e := NewEnv(t)
	p := e.Proxy()
	head := ConfigMap("settings").YAML()
	aliases := head + "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	e.Must(os.Truncate(filepath.Join(e.Dir, e.WriteFile("size.yaml", head)), manifest.MaxInputBytes+1))
	for file, cause := range map[string]string{
		"size.yaml":                          "larger than the limit",
		e.WriteFile("aliases.yaml", aliases): "YAML aliases",
		e.WriteFile("objects.json", strings.Repeat(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"generateName":"a"}}`+"\n", manifest.MaxObjects+1)): "limit of 50000 objects",
	} {
		e.Run("deploy", "-f", file).Exits(1).Says(cause)
	}
	e.wantNoWrites(p)
}

func TestF04Duplicates(t *testing.T) {
	e := NewEnv(t)
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  mode: fast\n"
	settings := ConfigMap("settings")

	e.Run("deploy", "-f", e.WriteFile("keys.yaml", head+"  mode: slow\n")).Exits(1).Says(`"mode"`, "line 5 and line 6")
	e.Run("deploy", "-f", e.WriteFile("objects.yaml", head+"---\n"+strings.Replace(head, "fast", "slow", 1))).
		Exits(1).Says("objects.yaml:1", "objects.yaml:7")
	e.WantAbsent(settings)

	e.Run("deploy", "-f", e.WriteFile("keys.yaml", head+"  mode: fast\n")).Exits(0).Matches(`(?i)warning.*mode`)
	e.Run("deploy", "-f", e.WriteFile("objects.yaml", head+"---\n"+head)).Exits(0).Matches(`(?i)warning.*objects.yaml`)
	e.WantField(settings, ".data.mode", "fast")
}
