//go:build unix

package e2e

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// screenRun is an 80-column pseudo-terminal on a command's stderr.
type screenRun struct {
	*Process
	screen  sharedBuffer
	drained chan struct{}
}

func startOnTerminal(e *Env, command *Command) *screenRun {
	e.T.Helper()
	master, tty, err := pty.Open()
	e.Must(err)
	e.T.Cleanup(func() { master.Close() })
	e.Must(pty.Setsize(master, &pty.Winsize{Cols: 80, Rows: 24}))
	command.Cmd.Stderr = tty
	terminal := &screenRun{Process: command.Start(), drained: make(chan struct{})}
	e.Must(tty.Close())
	go func() {
		defer close(terminal.drained)
		_, _ = io.Copy(&terminal.screen, master) // ends with an error when the command does
	}()
	return terminal
}

// exits returns all that was written to the terminal.
func (o *screenRun) exits(code int) string {
	o.Wait().Exits(code)
	<-o.drained
	return o.screen.String()
}

var colourCode = regexp.MustCompile(`\x1b\[[\d;]+m`)

func TestOutputLiveView(t *testing.T) {
	e := NewEnv(t)
	e.Write("app.yaml", Deployment("web", "sim/unready").Replicas(2))
	for _, noColor := range []string{"", "1"} {
		terminal := startOnTerminal(e, e.Command("deploy", "-f", "app.yaml").Env("TERM=xterm", "NO_COLOR="+noColor))
		e.Eventually("a live row", func() bool {
			return strings.Contains(colourCode.ReplaceAllString(terminal.screen.String(), ""), "Deployment/web ░░░░░░░░░░ 0/2 ")
		})
		terminal.Signal(os.Interrupt)
		screen := terminal.exits(130)

		if coloured := colourCode.MatchString(screen); coloured != (noColor == "") {
			t.Errorf("NO_COLOR=%s gave %q", noColor, screen)
		}
		lastDraw := screen[strings.LastIndex(screen, "\x1b[?25l"):]
		if !strings.Contains(lastDraw, "\x1b[J") || !strings.Contains(lastDraw, "\x1b[?25h") || strings.Contains(lastDraw, "░") ||
			!strings.Contains(lastLine(lastDraw), "Result: INTERRUPTED") {
			t.Errorf("the terminal was not left clean: %q", lastDraw)
		}
	}
}

func TestOutputOnATerminalThatNobodyWatches(t *testing.T) {
	e := NewEnv(t)
	for setting, unwanted := range map[string]string{"CI=true": "\x1b[?25l", "TERM=dumb": "\x1b"} {
		e.Write("app.yaml", Deployment("web", "sim/ok/ready-1s").Logs(setting))
		screen := startOnTerminal(e, e.Command("deploy", "-f", "app.yaml").Env(setting)).exits(0)
		if strings.Contains(screen, unwanted) || !regexp.MustCompile(`\d\d:\d\d:\d\d `).MatchString(screen) {
			t.Errorf("%s gave %q", setting, screen)
		}
	}
}

func TestOutputColourIsDecidedPerStream(t *testing.T) {
	e := NewEnv(t)
	terminal := startOnTerminal(e, e.Command("plan", "-f", e.Write("app.yaml", ConfigMap("settings"))).Env("TERM=xterm"))
	if screen := terminal.exits(0); !colourCode.MatchString(screen) {
		t.Errorf("no colour on the terminal: %q", screen)
	}
	terminal.Wait().Says("+kind: ConfigMap").NeverSays("\x1b")
}
