package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Input says where the manifests are.
type Input struct {
	Paths     []string // files, directories, and "-" for Stdin
	Recursive bool
	Kustomize []string // directories that hold a kustomization
	Stdin     io.Reader
}

// Load reads all of the input. The error is Problems, and holds every mistake.
func Load(input Input) (Set, error) {
	l := loader{recursive: input.Recursive, seen: map[string]bool{}, named: map[string]bool{}, usable: map[string]int{}}
	for _, path := range input.Paths {
		l.named[realPath(path)] = true
	}
	for _, path := range input.Paths {
		if path == "-" {
			l.addStdin(input.Stdin)
		} else {
			l.addPath(path)
		}
	}
	for _, dir := range input.Kustomize {
		file, err := kustomize(dir)
		l.addFile(file, fromProgram, err)
	}
	if l.size > MaxInputBytes {
		return Set{}, l.problems
	}
	results, err := parseFiles(l.files)
	if err != nil {
		return Set{}, err
	}
	for i, r := range results {
		l.addResult(l.files[i], l.origins[i], r)
	}
	if len(l.objects)+len(l.ejson)+len(l.problems) == 0 {
		return Set{Warnings: l.warnings}, Problems{{Message: "the input holds no objects"}}
	}
	set, err := l.set()
	set.EJSON = l.ejson
	return set, err
}

// origin is how a file came to be in the input, which decides what it means if it is empty.
type origin int

const (
	fromName origin = iota
	fromDirectory
	fromProgram // stdin, a pipe or kustomize
)

type loader struct {
	result
	recursive bool
	// These three are keyed by real path.
	seen, named map[string]bool
	usable      map[string]int // files in each directory

	size    int
	files   []File
	origins []origin
	ejson   []File
}

func (l *loader) fail(path, message string) {
	l.problems = append(l.problems, Problem{Source: Source{File: path}, Message: message})
}

func (l *loader) warn(path, message string) {
	l.warnings = append(l.warnings, Problem{Source: Source{File: path}, Message: message})
}

func (l *loader) addStdin(stdin io.Reader) {
	if l.seen["-"] {
		return
	}
	l.seen["-"] = true
	if stdin == nil {
		stdin = strings.NewReader("")
	}
	file, err := Read(StdinName, stdin)
	l.addFile(file, fromProgram, err)
}

func (l *loader) addPath(path string) {
	info, err := os.Stat(path)
	switch {
	case strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://"):
		l.fail("", "URLs are not read; download the file, or pipe it to -f -")
	case path == "":
		l.fail("", "a file name is empty")
	case err != nil:
		l.problems = append(l.problems, fileProblem(path, err))
	case info.IsDir():
		if problems := len(l.problems); l.addDirectory(path) == 0 && len(l.problems) == problems {
			l.fail(path, l.emptyDirectoryMessage(path))
		}
	case !info.Mode().IsRegular():
		l.readFile(path, fromProgram)
	default:
		l.readFile(path, fromName)
	}
}

// firstVisit is false for a file or directory that was already reached, under any name.
func (l *loader) firstVisit(path string) bool {
	path = realPath(path)
	first := !l.seen[path]
	l.seen[path] = true
	return first
}

func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // pipes have no real path
		path = resolved
	}
	return path
}

// readFile returns false if the file turned out to be no manifest.
func (l *loader) readFile(path string, from origin) bool {
	switch {
	case extension(path) == ".erb":
		l.fail(path, "this is "+templateMessage("<%"))
	case isKustomization(filepath.Base(path)):
		l.fail(path, kustomizationMessage)
	case l.size <= MaxInputBytes:
		file, err := ReadFile(path)
		if err == nil && from == fromDirectory && extension(path) == ".json" && isOtherJSON(file) {
			l.warn(path, "skipped, since it is not a Kubernetes object")
			return false
		}
		if l.firstVisit(path) {
			l.addFile(file, from, err)
		}
	}
	return true
}

func (l *loader) addFile(file File, from origin, err error) {
	within := l.size <= MaxInputBytes
	l.size += len(file.Data)
	switch {
	case err != nil:
		l.problems = append(l.problems, fileProblem(file.Path, err))
	case l.size > MaxInputBytes:
		if within {
			l.fail(file.Path, errTooLarge.Error())
		}
	case extension(file.Path) == ".ejson":
		l.ejson = append(l.ejson, file)
	default:
		l.files, l.origins = append(l.files, file), append(l.origins, from)
	}
}

func (l *loader) addResult(file File, from origin, r result) {
	l.add(r)
	switch {
	case len(r.objects)+len(r.problems) > 0:
	case from == fromProgram:
		// Going on would prune all that the failed program should have printed.
		l.fail(file.Path, "is empty: it holds no objects; did the program that writes it fail?")
	case from == fromName || len(file.Data) == 0:
		l.warn(file.Path, "holds no objects")
	}
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// statProblem explains why an entry that a directory lists cannot be read.
func statProblem(path string, err error) Problem {
	if errors.Is(err, fs.ErrNotExist) {
		return Problem{Source: Source{File: path}, Message: "is a link to something that does not exist"}
	}
	return fileProblem(path, err)
}
