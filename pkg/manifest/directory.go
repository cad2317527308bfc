package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// addDirectory returns how many usable files the directory has.
func (l *loader) addDirectory(dir string) (usable int) {
	if !l.firstVisit(dir) {
		return l.usable[realPath(dir)]
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.problems = append(l.problems, fileProblem(dir, err))
	}
	// The other files are then patches and values, whose errors would bury the cause.
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return isKustomization(e.Name()) }); i >= 0 {
		l.fail(filepath.Join(dir, entries[i].Name()), kustomizationMessage)
		return 0
	}
	for _, entry := range entries {
		if !isClutter(entry.Name()) {
			usable += l.addEntry(filepath.Join(dir, entry.Name()))
		}
	}
	l.usable[realPath(dir)] = usable
	return usable
}

func (l *loader) addEntry(path string) (usable int) {
	name := filepath.Base(path)
	wanted := isYAML(name) || extension(name) == ".json" || name == "secrets.ejson" ||
		extension(name) == ".erb" && isYAML(name[:len(name)-len(".erb")])
	info, err := os.Stat(path)
	switch {
	case err != nil && wanted:
		l.problems = append(l.problems, statProblem(path, err))
	case err != nil:
		l.warnings = append(l.warnings, statProblem(path, err))
	case info.IsDir():
		return l.addSubdirectory(path)
	case wanted && !info.Mode().IsRegular():
		l.fail(path, "is not a regular file")
	case wanted:
		if l.readFile(path, fromDirectory) {
			return 1
		}
	case resemblesManifest(name):
		l.warn(path, "skipped: only .yaml, .yml, .json and secrets.ejson are read from a directory")
	}
	return 0
}

func (l *loader) addSubdirectory(path string) (usable int) {
	hidden := strings.HasPrefix(filepath.Base(path), ".")
	switch {
	case l.recursive && !hidden:
		return l.addDirectory(path)
	case l.named[realPath(path)] || !l.recursive && hidden || !holdsYAML(path, searchDepth):
	case hidden:
		l.warn(path, "skipped, since it is hidden; name it with -f to read it")
	default:
		l.warn(path, "skipped, though it holds YAML files; -R reads subdirectories")
	}
	return 0
}

func (l *loader) emptyDirectoryMessage(dir string) string {
	message := "the directory has no manifests (.yaml, .yml, .json or secrets.ejson)"
	if !l.recursive && holdsYAML(dir, searchDepth) {
		message += "; -R reads its subdirectories"
	}
	return message
}

// searchDepth bounds the look into a skipped directory, which only serves a warning.
const searchDepth = 3

func holdsYAML(dir string, depth int) bool {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be warned about
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if entry.IsDir() {
			return depth > 1 && holdsYAML(filepath.Join(dir, entry.Name()), depth-1)
		}
		return isYAML(entry.Name())
	})
}

func isYAML(name string) bool { return extension(name) == ".yaml" || extension(name) == ".yml" }

// isClutter recognises the inner copies of a mounted ConfigMap, macOS's resource forks and Emacs's locks.
func isClutter(name string) bool {
	return strings.HasPrefix(name, "..") || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#")
}

// resemblesManifest is true for names such as web.yaml.txt and web.yaml.tpl, but not for backups.
func resemblesManifest(name string) bool {
	switch ext := extension(name); ext {
	case ".ejson", ".jsonl", ".ndjson":
		return true
	case ".txt", ".tpl", ".tmpl", ".template", ".gotmpl", ".j2", ".gz":
		return isYAML(strings.TrimSuffix(strings.ToLower(name), ext))
	}
	return false
}
