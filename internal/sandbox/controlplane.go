package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/rollwatch/rollwatch/internal/sandbox/child"
	"github.com/rollwatch/rollwatch/internal/sandbox/tools"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// controlPlane is the four real programs and their files.
type controlPlane struct {
	dir      string            // kubeconfig and logs
	stateDir string            // keys and etcd's data, new for each start
	paths    map[string]string // by program name

	etcdPort, peerPort, apiPort int
	admin                       Access
	client                      kubernetes.Interface

	mu      sync.Mutex
	running map[string]*child.Process
}

func newControlPlane(ctx context.Context, dir, version string) (*controlPlane, error) {
	p := &controlPlane{dir: dir, paths: map[string]string{}, running: map[string]*child.Process{}}
	for _, program := range []tools.Program{
		tools.Etcd, tools.Server(apiServer, version), tools.Server(controllerManager, version), tools.Server(scheduler, version),
	} {
		path, err := program.Find(ctx)
		if err != nil {
			return nil, err
		}
		p.paths[program.Name] = path
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	p.etcdPort, p.peerPort, p.apiPort = ports[0], ports[1], ports[2]
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if p.stateDir, err = os.MkdirTemp(dir, "state-"); err != nil {
		return nil, err
	}
	if err := p.writeCredentials(); err != nil {
		return nil, err
	}
	p.client, err = kubernetes.NewForConfig(p.admin.ProtobufConfig())
	return p, err
}

func (p *controlPlane) kubeconfig() string       { return filepath.Join(p.dir, "kubeconfig") }
func (p *controlPlane) state(name string) string { return filepath.Join(p.stateDir, name) }

func (p *controlPlane) writeCredentials() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	p.admin = Access{Server: "https://" + loopback(p.apiPort), CA: certificate, Token: rand.Text()}
	return errors.Join(
		os.WriteFile(p.state("server.crt"), certificate, 0o600),
		os.WriteFile(p.state("server.key"), key, 0o600),
		os.WriteFile(p.state("signing.key"), signingKey, 0o600),
		os.WriteFile(p.state("tokens.csv"), []byte(p.admin.Token+",admin,admin,system:masters\n"), 0o600),
		p.admin.WriteKubeconfig(p.kubeconfig()),
	)
}

func (p *controlPlane) start(ctx context.Context) error {
	if err := p.startEtcd(ctx); err != nil {
		return err
	}
	if err := p.startAPIServer(ctx); err != nil {
		return err
	}
	return p.startControllers()
}

func (p *controlPlane) startEtcd(ctx context.Context) error {
	clientURL, peerURL := "http://"+loopback(p.etcdPort), "http://"+loopback(p.peerPort)
	err := p.run(etcd,
		"--data-dir="+p.state("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
	)
	if err != nil {
		return err
	}
	return p.await(ctx, etcd, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", loopback(p.etcdPort))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (p *controlPlane) startAPIServer(ctx context.Context) error {
	err := p.run(apiServer,
		"--etcd-servers=http://"+loopback(p.etcdPort),
		"--bind-address=127.0.0.1", "--secure-port="+strconv.Itoa(p.apiPort),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		// With Services in loopback, no webhook or APIService can make the server dial out.
		"--service-cluster-ip-range=127.96.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
		"--tls-cert-file="+p.state("server.crt"), "--tls-private-key-file="+p.state("server.key"),
		"--token-auth-file="+p.state("tokens.csv"), "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer="+p.admin.Server,
		"--service-account-key-file="+p.state("signing.key"), "--service-account-signing-key-file="+p.state("signing.key"),
	)
	if err != nil {
		return err
	}
	return p.await(ctx, apiServer, func(ctx context.Context) error {
		return p.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (p *controlPlane) startControllers() error {
	common := []string{
		"--kubeconfig=" + p.kubeconfig(), "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=1000", "--kube-api-burst=2000",
	}
	if err := p.run(scheduler, common...); err != nil {
		return err
	}
	return p.run(controllerManager, append(common,
		// Without the node lifecycle controller, simulated nodes need no heartbeat.
		"--controllers=*,-node-lifecycle-controller",
		"--service-account-private-key-file="+p.state("signing.key"), "--root-ca-file="+p.state("server.crt"),
		"--flex-volume-plugin-dir="+p.state("volume-plugins"),
		"--concurrent-deployment-syncs=20", "--concurrent-replicaset-syncs=20",
		"--concurrent-statefulset-syncs=10", "--concurrent-job-syncs=10",
		// Clearing away finished tests should not crowd out running ones.
		"--concurrent-namespace-syncs=2",
		// A binding that loses a write conflict is retried only at this interval.
		"--pvclaimbinder-sync-period=2s",
	)...)
}

func (p *controlPlane) stop() error {
	for _, name := range []string{scheduler, controllerManager, apiServer, etcd} {
		p.kill(name)
	}
	return os.RemoveAll(p.stateDir)
}
