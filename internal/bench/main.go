// Command bench times rollwatch against its peers on the sandbox and prints
// Markdown tables. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/klog/v2"
)

// bench is one run's settings and results.
type bench struct {
	modes, links, tools, steps []string
	sizes                      []int
	rounds, crowd              int
	count                      bool
	rollwatch, chart           string

	dir        string // helper programs and each trial's files
	kubernetes string // the version that the trials ran on
	failures   []error
}

const (
	modeDeploy   = "deploy"
	modeCrowded  = "crowded"
	modeCommands = "commands"
	modeChart    = "chart"
)

func main() {
	log.SetFlags(0)
	klog.SetLogger(klog.New(nil))
	if err := parseFlags().run(); err != nil {
		log.Fatal(err)
	}
}

func parseFlags() *bench {
	b := &bench{sizes: []int{10, 200, 2000}}
	choice(&b.modes, "modes", []string{modeDeploy, modeCrowded, modeCommands})
	choice(&b.links, "links", []string{loopback, delayed})
	choice(&b.steps, "steps", steps)
	choice(&b.tools, "tools", []string{rollwatch, bareLoop, kubectl, helm, kapp, krane})
	b.tools = slices.DeleteFunc(b.tools, func(tool string) bool {
		_, err := exec.LookPath(tool)
		return err != nil && (tool == kapp || tool == krane)
	})
	flag.Func("sizes", "object counts, each a multiple of 5 from 10 up (default 10,200,2000)", func(list string) error {
		b.sizes = nil
		for text := range strings.SplitSeq(list, ",") {
			size, err := strconv.Atoi(text)
			if err != nil || size < 2*objectsPerApp || size%objectsPerApp != 0 {
				return fmt.Errorf("%q is not a multiple of 5 from 10 up", text)
			}
			b.sizes = append(b.sizes, size)
		}
		slices.Sort(b.sizes)
		return nil
	})
	flag.IntVar(&b.rounds, "rounds", 3, "timed runs behind each median")
	flag.IntVar(&b.crowd, "crowd", 5000, "how many pods, and as many Secrets, crowd the namespace")
	flag.BoolVar(&b.count, "count", true, "count API requests in one more, untimed round")
	flag.StringVar(&b.rollwatch, "rollwatch", "bin/rollwatch", "the `binary` to measure")
	flag.Func("chart", "time only this `file` of manifests, rendered for the namespace "+chartNamespace, func(file string) error {
		b.chart, b.modes = file, []string{modeChart}
		return nil
	})
	flag.Parse()
	return b
}

// choice defines a flag that picks some of the options, all by default.
func choice(chosen *[]string, name string, options []string) {
	*chosen = slices.Clone(options)
	all := strings.Join(options, ",")
	flag.Func(name, "some of "+all, func(list string) error {
		*chosen = strings.Split(list, ",")
		for _, item := range *chosen {
			if !slices.Contains(options, item) {
				return fmt.Errorf("%q is not one of %s", item, all)
			}
		}
		return nil
	})
}

func (b *bench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.rollwatch, err = filepath.Abs(b.rollwatch); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "rollwatch-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.buildHelpers(ctx); err != nil {
		return err
	}

	for _, mode := range b.modes {
		switch mode {
		case modeDeploy:
			b.printDeploys(b.measureDeploys(ctx))
		case modeCrowded:
			b.printCrowded(b.measureCrowded(ctx))
		case modeCommands:
			b.printCommands(b.measureCommands(ctx))
		case modeChart:
			b.printChart(b.measureChart(ctx))
		}
	}
	fmt.Printf("\nMedians of %d rounds. Kubernetes %s, %s/%s, %d CPUs shared with the control plane.\n",
		b.rounds, b.kubernetes, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	return errors.Join(append(b.failures, ctx.Err())...)
}

// buildHelpers uses the flags of a release build, so that the bare loop starts as fast as rollwatch can.
func (b *bench) buildHelpers(ctx context.Context) error {
	const prefix = "github.com/rollwatch/rollwatch/internal/bench/"
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.dir, prefix+"bareloop", prefix+"stopwatch")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the helpers: %w\n%s", err, out)
	}
	return nil
}

// attempt runs one trial. A failure is kept for the exit status, and does not cost the other results.
func (b *bench) attempt(ctx context.Context, what string, trial func() error) {
	if ctx.Err() != nil {
		return
	}
	log.Println(what)
	if err := trial(); err != nil && ctx.Err() == nil {
		log.Println("  failed:", err)
		b.failures = append(b.failures, fmt.Errorf("failed: %s", what))
	}
}
