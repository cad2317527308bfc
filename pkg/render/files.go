package render

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

const secretsFile = "secrets.ejson"

// readTemplates keeps krane's order: directories as given, stdin, then named files, sorted.
func (r *renderer) readTemplates(paths []string, stdin io.Reader) []*template {
	if len(paths) == 0 {
		r.fail(manifest.Source{}, "there is nothing to render; name files or directories with -f")
	}
	var templates []*template
	seen := map[string]bool{}
	add := func(path string) {
		full := absolute(path)
		if seen[full] || filepath.Base(path) == secretsFile {
			return
		}
		seen[full] = true
		file, err := manifest.ReadFile(path)
		if err != nil {
			r.failWith(err)
		}
		templates = append(templates, &template{File: file, dir: filepath.Dir(full), isERB: strings.EqualFold(filepath.Ext(path), ".erb")})
	}
	named := map[string]string{}
	for _, path := range paths {
		if path == "-" {
			continue
		}
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			named[absolute(path)] = path
			continue
		}
		for _, file := range r.listDirectory(path) {
			add(file)
		}
	}
	if slices.Contains(paths, "-") {
		templates = append(templates, r.readStdin(stdin))
	}
	for _, full := range slices.Sorted(maps.Keys(named)) {
		add(named[full])
	}
	return templates
}

func (r *renderer) readStdin(stdin io.Reader) *template {
	if stdin == nil {
		stdin = strings.NewReader("")
	}
	file, err := manifest.Read(manifest.StdinName, stdin)
	if err != nil {
		r.failWith(err)
	} else if len(bytes.TrimSpace(file.Data)) == 0 {
		// Printing the other files would hide the failure from the deploy that reads them.
		r.fail(manifest.Source{File: manifest.StdinName}, "is empty; did the program that writes it fail?")
	}
	return &template{File: file, isERB: true}
}

func (r *renderer) listDirectory(dir string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.failWith(err)
		return nil
	}
	var paths []string
	for _, entry := range entries {
		name, path := strings.ToLower(entry.Name()), filepath.Join(dir, entry.Name())
		extension := filepath.Ext(strings.TrimSuffix(name, ".erb"))
		switch {
		case entry.IsDir(), strings.HasPrefix(name, "._"), strings.HasPrefix(name, ".#"):
		case extension == ".yaml", extension == ".yml", entry.Name() == secretsFile:
			paths = append(paths, path)
		case extension == ".json" && holdsObjects(path):
			r.warn(path, "skipped, though it holds Kubernetes objects; name it with -f to include it")
		}
	}
	if len(paths) == 0 {
		r.fail(manifest.Source{File: dir}, "the directory has no templates (.yaml, .yml, .yaml.erb or .yml.erb)")
	}
	return paths
}

// holdsObjects tells a JSON manifest from a bindings file.
func holdsObjects(path string) bool {
	set, err := manifest.Load(manifest.Input{Paths: []string{path}})
	return err == nil && len(set.Objects) > 0
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
