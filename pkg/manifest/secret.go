package manifest

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/rollwatch/rollwatch/internal/tree"
)

// foldSecret moves stringData into data. The server would do the same, but it
// would record ownership under stringData, and so never remove a dropped key.
func (b *objectBuilder) foldSecret() {
	data, plain := b.stringMap("data"), b.stringMap("stringData")
	for _, key := range slices.Sorted(maps.Keys(data)) {
		encoded, _ := data[key].(string)
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			if b.checkRendered(encoded, entryName([]string{"data"}, key), "data", key) {
				b.fail(entryName([]string{"data"}, key)+" is not valid base64; encode it, or move it to stringData", "data", key)
			}
			continue
		}
		// Without line breaks, it compares equal to what the server returns.
		data[key] = base64.StdEncoding.EncodeToString(decoded)
	}
	if data == nil && len(plain) > 0 {
		data = make(map[string]any, len(plain))
		b.fields["data"] = data
	}
	for key, value := range plain {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(b.fields, "stringData")
}

// SecretValues returns the decoded data of a Secret, from the input or the cluster.
func SecretValues(secret tree.Map) []string {
	var values []string
	for _, encoded := range tree.MapAt(secret, "data") {
		value, _ := base64.StdEncoding.DecodeString(tree.TextAt(encoded)) // foldSecret or the server has checked it
		values = append(values, string(value))
	}
	return values
}
