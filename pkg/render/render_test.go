package render

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func requireRuby(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("ruby"); err != nil {
		t.Fatal("this test needs `ruby` on PATH; `make test` provides it")
	}
}

type files map[string]string

// enter makes a directory with the files the current one.
func enter(t *testing.T, contents files) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range contents {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

type renderCase struct {
	name          string
	files         files
	options       Options // Paths defaults to the directory app
	want, warning string
}

func (c renderCase) run(t *testing.T) {
	enter(t, c.files)
	if c.options.Paths == nil {
		c.options.Paths = []string{"app"}
	}
	output, warnings, err := Render(t.Context(), c.options)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(c.want, string(output)); diff != "" {
		t.Error(diff)
	}
	if got := warnings.Error(); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
		t.Errorf("warnings are %q, want %q", got, c.warning)
	}
}

func TestWithoutRuby(t *testing.T) {
	t.Setenv("PATH", "")
	for _, c := range []renderCase{{
		name:    "variables",
		files:   files{"app/a.yml.erb": "a: <%= a %>-<%=b%>-<%= current_sha %>-<%= deployment_id %>"},
		options: Options{Bindings: []string{`a=x=1,"b=y,z"`}, CurrentSHA: "abc", TaskID: "task"},
		want:    "---\na: x=1-y,z-abc-task\n",
	}, {
		name:    "later bindings win, also over built-in variables",
		files:   files{"app/a.yaml.erb": "a: <%= a %> <%= b %> <%= c %> <%= current_sha %>\n", "b.yaml": "a: 1\nb: 512Mi\nc: 1.5", "c.json": `{"c": true}`},
		options: Options{Bindings: []string{"@b.yaml", "@c.json", `{"a": 2}`, "current_sha=mine"}, CurrentSHA: "abc"},
		want:    "---\na: 2 512Mi true mine\n",
	}, {
		name: "order",
		files: files{
			"z/2.yaml": "n: 2\n", "z/1.YML": "# c\n---\nn: 1\n", "z/secrets.ejson": "{}", "z/b.json": "{}", "z/sub/x.yaml": "n: x",
			"app/3.yaml": "n: 3 <%= kept %>", "6.yaml": "n: 6", "5.yaml": "\ufeffn: 5",
		},
		options: Options{Paths: []string{"6.yaml", "-", "z", "5.yaml", "app", "z/2.yaml"}, Stdin: strings.NewReader("n: 4<%= current_sha %>")},
		want:    "# c\n---\nn: 1\n---\nn: 2\n---\nn: 3 <%= kept %>\n---\nn: 4\n---\nn: 5\n---\nn: 6\n",
	}, {
		name:    "blank result",
		files:   files{"app/a.yml.erb": "<%= current_sha %>"},
		warning: "app/a.yml.erb: the result is blank",
	}, {
		name:    "JSON object in a directory",
		files:   files{"app/a.yml": "a: 1", "app/b.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`},
		want:    "---\na: 1\n",
		warning: "app/b.json: skipped",
	}} {
		t.Run(c.name, c.run)
	}

	enter(t, files{"a.yml.erb": "a: 1\nb: <%= 1 + 1 %>"})
	_, _, err := Render(t.Context(), Options{Paths: []string{"a.yml.erb"}})
	if err == nil || !strings.HasPrefix(err.Error(), "a.yml.erb:2: ") || !strings.Contains(err.Error(), "no `ruby` on PATH") {
		t.Errorf("got %v, want an error that asks for Ruby", err)
	}
}

func TestWithRuby(t *testing.T) {
	requireRuby(t)
	t.Setenv("LC_ALL", "C")
	for _, c := range []renderCase{{
		name: "code, with deeply merged bindings in their written order",
		files: files{
			"app/a.yml.erb": "<% env.each do |k, v| -%>\n<%= k %>: <%= v %>\n<% end -%>\ns: <%= current_sha.inspect %> <%= ' '.present? %> <%= Base64.strict_encode64('é') %>\n",
			"app/b.yml":     "b: 1\n",
			"b.yaml":        "env: {z: 1_000, a: é}",
		},
		options: Options{Bindings: []string{"@b.yaml", `{"env": {"m": 1.50}}`}},
		want:    "---\nz: 1000\na: é\nm: 1.5\ns: nil false w6k=\n---\nb: 1\n",
	}, {
		name: "partials",
		files: files{
			"app/a.yml.erb":               "<% mine = 1 -%>\nspec:\n  <<: <%= partial 'inner', size: 2 %>\n<%= partial 'whole' %>",
			"app/partials/inner.yaml.erb": "a: <%= size %> <%= locals[:size] %> <%= name %> <%= defined?(mine).inspect %>\nb: <%= partial 'first' %>\n",
			"app/partials/inner.yml.erb":  "wrong: extension",
			"app/partials/first.yaml.erb": "wrong: directory",
			"given/first.yml.erb":         "[é]",
			"partials/whole.yml.erb":      "---\nc: 1\n",
		},
		options: Options{Bindings: []string{"name=x"}, PartialsDir: "given"},
		want:    "---\nspec:\n  <<: {\"a\":\"2 2 x nil\",\"b\":[\"é\"]}\n---\nc: 1\n",
	}, {
		name:    "puts",
		files:   files{"app/a.yml.erb": "a: 1<% puts 'x'; STDOUT.puts 'y'; warn 'z' %>"},
		want:    "---\na: 1\n",
		warning: "puts",
	}} {
		t.Run(c.name, c.run)
	}
}

func TestErrorsGiveThePlaceAndNoValues(t *testing.T) {
	requireRuby(t)
	for _, c := range []struct{ template, binding, want string }{
		{template: "<%= missing %>", want: "app/b.yml.erb:2: undefined variable or method missing"},
		{template: "<%= secret.nope %>", want: "app/b.yml.erb:2: undefined method nope for String"},
		{template: "<%= send(secret) %>", want: "app/b.yml.erb:2: Ruby raised NoMethodError"},
		{template: "<%= Integer(secret) %>", want: "app/b.yml.erb:2: Ruby raised ArgumentError"},
		{template: "<%= {}.fetch(secret) %>", want: "app/b.yml.erb:2: Ruby raised KeyError"},
		{template: "<%= ENV.fetch('NOT_SET') %>", want: `app/b.yml.erb:2: key "NOT_SET" not found`},
		{template: `<% raise "bad #{secret}" %>`, want: "app/b.yml.erb:2: Ruby raised RuntimeError"},
		{template: `<% raise "set a region" %>`, want: "app/b.yml.erb:2: set a region"},
		{template: "<% abort secret %>", want: "app/b.yml.erb:2: Ruby raised SystemExit"},
		{template: "<% exit!(0) %>", want: "ruby ended before"},
		{template: "<% 1 +* 'hunter2' %>", want: "app/b.yml.erb:2: Ruby syntax error"},
		{template: "<%= partial 'absent' %>", want: `app/b.yml.erb:2: partial "absent" is not in`},
		{template: "<%= partial secret %>", want: "app/b.yml.erb:2: this partial is not in"},
		{template: "<%= partial 'raises' %>", want: "raises.yml.erb:3: undefined variable or method oops (included from app/b.yml.erb:2)"},
		{template: "<%= partial 'broken' %>", want: "broken.yml.erb is invalid YAML"},
		{template: "<%= partial 'loops' %>", want: "without end"},
		{template: "b: *<%= secret %>", want: "app/b.yml.erb:2: invalid YAML"},
		{template: "b: <%= secret + ': x' %>", want: "app/b.yml.erb: line 2 of the result: invalid YAML"},
		{template: "---\n<%= secret %>", want: "app/b.yml.erb:3: this document is not a mapping"},
		{binding: `{"a": hunter2}`, want: "word 2 of --bindings: it is not a valid JSON object"},
		{binding: `a="hunter2`, want: "word 2 of --bindings: it is not @file"},
		{binding: "=hunter2", want: "word 2 of --bindings: a key is not a Ruby variable name"},
		{binding: "@absent.yaml", want: "absent.yaml: no such file"},
		{binding: "@values.txt", want: "must end in"},
		{binding: "@broken.yaml", want: "broken.yaml:1: invalid YAML"},
		{template: "<% 1 %>", binding: "@symbol.yaml", want: "symbol.yaml: Ruby cannot load"},
	} {
		t.Run(c.template+c.binding, func(t *testing.T) {
			enter(t, files{
				"app/a.yml": "good: 1", "app/b.yml.erb": "a: <%= secret %>\n" + c.template + "\n",
				"partials/raises.yml.erb": "\n\n<%= oops %>", "partials/broken.yml.erb": "a: <%= secret %>: b", "partials/loops.yml.erb": "<%= partial 'loops' %>",
				"broken.yaml": "a: *hunter2", "symbol.yaml": "a: :hunter2",
			})
			output, _, err := Render(t.Context(), Options{Paths: []string{"app"}, Bindings: []string{"secret=hunter2", c.binding}})
			if output != nil || err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got output %q and error %v, want only %q", output, err, c.want)
			}
		})
	}
}

