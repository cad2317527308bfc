// Package tools finds the programs that development needs, on PATH or else by
// installing them from conda-forge into the user's cache directory.
package tools

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// DefaultKubernetesVersion is installed when no version is asked for.
const DefaultKubernetesVersion = "1.34.3"

// Program is an executable and the conda-forge package that holds it.
type Program struct {
	Name    string
	Package string
	// Version is what to install: a release ("1.34.3") or a series ("1.30").
	Version string
	// Accept is the release or series that a copy on PATH must be. Empty accepts any.
	Accept string
	// VersionArgs make the program print its version.
	VersionArgs []string
}

// The programs whose version does not follow that of Kubernetes.
var (
	Etcd         = Program{Name: "etcd", Package: "etcd", Version: "3.4.16"}
	Ruby         = Program{Name: "ruby", Package: "ruby", Version: "3"}
	Helm         = Program{Name: "helm", Package: "kubernetes-helm", Version: "4.2.0", Accept: "4", VersionArgs: []string{"version", "--short"}}
	GolangciLint = Program{Name: "golangci-lint", Package: "golangci-lint", Version: "2.12.2", Accept: "2.12.2", VersionArgs: []string{"version"}}
	Goreleaser   = Program{Name: "goreleaser", Package: "goreleaser", Version: "2.11.2", Accept: "2", VersionArgs: []string{"--version"}}
)

// Server is a control plane program such as kube-apiserver. With an empty
// version any copy on PATH will do.
func Server(name, version string) Program {
	p := Program{Name: name, Package: "kubernetes-server", Version: version, Accept: version, VersionArgs: []string{"--version"}}
	if version == "" {
		p.Version = DefaultKubernetesVersion
	}
	return p
}

// Kubectl is the kubectl of a Kubernetes series such as "1.34".
func Kubectl(series string) Program {
	return Program{Name: "kubectl", Package: "kubernetes-client", Version: series, Accept: series, VersionArgs: []string{"version", "--client"}}
}

// Find returns the program's path, installing it first if need be.
func (p Program) Find(ctx context.Context) (string, error) {
	if path, err := exec.LookPath(p.Name); err == nil && p.accepts(ctx, path) {
		return path, nil
	}
	return p.install(ctx)
}

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (p Program) accepts(ctx context.Context, path string) bool {
	if p.Accept == "" {
		return true
	}
	// gcloud's kubectl is a wrapper that asks the current cluster which kubectl to run.
	if target, _ := filepath.EvalSymlinks(path); strings.Contains(target, "google-cloud") {
		return false
	}
	out, err := exec.CommandContext(ctx, path, p.VersionArgs...).Output()
	return err == nil && strings.HasPrefix(versionPattern.FindString(string(out))+".", p.Accept+".")
}
