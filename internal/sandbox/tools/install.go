package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// install gives each package version a prefix of its own, so versions never conflict.
func (p Program) install(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "rollwatch", "tools")
	prefix := filepath.Join(root, p.Package+"-"+p.Version)
	path := filepath.Join(prefix, "bin", p.Name)
	// Only this marker tells a finished install from an interrupted one.
	marker := filepath.Join(prefix, ".installed")
	if exists(marker) {
		return path, nil
	}

	installer, found := findInstaller()
	if !found {
		return "", fmt.Errorf("%s %s is needed: put it on PATH, or install micromamba, mamba or conda and it will be fetched from conda-forge", p.Name, p.Version)
	}
	lock, err := lockDir(root)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(marker) {
		return path, nil
	}

	fmt.Fprintf(os.Stderr, "Installing %s %s into %s\n", p.Package, p.Version, prefix)
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, installer, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", p.Package+"="+p.Version)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("installing %s %s: %w\n%s", p.Package, p.Version, err, out)
	}
	return path, os.WriteFile(marker, nil, 0o644)
}

func findInstaller() (path string, found bool) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	return "", false
}

// lockDir waits for other installs. The lock ends when the file is closed or the process dies.
func lockDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, ".lock"))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		file.Close()
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