func TestBadInput(t *testing.T) {
	enter(t, files{"empty/notes.txt": "", "a.yml": "a: 1"})
	for want, options := range map[string]Options{
		"nothing to render":        {},
		"absent.yml: no such file": {Paths: []string{"absent.yml"}},
		"has no templates":         {Paths: []string{"empty", "a.yml"}},
		"<stdin>: is empty":        {Paths: []string{"-", "a.yml"}, Stdin: strings.NewReader("\n")},
		"cannot be blank":          {Paths: []string{"a.yml"}, CurrentSHA: " "},
	} {
		if output, _, err := Render(t.Context(), options); output != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got output %q and error %v, want only %q", output, err, want)
		}
	}
}

func TestDeploymentIDIsDrawnPerDirectory(t *testing.T) {
	const text = "id: <%= deployment_id %>"
	enter(t, files{"a/1.yml.erb": text, "a/2.yml.erb": text, "b/1.yml.erb": text})
	for sha, form := range map[string]string{"": `id: [0-9a-f]{16}\n`, "0123456789abcdef": `id: 01234567-[0-9a-f]{8}\n`} {
		output, _, err := Render(t.Context(), Options{Paths: []string{"a", "b"}, CurrentSHA: sha})
		ids := regexp.MustCompile(form).FindAllString(string(output), -1)
		if err != nil || len(ids) != 3 || ids[0] != ids[1] || ids[0] == ids[2] {
			t.Errorf("error %v, output:\n%s", err, output)
		}
	}
}

func TestCancelledContext(t *testing.T) {
	requireRuby(t)
	enter(t, files{"a.yml.erb": "<% sleep %>"})
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, _, err := Render(ctx, Options{Paths: []string{"a.yml.erb"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
