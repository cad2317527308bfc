package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rollwatch/rollwatch/internal/sandbox/child"
)

// raceExitCode is how a binary built with -race reports a race.
const raceExitCode = 66

// Command is a program about to run. Its Cmd may be edited first.
type Command struct {
	Cmd *exec.Cmd
	t   *testing.T
}

// Command prepares a run of rollwatch in Dir, with a clean environment.
func (e *Env) Command(args ...string) *Command { return e.program(suite.binary, e.Kubeconfig, args) }

func (e *Env) program(path, kubeconfig string, args []string) *Command {
	cmd := exec.Command(path, args...)
	cmd.Dir = e.Dir
	cmd.Env = []string{
		"PATH=" + suite.path, "HOME=" + e.Home, "KUBECONFIG=" + kubeconfig,
		fmt.Sprintf("GORACE=halt_on_error=1 exitcode=%d atexit_sleep_ms=0", raceExitCode),
	}
	// A killed program's own children may still hold its pipes.
	cmd.WaitDelay = 5 * time.Second
	return &Command{Cmd: cmd, t: e.T}
}

// Run runs rollwatch to its end.
func (e *Env) Run(args ...string) *Result {
	e.T.Helper()
	return e.Command(args...).Run()
}

// Start runs rollwatch in the background.
func (e *Env) Start(args ...string) *Process {
	e.T.Helper()
	return e.Command(args...).Start()
}

// Deploy writes the documents to app.yaml and runs `rollwatch deploy -f app.yaml`.
func (e *Env) Deploy(documents ...Document) *Result {
	e.T.Helper()
	return e.Run("deploy", "-f", e.Write("app.yaml", documents...))
}

// Kubectl runs kubectl as the administrator, requires success, and returns its standard output.
func (e *Env) Kubectl(args ...string) string {
	e.T.Helper()
	path, err := e.Cluster.Kubectl(e.Ctx)
	e.Must(err)
	return e.program(path, e.adminKubeconfig, args).Run().Exits(0).Stdout
}

// Helm is Kubectl for helm.
func (e *Env) Helm(args ...string) string {
	e.T.Helper()
	path, err := e.Cluster.Helm(e.Ctx)
	e.Must(err)
	return e.program(path, e.adminKubeconfig, args).Run().Exits(0).Stdout
}

// Stdin sets the standard input.
func (c *Command) Stdin(text string) *Command {
	c.Cmd.Stdin = strings.NewReader(text)
	return c
}

// Env adds or overrides variables, each as NAME=value.
func (c *Command) Env(variables ...string) *Command {
	c.Cmd.Env = append(c.Cmd.Env, variables...)
	return c
}

// Run runs the command to its end.
func (c *Command) Run() *Result {
	c.t.Helper()
	return c.Start().Wait()
}

// Start runs the command in the background, until the test ends at the latest.
// A failed test prints the output of everything that it ran.
func (c *Command) Start() *Process {
	c.t.Helper()
	p := &Process{t: c.t, cmd: c.Cmd, started: time.Now()}
	if c.Cmd.Stdout == nil {
		c.Cmd.Stdout = io.MultiWriter(&p.stdout, &p.output)
	}
	if c.Cmd.Stderr == nil {
		c.Cmd.Stderr = io.MultiWriter(&p.stderr, &p.output)
	}
	var err error
	if p.child, err = child.Start(c.Cmd); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		p.child.Kill()
		if c.Cmd.ProcessState.ExitCode() == raceExitCode {
			c.t.Errorf("%s: data race", p)
		}
		if c.t.Failed() || testing.Verbose() {
			c.t.Logf("$ %s\n%s[%s]", p, p.Output(), c.Cmd.ProcessState)
		}
	})
	return p
}

// Process is a started command.
type Process struct {
	t                      *testing.T
	cmd                    *exec.Cmd
	child                  *child.Process
	started                time.Time
	stdout, stderr, output sharedBuffer
}

func (p *Process) String() string {
	return strings.Join(append([]string{filepath.Base(p.cmd.Path)}, p.cmd.Args[1:]...), " ")
}

// Output is both streams so far.
func (p *Process) Output() string { return p.output.String() }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.child.Done():
		return false
	default:
		return true
	}
}

// WaitFor waits until the output contains text.
func (p *Process) WaitFor(text string) *Process {
	p.t.Helper()
	for deadline := time.Now().Add(harnessPatience); ; time.Sleep(20 * time.Millisecond) {
		running := p.Running()
		if strings.Contains(p.Output(), text) {
			return p
		}
		if !running || time.Now().After(deadline) {
			p.t.Fatalf("%s: never said %q", p, text)
		}
	}
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) *Process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("%s: %v", p, err)
	}
	return p
}

// Kill is kill -9, and waits for the process to be gone.
func (p *Process) Kill() { p.child.Kill() }

// Wait waits for the process to end.
func (p *Process) Wait() *Result {
	p.t.Helper()
	select {
	case <-p.child.Done():
	case <-time.After(harnessPatience):
		p.t.Fatalf("%s: still running after %s", p, harnessPatience)
	}
	return &Result{
		Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String(), Output: p.Output(),
		Elapsed: time.Since(p.started), process: p,
	}
}

// Result is a finished command. Its assertions chain.
type Result struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr string
	Output         string // both streams
	Elapsed        time.Duration

	process *Process
}

// Exits stops the test unless the exit code is this one.
func (r *Result) Exits(code int) *Result {
	r.process.t.Helper()
	if r.Code != code {
		r.process.t.Fatalf("%s: exit code %d, want %d", r.process, r.Code, code)
	}
	return r
}

// Says requires each text on either stream.
func (r *Result) Says(texts ...string) *Result {
	r.process.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Output, text) {
			r.process.t.Errorf("%s: did not say %q", r.process, text)
		}
	}
	return r
}

// NeverSays forbids each text on both streams.
func (r *Result) NeverSays(texts ...string) *Result {
	r.process.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Output, text) {
			r.process.t.Errorf("%s: said %q", r.process, text)
		}
	}
	return r
}

// Matches requires the output to match a regular expression.
func (r *Result) Matches(pattern string) *Result {
	r.process.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(r.Output) {
		r.process.t.Errorf("%s: output does not match %q", r.process, pattern)
	}
	return r
}

type sharedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
