package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rollwatch/rollwatch/internal/sandbox/child"
)

// startTimeout is generous because a loaded machine can take many times the usual few seconds.
const startTimeout = 3 * time.Minute

func (p *controlPlane) logPath(name string) string { return filepath.Join(p.dir, name+".log") }

func (p *controlPlane) run(name string, args ...string) error {
	log, err := os.OpenFile(p.logPath(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.paths[name], args...)
	cmd.Stdout, cmd.Stderr = log, log
	// The user's proxy and ETCD_ settings stay out. GOGC trades memory for CPU, which is scarcer.
	cmd.Env = []string{"HOME=" + p.stateDir, "GOGC=200"}
	process, err := child.Start(cmd)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[name] = process
	return nil
}

func (p *controlPlane) kill(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if process := p.running[name]; process != nil {
		process.Kill()
		delete(p.running, name)
	}
}

// await retries check, which depends on the named program, until it passes.
func (p *controlPlane) await(ctx context.Context, name string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if err := p.crashed(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w\n%s", name, err, p.logTail(name))
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (p *controlPlane) crashed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, process := range p.running {
		select {
		case <-process.Done():
			return errors.Join(fmt.Errorf("%s ended:\n%s", name, p.logTail(name)), process.Wait())
		default:
		}
	}
	return nil
}

func (p *controlPlane) logTail(name string) string {
	log, err := os.ReadFile(p.logPath(name))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

// freePorts picks below the range that the kernel hands out, so that no other
// connection takes a port before its program binds it, or during a restart.
func freePorts(count int) ([]int, error) {
	var ports []int
	for range 1000 {
		port := 12000 + rand.IntN(20000)
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			continue
		}
		defer listener.Close()
		if ports = append(ports, port); len(ports) == count {
			return ports, nil
		}
	}
	return nil, errors.New("no free port on 127.0.0.1")
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
