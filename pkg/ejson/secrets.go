// Package ejson turns krane's secrets.ejson files into Secrets, in memory only.
package ejson

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Shopify/ejson"
	ejsonformat "github.com/Shopify/ejson/json"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// KeysSecret names the Secret that holds the private keys, each under its public key.
const KeysSecret = "ejson-keys"

// entry is one member of kubernetes_secrets.
type entry struct {
	Type string             `json:"_type"`
	Data map[string]*string `json:"data"`
}

// Secrets decrypts a file with the data of the KeysSecret, and returns its
// Secrets sorted by name, without a namespace. The error is manifest.Problems,
// and never holds a secret value or a private key.
func Secrets(file manifest.File, keys map[string][]byte, labels map[string]string) ([]*manifest.Object, error) {
	plain, err := decrypt(file.Data, keys)
	if err != nil {
		source := manifest.Source{File: file.Path}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			// Its message quotes the input.
			source.Line, err = manifest.LineAt(file.Data, int(syntax.Offset)-1), errors.New("invalid JSON")
		}
		return nil, manifest.Problems{{Source: source, Message: err.Error()}}
	}
	var content struct {
		Secrets map[string]json.RawMessage `json:"kubernetes_secrets"`
	}
	if json.Unmarshal(plain, &content) != nil {
		return nil, manifest.Problems{{Source: manifest.Source{File: file.Path}, Message: "kubernetes_secrets must map names to Secrets"}}
	}
	var objects []*manifest.Object
	var problems manifest.Problems
	for _, name := range slices.Sorted(maps.Keys(content.Secrets)) {
		source := manifest.Source{File: file.Path, Line: lineOfEntry(file.Data, name)}
		object, err := newSecret(name, content.Secrets[name], labels, source)
		if found, ok := errors.AsType[manifest.Problems](err); ok {
			problems = append(problems, found...)
		} else if err != nil {
			problems = append(problems, manifest.Problem{Source: source, ID: manifest.ID{Kind: "Secret", Name: name}, Message: err.Error()})
		}
		objects = append(objects, object)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return objects, nil
}

func decrypt(data []byte, keys map[string][]byte) ([]byte, error) {
	public, err := ejsonformat.ExtractPublicKey(data)
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return nil, err
	} else if err != nil {
		return nil, errors.New("_public_key is missing, or is not 64 hexadecimal digits")
	}
	// The key is not shown, in case the private one was pasted in its place.
	private := strings.TrimSpace(string(keys[hex.EncodeToString(public[:])]))
	if private == "" { // the library would look for a key on disk
		return nil, fmt.Errorf("the Secret %s has no private key for this file's _public_key", KeysSecret)
	}
	if raw, err := hex.DecodeString(private); err != nil || len(raw) != len(public) {
		return nil, fmt.Errorf("the private key in the Secret %s is not 64 hexadecimal digits", KeysSecret)
	}
	var plain bytes.Buffer
	if ejson.Decrypt(bytes.NewReader(data), &plain, "", private) != nil {
		return nil, fmt.Errorf("cannot be decrypted: a value is not encrypted (run `ejson encrypt`), or the private key in the Secret %s is wrong", KeysSecret)
	}
	return plain.Bytes(), nil
}

func newSecret(name string, written json.RawMessage, labels map[string]string, source manifest.Source) (*manifest.Object, error) {
	var e entry
	switch err := json.Unmarshal(written, &e); {
	case err != nil:
		return nil, errors.New("_type must be a string, and data must map keys to strings")
	case strings.TrimSpace(e.Type) == "":
		return nil, errors.New(`_type is missing; the usual one is "Opaque"`)
	case len(e.Data) == 0:
		return nil, errors.New("data is missing or empty")
	}
	data := make(map[string]string, len(e.Data))
	for _, writtenKey := range slices.Sorted(maps.Keys(e.Data)) {
		// A leading underscore only tells ejson to leave the value unencrypted.
		key := strings.TrimPrefix(writtenKey, "_")
		if _, repeated := data[key]; repeated {
			return nil, fmt.Errorf("data key %q is given both with and without a leading underscore", key)
		}
		if e.Data[writtenKey] == nil {
			return nil, fmt.Errorf("data key %q is null, not a string", writtenKey)
		}
		data[key] = *e.Data[writtenKey]
	}
	allLabels := map[string]string{}
	maps.Copy(allLabels, labels)
	allLabels["name"] = name
	return manifest.New(map[string]any{
		"apiVersion": "v1",
		"kind":       "Secret",
		"metadata":   map[string]any{"name": name, "labels": allLabels},
		"type":       e.Type,
		"stringData": data,
	}, source)
}

// lineOfEntry returns the line where a Secret's name is first written, or 0.
func lineOfEntry(data []byte, name string) int {
	start := max(0, bytes.Index(data, []byte(`"kubernetes_secrets"`)))
	if offset := bytes.Index(data[start:], []byte(`"`+name+`"`)); offset >= 0 {
		return manifest.LineAt(data, start+offset)
	}
	return 0
}
