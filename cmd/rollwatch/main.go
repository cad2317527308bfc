// Command rollwatch applies Kubernetes manifests, watches each resource, and exits with a verdict.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/rollwatch/rollwatch/pkg/deploy"
)

// lastResort ends an interrupted run that is stuck, as on an output pipe that nobody reads.
const lastResort = 5 * time.Second

func main() {
	klog.SetLogger(logr.Discard()) // client-go's logs would bypass redaction
	tuneCollector()
	os.Exit(newApp().run(interruptible(), os.Args))
}

// tuneCollector lets a small run finish without any garbage collection. From
// the first one on, it spends spare CPU to keep a large run's memory low.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const untilFirst, afterwards = 400, 40 // the first comes at 16 MB
	debug.SetGCPercent(untilFirst)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, afterwards)
}

// interruptible returns a context that a signal cancels. Further signals are
// ignored: process groups and wrappers often deliver two, and the lock has to be freed.
func interruptible() context.Context {
	// A closed pipe, as after "| head", must not kill a deploy halfway.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		code := deploy.ExitInterrupted
		if <-signals == syscall.SIGTERM {
			code = 128 + int(syscall.SIGTERM)
		}
		cancel(deploy.Interrupt{ExitCode: code})
		time.Sleep(lastResort)
		os.Exit(code)
	}()
	return ctx
}
