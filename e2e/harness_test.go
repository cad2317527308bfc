package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/rollwatch/rollwatch/internal/sandbox"
	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

// harnessPatience bounds every wait. It only keeps a broken test from hanging, and asserts nothing.
const harnessPatience = 3 * time.Minute

// Env is one test's world: a namespace, a directory, a home and a kubeconfig of its own.
type Env struct {
	T         *testing.T
	Ctx       context.Context
	Cluster   *sandbox.Cluster
	Namespace string
	// Dir is where files are written and programs run.
	Dir  string
	Home string
	// Kubeconfig is the file that rollwatch is given, and Access its content. UseAccess changes both.
	Kubeconfig string
	Access     sandbox.Access
	// Client and Dynamic act as the administrator, and never go through a proxy.
	Client  kubernetes.Interface
	Dynamic dynamic.Interface

	adminKubeconfig string
}

// NewEnv makes the test parallel and gives it a namespace in the shared cluster.
func NewEnv(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	e := envInCluster(t, suite.cluster)
	t.Cleanup(func() { e.deleteNamespace(e.Namespace) })
	return e
}

// privateClusterSlots limits private clusters, as each costs several CPU seconds and 500 MB.
var privateClusterSlots = make(chan struct{}, 2)

// NewPrivateEnv is NewEnv with a cluster of its own, for tests that would disturb others.
func NewPrivateEnv(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	privateClusterSlots <- struct{}{}
	t.Cleanup(func() { <-privateClusterSlots })
	cluster, err := sandbox.Start(t.Context(), sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return envInCluster(t, cluster)
}

var (
	namespaceSerial atomic.Int64
	uniqueSerial    atomic.Int64
)

func envInCluster(t *testing.T, cluster *sandbox.Cluster) *Env {
	t.Helper()
	// Neither name holds the test's, which could satisfy an assertion about the output.
	root, err := os.MkdirTemp("", "rw-")
	e := &Env{
		T: t, Ctx: t.Context(), Cluster: cluster, Client: cluster.Client,
		Namespace: fmt.Sprintf("ns%03d", namespaceSerial.Add(1)),
		Dir:       filepath.Join(root, "cwd"), Home: filepath.Join(root, "home"),
		Kubeconfig: filepath.Join(root, "kubeconfig"), adminKubeconfig: filepath.Join(root, "admin-kubeconfig"),
	}
	e.Must(err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	e.Must(os.Mkdir(e.Dir, 0o700))
	e.Must(os.Mkdir(e.Home, 0o700))
	e.Dynamic, err = dynamic.NewForConfig(cluster.Admin.RESTConfig())
	e.Must(err)
	e.Must(cluster.CreateNamespace(e.Ctx, e.Namespace))

	access := cluster.Admin
	access.Namespace = e.Namespace
	e.Must(access.WriteKubeconfig(e.adminKubeconfig))
	e.UseAccess(access)
	return e
}

func (e *Env) deleteNamespace(name string) {
	// The test may have deleted it, or never have created it.
	_ = e.Client.CoreV1().Namespaces().Delete(context.Background(), name, metav1.DeleteOptions{})
}

// Must fails the test if err is not nil.
func (e *Env) Must(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}

// Unique returns a name for a cluster-scoped object that no other test uses.
func (e *Env) Unique(name string) string { return name + "-" + e.Namespace }

// OtherNamespace names a second namespace. It is not created, but it is cleaned up.
func (e *Env) OtherNamespace(name string) string {
	e.T.Cleanup(func() { e.deleteNamespace(e.Unique(name)) })
	return e.Unique(name)
}

// Group is an API group for this test's CRDs.
func (e *Env) Group() string { return e.Namespace + ".example.test" }

// UseAccess rewrites the kubeconfig that rollwatch is given.
func (e *Env) UseAccess(access sandbox.Access) {
	e.T.Helper()
	e.Access = access
	e.Must(access.WriteKubeconfig(e.Kubeconfig))
}

// Proxy sends rollwatch's requests through a new recording proxy from now on.
func (e *Env) Proxy() *proxy.Proxy {
	e.T.Helper()
	p, err := proxy.Start(e.Cluster.Admin.Server, e.Cluster.Admin.CA)
	e.Must(err)
	e.T.Cleanup(p.Close)
	access := e.Access
	access.Server, access.CA = p.URL, p.CA
	e.UseAccess(access)
	return p
}

// Write saves documents as a manifest under Dir, and returns name.
func (e *Env) Write(name string, documents ...Document) string {
	e.T.Helper()
	return e.WriteFile(name, Manifest(documents...))
}

// WriteFile saves exactly this content under Dir, and returns name.
func (e *Env) WriteFile(name, content string) string {
	e.T.Helper()
	path := filepath.Join(e.Dir, name)
	e.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	mode := os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	e.Must(os.WriteFile(path, []byte(content), mode))
	return name
}

// ReadFile returns the content of a file under Dir.
func (e *Env) ReadFile(name string) string {
	e.T.Helper()
	content, err := os.ReadFile(filepath.Join(e.Dir, name))
	e.Must(err)
	return string(content)
}

// Eventually waits until condition holds. what completes "waiting for".
func (e *Env) Eventually(what string, condition func() bool) {
	e.T.Helper()
	deadline := time.Now().Add(harnessPatience)
	for pause := 20 * time.Millisecond; !condition(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			e.T.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

var sharedIndent = regexp.MustCompile(`^\n([ \t]*)`)

// Document is one part of a manifest: an Object or YAML.
type Document interface{ YAML() string }

// YAML is a literal document. If it starts with a line break, its first line's indent is removed throughout.
type YAML string

// YAML returns the text without its indent.
func (y YAML) YAML() string {
	text := string(y)
	if match := sharedIndent.FindStringSubmatch(text); match != nil {
		text = strings.ReplaceAll(text, "\n"+match[1], "\n")[1:]
	}
	return strings.TrimRight(text, " \t\n") + "\n"
}

// Manifest joins documents into one YAML stream.
func Manifest(documents ...Document) string {
	texts := make([]string, len(documents))
	for i, document := range documents {
		texts[i] = document.YAML()
	}
	return strings.Join(texts, "---\n")
}
