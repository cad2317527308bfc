package ejson

import (
	"bytes"
	"strings"
	"testing"

	"github.com/Shopify/ejson"
	"github.com/google/go-cmp/cmp"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

func keyPair(t *testing.T) (public, private string) {
	t.Helper()
	public, private, err := ejson.GenerateKeypair()
	if err != nil {
		t.Fatal(err)
	}
	return public, private
}

func plainFile(public, secrets string) string {
	return `{"_public_key": "` + public + `",` + "\n" + `"kubernetes_secrets":` + "\n" + secrets + "}"
}

func encrypted(t *testing.T, plain string) string {
	t.Helper()
	var out bytes.Buffer
	if _, err := ejson.Encrypt(strings.NewReader(plain), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func file(content string) manifest.File {
	return manifest.File{Path: "secrets.ejson", Data: []byte(content)}
}

func TestSecrets(t *testing.T) {
	public, private := keyPair(t)
	keys := map[string][]byte{public: []byte(private + "\n")}
	content := encrypted(t, plainFile(public, `{"web": {"_type": "Opaque", "data": {"password": "hunter2", "_user": "é", "__x": ""}},
		"db": {"_type": "Opaque", "data": {"a": "b"}}}`))
	objects, err := Secrets(file(content), keys, map[string]string{"app": "shop", "name": "other"})
	if err != nil || len(objects) != 2 {
		t.Fatalf("got %d objects, error %v", len(objects), err)
	}
	want := map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": "Opaque",
		"metadata": map[string]any{"name": "web", "labels": map[string]any{"app": "shop", "name": "web"}},
		"data":     map[string]any{"password": "aHVudGVyMg==", "user": "w6k=", "_x": ""},
	}
	if diff := cmp.Diff(want, objects[1].Object); diff != "" {
		t.Error(diff)
	}
	if got := objects[0].Source.String(); got != "secrets.ejson:4" {
		t.Errorf("db is at %s", got)
	}

	objects, err = Secrets(file(`{"_public_key": "`+public+`"}`), keys, nil)
	if len(objects) != 0 || err != nil {
		t.Errorf("without kubernetes_secrets: %d objects, error %v", len(objects), err)
	}
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	public, private := keyPair(t)
	_, otherPrivate := keyPair(t)
	sealed := func(secrets string) string { return encrypted(t, plainFile(public, secrets)) }
	const good = `{"a": {"_type": "Opaque", "data": {"k": "hunter2"}}}`
	for _, c := range []struct{ name, content, private, want string }{
		{"no key", sealed(good), "", "has no private key"},
		{"wrong key", sealed(good), otherPrivate, "cannot be decrypted"},
		{"malformed key", sealed(good), "hunter2", "not 64 hexadecimal digits"},
		{"private key in the file", plainFile(private, good), private, "has no private key"},
		{"not encrypted", plainFile(public, good), private, "ejson encrypt"},
		{"broken JSON", plainFile(public, `{"a": hunter2}`), private, "secrets.ejson:3: invalid JSON"},
		{"empty file", "", private, "invalid JSON"},
		{"no public key", `{}`, private, "_public_key is missing"},
		{"list of secrets", sealed(`["hunter2"]`), private, "must map names"},
		{"no type", sealed(`{"a": {"data": {"k": "hunter2"}}}`), private, "secrets.ejson:3: Secret/a: _type is missing"},
		{"no data", sealed(`{"a": {"_type": "Opaque"}}`), private, "data is missing"},
		{"number", sealed(`{"a": {"_type": "Opaque", "data": {"k": 987654}}}`), private, "keys to strings"},
		{"null", sealed(`{"a": {"_type": "Opaque", "data": {"k": null}}}`), private, `"k" is null`},
		{"clashing keys", sealed(`{"a": {"_type": "Opaque", "data": {"k": "hunter2", "_k": "x"}}}`), private, "underscore"},
		{"bad name", sealed(`{"a/b": {"_type": "Opaque", "data": {"k": "hunter2"}}}`), private, "cannot contain /"},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects, err := Secrets(file(c.content), map[string][]byte{public: []byte(c.private)}, nil)
			if err == nil || objects != nil || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want an error with %q", err, c.want)
			}
			for _, secret := range []string{"hunter2", "987654", private, otherPrivate} {
				if strings.Contains(err.Error(), secret) {
					t.Errorf("the error holds a secret: %v", err)
				}
			}
		})
	}
}
