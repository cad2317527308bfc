package child

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
)

const parentRole = "CHILD_TEST_PARENT"

// The test binary doubles as the parent that gets killed.
func TestMain(m *testing.M) {
	if os.Getenv(parentRole) == "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("sh", "-c", "echo started; read line; echo survived")
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	process, err := Start(cmd)
	if err != nil || process.Wait() != nil {
		os.Exit(1)
	}
}

func TestChildDiesWithItsParent(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	childInput, input, err := os.Pipe()
	must(err)
	output, childOutput, err := os.Pipe()
	must(err)
	defer output.Close()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stdin, cmd.Stdout = append(os.Environ(), parentRole+"=1"), childInput, childOutput
	parent, err := Start(cmd)
	must(err)
	childInput.Close()
	childOutput.Close()

	lines := bufio.NewReader(output)
	_, err = lines.ReadString('\n')
	must(err)
	parent.Kill()
	input.Close()
	if rest, err := io.ReadAll(lines); err != nil || len(rest) > 0 {
		t.Errorf("after the kill: %q, %v", rest, err)
	}
}
