package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// files maps paths to contents; "-> target" makes a symbolic link.
type files map[string]string

func (fs files) enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range fs {
		err := os.MkdirAll(filepath.Dir(path), 0o750)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestLoad(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	for _, c := range []struct {
		name               string
		files              files
		args, stdin        string
		want, warning, err string
	}{
		{name: "directory", files: files{"d/b.YAML": b, "d/a.yml": a, "d/c.json": configMapJSON("c"), "d/README.md": "", "d/a.yml.bak": a, "d/._a.yml": "\x00", "d/partials/p.yml.erb": ""},
			args: "d", want: "a@d/a.yml:1 b@d/b.YAML:1 c@d/c.json:1"},
		{name: "any named file, and stdin", files: files{"a.txt": a}, args: "- a.txt -", stdin: b, want: "b@<stdin>:1 a@a.txt:1"},
		{name: "one file under several names", files: files{"d/a.yml": a, "d/b.yml": "-> a.yml"}, args: "d d/a.yml ./d", want: "a@d/a.yml:1"},
		{name: "links with a loop", files: files{"d/a.yml": a, "d/loop": "-> .", "d/out": "-> ../e", "e/b.yml": b}, args: "-R d", want: "a@d/a.yml:1 b@d/out/b.yml:1"},
		{name: "mounted ConfigMap", files: files{"d/..2026/a.yml": a, "d/..data": "-> ..2026", "d/a.yml": "-> ..data/a.yml"}, args: "-R d", want: "a@d/a.yml:1"},
		{name: "subdirectory", files: files{"d/a.yml": a, "d/s/t/b.yml": b}, args: "d", want: "a@d/a.yml:1", warning: "d/s: skipped"},
		{name: "subdirectory that is named too", files: files{"d/a.yml": a, "d/s/b.yml": b}, args: "d d/s", want: "a@d/a.yml:1 b@d/s/b.yml:1"},
		{name: "hidden directory", files: files{"d/a.yml": a, "d/.ci/b.yml": b, "d/.git/HEAD": ""}, args: "-R d", want: "a@d/a.yml:1", warning: "d/.ci: skipped"},
		{name: "saved by Notepad", files: files{"d/a.yml": a, "d/b.yml.txt": b}, args: "d", want: "a@d/a.yml:1", warning: "d/b.yml.txt: skipped"},
		{name: "bindings", files: files{"d/a.yml": a, "d/b.json": `{"kind": "x"}`}, args: "d", want: "a@d/a.yml:1", warning: "d/b.json: skipped"},
		{name: "empty file", files: files{"a.yml": a, "b.yml": ""}, args: "a.yml b.yml", want: "a@a.yml:1", warning: "b.yml: holds no objects"},
		{name: "EJSON alone", files: files{"d/secrets.ejson": "{}"}, args: "d d/secrets.ejson", want: " d/secrets.ejson"},
		{name: "kustomize", files: files{"d/kustomization.yaml": "namePrefix: x-\nresources: [a.yml]", "d/a.yml": a}, args: "-k=d", want: "x-a@d (kustomized):1"},

		{name: "all at once", files: files{"a.yml": "a"}, args: "absent a.yml", err: "absent: no such file or directory\na.yml:1: this is a string"},
		{name: "empty stdin", files: files{"a.yml": a}, args: "a.yml -", stdin: "# c\n---\n", err: "<stdin>: is empty"},
		{name: "empty List on stdin", files: files{"secrets.ejson": "{}"}, args: "secrets.ejson -", stdin: "kind: List\nitems: []", err: "<stdin>: is empty"},
		{name: "no input", err: "no objects"},
		{name: "only comments", files: files{"d/a.yml": "# c"}, args: "d", err: "no objects"},
		{name: "no usable file", files: files{"a.yml": a, "d/b.json": "[]"}, args: "a.yml d", warning: "skipped", err: "d: the directory has no manifests"},
		{name: "broken JSON object", files: files{"d/a.yml": a, "d/b.json": configMapJSON("b")[:50]}, args: "d", err: "d/b.json:1: invalid JSON"},
		{name: "incomplete JSON object", files: files{"d/b.json": `{"kind": "Pod", "metadata": {"name": "b"}}`}, args: "d", err: "apiVersion is missing"},
		{name: "named bindings", files: files{"b.json": `{"a": 1}`}, args: "b.json", err: "not a Kubernetes object"},
		{name: "ERB", files: files{"d/a.yml": a, "d/b.yml.erb": b}, args: "d", err: "d/b.yml.erb: this is an unrendered ERB"},
		{name: "dangling link", files: files{"d/a.yml": a, "d/b.yml": "-> gone"}, args: "d", err: "d/b.yml: is a link"},
		{name: "kustomization under -f", files: files{"d/kustomization.yaml": "", "d/a.yml": a}, args: "d", err: "with -k"},
		{name: "no kustomization", files: files{"d/a.yml": a}, args: "-k=d", err: "d: kustomize: unable to find"},
		{name: "bad secret literal", files: files{"d/kustomization.yaml": "secretGenerator: [{name: s, literals: [hunter2]}]"}, args: "-k=d", err: "literal sources (the rest"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.files.enter(t)
			input := Input{Stdin: strings.NewReader(c.stdin)}
			for arg := range strings.FieldsSeq(c.args) {
				if dir, found := strings.CutPrefix(arg, "-k="); found {
					input.Kustomize = append(input.Kustomize, dir)
				} else if arg == "-R" {
					input.Recursive = true
				} else {
					input.Paths = append(input.Paths, arg)
				}
			}
			set, err := Load(input)
			checkContains(t, "error", message(err), c.err)
			checkContains(t, "warnings", set.Warnings.Error(), c.warning)
			got := places(set.Objects)
			for _, file := range set.EJSON {
				got += " " + file.Path
			}
			if err == nil && got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestLoadFromProcessSubstitution(t *testing.T) {
	for content, want := range map[string]string{configMap("a"): "", "": "is empty"} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_, err = writer.WriteString(content)
		if err := errors.Join(err, writer.Close()); err != nil {
			t.Fatal(err)
		}
		_, err = Load(Input{Paths: []string{fmt.Sprint("/dev/fd/", reader.Fd())}})
		checkContains(t, "error", message(errors.Join(err, reader.Close())), want)
	}
}

type endlessReader struct{}

func (endlessReader) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessStdinIsRefused(t *testing.T) {
	_, err := Load(Input{Paths: []string{"-"}, Stdin: endlessReader{}})
	checkContains(t, "error", message(err), errTooLarge.Error())
}
