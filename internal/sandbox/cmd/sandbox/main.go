// Command sandbox keeps a sandbox cluster up until it is interrupted, or runs the demo on one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"k8s.io/klog/v2"

	"github.com/rollwatch/rollwatch/internal/sandbox"
)

func main() {
	log.SetFlags(0)
	klog.SetLogger(klog.New(nil))
	dir := flag.String("dir", "", "keep the kubeconfig and logs in this `directory` (default: a temporary one)")
	binary := flag.String("demo", "", "run the demo with this rollwatch `binary`, then stop")
	flag.Parse()
	if err := run(*dir, *binary); err != nil {
		log.Fatal(err)
	}
}

func run(dir, binary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if dir != "" {
		lock, err := claimDir(dir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}

	log.Println("Starting a Kubernetes control plane on loopback...")
	cluster, err := sandbox.Start(ctx, sandbox.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	log.Printf("Kubernetes %s is up, with simulated nodes.", cluster.Version)
	if binary != "" {
		return demo(ctx, cluster, binary)
	}
	log.Println("Ctrl-C stops it. To use it, run this in another terminal:")
	fmt.Printf("export KUBECONFIG=%q\n", cluster.Kubeconfig)
	<-ctx.Done()
	return nil
}

// claimDir keeps a second sandbox from overwriting the first one's kubeconfig.
func claimDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, fmt.Errorf("another sandbox is using %s; choose a different directory", dir)
	}
	return lock, nil
}
