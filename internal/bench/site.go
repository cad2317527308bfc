package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollwatch/rollwatch/internal/sandbox"
	"github.com/rollwatch/rollwatch/internal/sandbox/child"
	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

const (
	loopback = "loopback"
	delayed  = "40ms"

	roundTrip = 40 * time.Millisecond
	// runLimit ends a tool that hangs.
	runLimit = 30 * time.Minute
	// quietTime is how long a cluster must go without a write to count as idle.
	quietTime = 400 * time.Millisecond
)

// site is a fresh cluster and a way to reach it.
type site struct {
	bench         *bench
	cluster       *sandbox.Cluster
	dir           string
	kubectl, helm string
	recorder      *proxy.Proxy // only in a counted round
}

// withSite calls use with a cluster that nothing has used.
func (b *bench) withSite(ctx context.Context, link string, counted bool, use func(*site) error) (err error) {
	s := &site{bench: b}
	if s.dir, err = os.MkdirTemp(b.dir, "site-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	if s.cluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.cluster.Stop()) }()
	b.kubernetes = s.cluster.Version.String()
	if s.kubectl, err = s.cluster.Kubectl(ctx); err != nil {
		return err
	}
	if slices.Contains(b.tools, helm) {
		if s.helm, err = s.cluster.Helm(ctx); err != nil {
			return err
		}
	}

	access := s.cluster.Admin
	if counted {
		if s.recorder, err = proxy.Start(access.Server, access.CA); err != nil {
			return err
		}
		defer s.recorder.Close()
		access.Server, access.CA = s.recorder.URL, s.recorder.CA
	}
	if link == delayed {
		delay, err := proxy.StartDelay(strings.TrimPrefix(access.Server, "https://"), roundTrip)
		if err != nil {
			return err
		}
		defer delay.Close()
		access.Server = "https://" + delay.Addr()
	}
	if err := access.WriteKubeconfig(s.kubeconfig()); err != nil {
		return err
	}
	return use(s)
}

func (s *site) kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }

// newRelease writes a release's files. Its namespace must exist by the time it is deployed.
func (s *site) newRelease(name, namespace string, size int) (release, error) {
	r := release{name: name, namespace: namespace, size: size, chart: filepath.Join(s.dir, namespace, name)}
	return r, r.write()
}

func (s *site) newReleaseInOwnNamespace(ctx context.Context, namespace string, size int) (release, error) {
	if err := s.cluster.CreateNamespace(ctx, namespace); err != nil {
		return release{}, err
	}
	return s.newRelease("app", namespace, size)
}

// warmUp deploys one app, which fills the server's lazy caches and the tool's own, as in daily use.
func (s *site) warmUp(ctx context.Context, tool string) error {
	r, err := s.newReleaseInOwnNamespace(ctx, "warm-up-"+tool, objectsPerApp)
	if err == nil {
		_, err = s.measure(ctx, 0, s.deployCommands(tool, r)...)
	}
	return err
}

// measure waits for an idle cluster, then runs the commands one after another.
func (s *site) measure(ctx context.Context, wantCode int, commands ...[]string) (sample, error) {
	if err := s.awaitQuiet(ctx); err != nil {
		return sample{}, err
	}
	total := sample{counted: s.recorder != nil}
	if total.counted {
		s.recorder.Forget()
	}
	for _, command := range commands {
		one, err := s.time(ctx, wantCode, command)
		if err != nil {
			return sample{}, err
		}
		total.elapsed += one.elapsed
		total.peak, total.ended = max(total.peak, one.peak), one.ended
	}
	if total.counted {
		total.requests, total.writes = len(s.recorder.Requests()), len(s.recorder.Writes())
	}
	return total, nil
}

func (s *site) time(ctx context.Context, wantCode int, command []string) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	// A file, unlike a pipe, needs no reader to compete for the CPU.
	output, err := os.Create(filepath.Join(s.dir, "output"))
	if err != nil {
		return sample{}, err
	}
	defer output.Close()
	var figures bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(s.bench.dir, "stopwatch"), command...)
	cmd.Stdout, cmd.Stderr, cmd.Env = &figures, output, s.environment()
	process, err := child.Start(cmd)
	if err == nil {
		err = process.Wait()
	}
	var start, end, peak int64
	var code int
	if err == nil {
		_, err = fmt.Fscan(&figures, &start, &end, &peak, &code)
	}
	if err == nil && code != wantCode {
		err = fmt.Errorf("exit code %d, want %d", code, wantCode)
	}
	if err != nil {
		text, _ := os.ReadFile(output.Name())
		return sample{}, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, text[max(0, len(text)-2000):])
	}
	return sample{elapsed: time.Duration(end - start), ended: time.Unix(0, end), peak: peak}, nil
}

// environment leaves out whatever could point a tool at another cluster.
func (s *site) environment() []string {
	// krane runs the kubectl on PATH, and may need its gems' location.
	env := []string{
		"HOME=" + s.dir, "KUBECONFIG=" + s.kubeconfig(),
		"PATH=" + filepath.Dir(s.kubectl) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	for _, name := range []string{"GEM_HOME", "GEM_PATH"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// awaitQuiet relies on a list's resource version being the store's, which every write moves.
func (s *site) awaitQuiet(ctx context.Context) error {
	for last := ""; ; time.Sleep(quietTime) {
		list, err := s.cluster.Client.CoreV1().LimitRanges(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil || list.ResourceVersion == last {
			return err
		}
		last = list.ResourceVersion
	}
}
