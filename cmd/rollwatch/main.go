// Command rollwatch applies Kubernetes manifests, watches each resource, and exits with a verdict.
package main

import (
	"context"
	"os"
	"os/signal"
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
	os.Exit(newApp().run(interruptible(), os.Args))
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
