// Package sandbox runs a real Kubernetes control plane on loopback, with
// simulated nodes. Tests, the demo and the benchmark share it; the shipped
// binary never imports it. docs/testing.md describes its use.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"github.com/rollwatch/rollwatch/internal/sandbox/sim"
	"github.com/rollwatch/rollwatch/internal/sandbox/tools"
)

const defaultNodeCount = 3

// Options configure a sandbox. The zero value works.
type Options struct {
	// Dir receives the kubeconfig and the programs' logs, and is kept.
	// The default is a temporary directory that Stop removes.
	Dir string
	// Version is a Kubernetes release or series. The default is $K8S_VERSION,
	// else whatever is on PATH, else tools.DefaultKubernetesVersion.
	Version string
	// Nodes is the size of the default node pool; 3 if zero.
	Nodes int
}

// Cluster is a running sandbox.
type Cluster struct {
	// Admin is access as a cluster administrator, and Kubeconfig a file that holds it.
	Admin      Access
	Kubeconfig string
	Client     kubernetes.Interface
	// Sim plays the kubelets, the volume provisioner and the load balancer.
	Sim *sim.Simulator
	// Version is the API server's.
	Version *version.Version

	plane   *controlPlane
	tempDir string
}

// Start returns a cluster that is ready for workloads. ctx bounds only the start.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	c := &Cluster{}
	if err := c.start(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox: %w", err), c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, opts Options) (err error) {
	if opts.Dir == "" {
		if c.tempDir, err = os.MkdirTemp("", "rollwatch-sandbox-"); err != nil {
			return err
		}
	}
	dir, err := filepath.Abs(cmp.Or(opts.Dir, c.tempDir))
	if err != nil {
		return err
	}
	wanted := strings.TrimPrefix(cmp.Or(opts.Version, os.Getenv("K8S_VERSION")), "v")
	if c.plane, err = newControlPlane(ctx, dir, wanted); err != nil {
		return err
	}
	c.Admin, c.Kubeconfig, c.Client = c.plane.admin, c.plane.kubeconfig(), c.plane.client
	if err := c.plane.start(ctx); err != nil {
		return err
	}
	info, err := c.Client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	if c.Version, err = version.ParseGeneric(info.GitVersion); err != nil {
		return err
	}

	if c.Sim, err = sim.Start(ctx, c.Client, c.Version); err != nil {
		return err
	}
	for i := range cmp.Or(opts.Nodes, defaultNodeCount) {
		if err := c.Sim.AddNode(ctx, fmt.Sprintf("node-%d", i+1), sim.DefaultPool, sim.Ready); err != nil {
			return err
		}
	}
	return c.awaitServiceAccount(ctx, metav1.NamespaceDefault)
}

// Stop ends every process of the sandbox and discards its data.
func (c *Cluster) Stop() error {
	if c.Sim != nil {
		c.Sim.Stop()
	}
	var err error
	if c.plane != nil {
		err = c.plane.stop()
	}
	if c.tempDir != "" {
		err = errors.Join(err, os.RemoveAll(c.tempDir))
	}
	return err
}

// RestartAPIServer kills the API server, starts one with the same
// port and data, and waits until it is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.plane.kill(apiServer)
	return c.plane.startAPIServer(ctx)
}

// CreateNamespace creates a namespace and waits until it accepts pods.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := c.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	return c.awaitServiceAccount(ctx, name)
}

func (c *Cluster) awaitServiceAccount(ctx context.Context, namespace string) error {
	return c.plane.await(ctx, controllerManager, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// Kubectl returns the path of a kubectl of the server's minor version.
func (c *Cluster) Kubectl(ctx context.Context) (string, error) {
	return tools.Kubectl(fmt.Sprintf("%d.%d", c.Version.Major(), c.Version.Minor())).Find(ctx)
}

// Helm returns the path of Helm 4.
func (c *Cluster) Helm(ctx context.Context) (string, error) { return tools.Helm.Find(ctx) }
