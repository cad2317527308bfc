// Command stopwatch runs a program, with its output on stderr, and prints
// "START END PEAK CODE": Unix nanoseconds, resident bytes and the exit code.
//
// It exists because Linux starts a child's peak memory at its parent's, and the
// benchmark itself is large.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/rollwatch/rollwatch/internal/sandbox/child"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: stopwatch PROGRAM [ARG...]")
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	start := time.Now()
	process, err := child.Start(cmd)
	if err != nil {
		log.Fatal(err)
	}
	<-process.Done()
	end := time.Now()

	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	fmt.Println(start.UnixNano(), end.UnixNano(), peak, cmd.ProcessState.ExitCode())
}
