package manifest

import (
	"fmt"
	"strings"
	"testing"

	kyaml "sigs.k8s.io/yaml"
)

const benchmarkDeployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-%d
  labels: {app: web, tier: front}
  annotations:
    rollwatch.io/timeout-override: 5m
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: app
        image: example.com/web:1.2.3
        ports:
        - containerPort: 8080
        resources:
          requests: {cpu: 100m, memory: 128Mi}
`

func BenchmarkParse(b *testing.B) {
	var stream, jsonStream, large strings.Builder
	asJSON, err := kyaml.YAMLToJSON([]byte(benchmarkDeployment))
	if err != nil {
		b.Fatal(err)
	}
	for i := range 10_000 {
		fmt.Fprintf(&stream, benchmarkDeployment+"---\n", i)
		fmt.Fprintf(&jsonStream, string(asJSON)+"\n", i)
	}
	large.WriteString(widget + "properties:\n")
	for i := range 30_000 {
		fmt.Fprintf(&large, "  field%d:\n    type: string\n    description: %s\n", i, strings.Repeat("Some words. ", 10))
	}
	for _, c := range []struct{ name, text string }{
		{"one object", fmt.Sprintf(benchmarkDeployment, 0)},
		{"10000 objects", stream.String()},
		{"10000 JSON objects", jsonStream.String()},
		{"5 MB document", large.String()},
	} {
		b.Run(c.name, func(b *testing.B) {
			data := []byte(c.text)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := parseText("f", data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
