package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	objectsPerApp = 5
	releaseLabel  = "bench.test/release"

	// Any image outside sim/ is ready 100 ms after it starts.
	firstImage   = "bench/app:1"
	changedImage = "bench/app:2"
	missingImage = "sim/missing:3"
)

const appTemplate = `apiVersion: v1
kind: ServiceAccount
METADATA
---
apiVersion: v1
kind: ConfigMap
METADATA
data:
  LOG_LEVEL: info
---
apiVersion: v1
kind: Secret
METADATA
data:
  TOKEN: YmVuY2htYXJrLXRva2Vu
---
apiVersion: v1
kind: Service
METADATA
spec:
  selector:
    app: NAME
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
METADATA
spec:
  replicas: 1
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      serviceAccountName: NAME
      containers:
        - name: app
          image: IMAGE
          envFrom:
            - configMapRef:
                name: NAME
            - secretRef:
                name: NAME
          readinessProbe:
            httpGet:
              path: /ready
              port: 8080
`

// release is a set of apps on disk. It is laid out as a Helm chart whose
// templates are plain manifests, so that every tool reads the same files.
type release struct {
	name, namespace string
	size            int
	chart           string
}

func (r release) manifests() string    { return filepath.Join(r.chart, "templates") }
func (r release) apps() int            { return r.size / objectsPerApp }
func (r release) appName(i int) string { return fmt.Sprintf("%s-%04d", r.name, i) }
func (r release) selector() string     { return releaseLabel + "=" + r.name }

func (r release) write() error {
	if err := os.MkdirAll(r.manifests(), 0o700); err != nil {
		return err
	}
	for i := range r.apps() {
		if err := r.writeApp(i, firstImage); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(r.chart, "Chart.yaml"), []byte("apiVersion: v2\nname: app\nversion: 1.0.0\n"), 0o600)
}

func (r release) writeApp(i int, image string) error {
	name := r.appName(i)
	metadata := fmt.Sprintf("metadata:\n  name: %s\n  labels:\n    %s: %s", name, releaseLabel, r.name)
	text := strings.NewReplacer("METADATA", metadata, "NAME", name, "IMAGE", image).Replace(appTemplate)
	return os.WriteFile(filepath.Join(r.manifests(), name+".yaml"), []byte(text), 0o600)
}
