package kraneargs

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// newRoot builds commands like rollwatch's, which describe in *parsed what pflag made of their arguments.
func newRoot(parsed *string) *cobra.Command {
	root := &cobra.Command{Use: "rollwatch"}
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	root.PersistentFlags().StringP("namespace", "n", "", "")
	root.PersistentFlags().Bool("verbose", false, "")
	add := func(name string, lists ...string) *pflag.FlagSet {
		command := &cobra.Command{Use: name, Run: func(command *cobra.Command, args []string) {
			words := append([]string{name}, args...)
			command.Flags().Visit(func(flag *pflag.Flag) { words = append(words, flag.Name+":"+flag.Value.String()) })
			*parsed = strings.Join(words, " ")
		}}
		root.AddCommand(command)
		for _, list := range lists {
			command.Flags().StringArrayP(list, map[string]string{"filenames": "f"}[list], nil, "")
			command.Flags().Lookup(list).Annotations = map[string][]string{List: nil}
		}
		command.Flags().Bool("verify-result", true, "")
		command.Flags().Duration("global-timeout", 5*time.Minute, "")
		command.Flags().String("selector", "", "")
		return command.Flags()
	}
	deploy := add("deploy", "filenames", "protected-namespaces")
	deploy.Bool("prune", true, "")
	deploy.Bool("stdin", false, "")
	deploy.BoolP("recursive", "R", false, "")
	add("delete", "filenames").Bool("no-hooks", false, "")
	add("global-deploy", "filenames")
	add("watch", "filenames")
	add("render", "filenames", "bindings")
	add("restart", "deployments", "statefulsets", "daemonsets")
	run := add("run", "command")
	run.StringP("template", "f", "", "")
	run.String("arguments", "", "")
	return root
}

// words splits at spaces; a + is a space inside a word.
func words(line string) []string {
	args := strings.Fields(line)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "+", " ")
	}
	return args
}

var forms = []struct{ line, want string }{
	{"deploy ns ctx -f a b", "deploy ns ctx filenames:[a,b]"},
	{"deploy ns ctx -f=a b", "deploy ns ctx filenames:[a,b]"},
	{"deploy -fa b", "deploy filenames:[a,b]"},
	{"deploy -f a -f b", "deploy filenames:[a,b]"},
	{"deploy -f a,b", `deploy filenames:["a,b"]`},
	{"deploy -f a ns ctx", "deploy filenames:[a,ns,ctx]"},
	{"deploy -f a -- ns --no-prune", "deploy ns --no-prune filenames:[a]"},
	{"deploy --stdin -f dir/secrets.ejson", "deploy filenames:[dir/secrets.ejson] stdin:true"},
	{"deploy -f dir/secrets.ejson -", "deploy filenames:[dir/secrets.ejson,-]"},
	{"deploy -f - dir/secrets.ejson", "deploy filenames:[-,dir/secrets.ejson]"},
	{"deploy --filenames=-", "deploy filenames:[-]"},
	{"deploy -Rf a b", "deploy filenames:[a,b] recursive:true"},
	{"deploy -f --prune", "error: flag needs an argument: --filenames"},
	{"deploy --protected-namespaces a b --prune", "deploy protected-namespaces:[a,b] prune:true"},
	{"deploy --protected-namespaces=", "deploy protected-namespaces:[]"},
	{"deploy --protected-namespaces ''", "deploy protected-namespaces:['']"},
	{"watch Job/a -f x y", "watch Job/a filenames:[x,y]"},
	{"restart ns ctx --deployments=web jobs --daemonsets a --statefulsets b c", "restart ns ctx daemonsets:[a] deployments:[web,jobs] statefulsets:[b,c]"},
	{"render --bindings=environment=x", "render bindings:[environment=x]"},
	{"render --bindings=@a.yaml @b.yaml k=v", "render bindings:[@a.yaml,@b.yaml,k=v]"},

	{"deploy --prune ns ctx", "deploy ns ctx prune:true"},
	{"deploy --no-prune ns", "deploy ns prune:false"},
	{"deploy --skip-prune", "deploy prune:false"},
	{"deploy --no_prune --verify_result=false", "deploy prune:false verify-result:false"},
	{"deploy --prune false --stdin true", "deploy prune:false stdin:true"},
	{"deploy --prune FALSE --stdin TRUE", "deploy prune:false stdin:true"},
	{"deploy --prune f --stdin t", "deploy prune:false stdin:true"},
	{"deploy --prune F --stdin T", "deploy prune:false stdin:true"},
	{"deploy ns ctx --prune no", "deploy ns ctx no prune:true"},
	{"deploy --no-prune=true", "error: unknown flag: --no-prune"},
	{"deploy --no-selector", "error: unknown flag: --no-selector"},
	{"delete --no-hooks", "delete no-hooks:true"},
	{"deploy --unknown", "error: unknown flag: --unknown"},

	{"run ns ctx -f task extra", "run ns ctx extra template:task"},
	{"run --arguments -a+/", "run arguments:-a /"},
	{"run --arguments -l", "run arguments:-l"},
	{"run --command rake db:migrate", "run command:[rake,db:migrate]"},
	{"run --command sh -c x", "error: unknown shorthand flag: 'c' in -c"},
	{"run --command sh --command=-c x", "run command:[sh,-c,x]"},
	{"deploy --global-timeout --no-prune", "deploy prune:false"},
	{"deploy --global_timeout 1m", "deploy global-timeout:1m0s"},
	{"deploy --selector --no-prune", "error: flag needs an argument: --selector"},
	{"deploy --selector a_b=c_d", "deploy selector:a_b=c_d"},

	{"global_deploy ctx", "global-deploy ctx"},
	{"g ctx", "global-deploy ctx"},
	{"dep dep", "deploy dep"},
	{"re", `error: unknown command "re" for "rollwatch"`},
	{"-n run --verbose dep -f a b", "deploy filenames:[a,b] namespace:run verbose:true"},
	{"--verbose false deploy", "deploy verbose:false"},
}

func TestRewrite(t *testing.T) {
	for _, form := range forms {
		t.Run(form.line, func(t *testing.T) {
			var got string
			root := newRoot(&got)
			root.SetArgs(Rewrite(root, words(form.line)))
			if err := root.Execute(); err != nil {
				message, _, _ := strings.Cut(err.Error(), "\n")
				got = "error: " + message
			}
			if got != form.want {
				t.Errorf("got  %s\nwant %s", got, form.want)
			}
		})
	}
}

func TestHelpAndCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"help global_deploy":                      "rollwatch global-deploy [flags]",
		"deploy -f a --help":                      "--protected-namespaces",
		"__complete dep":                          "deploy\n",
		"__complete deploy -f a b --no-prune --s": "--selector",
	} {
		var out bytes.Buffer
		root := newRoot(new(string))
		root.SetOut(&out)
		root.SetArgs(Rewrite(root, words(line)))
		if err := root.Execute(); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: error %v, and no %q in:\n%s", line, err, want, &out)
		}
	}
}

// FuzzRewrite checks that the result is final, and that the caller's slice is left alone.
func FuzzRewrite(f *testing.F) {
	for _, form := range forms {
		f.Add(form.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		root, args := newRoot(new(string)), words(line)
		once := Rewrite(root, args)
		if !slices.Equal(args, words(line)) {
			t.Fatalf("the arguments were changed to %q", args)
		}
		if diff := cmp.Diff(once, Rewrite(root, once)); diff != "" {
			t.Errorf("a second rewrite changed %q:\n%s", once, diff)
		}
	})
}
