// Package kraneargs turns krane's command lines, which Thor parses, into ones that pflag parses.
package kraneargs

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// List is the pflag annotation for a StringArray flag that takes several
// words, as in `-f a b`. Its value does not matter.
const List = "kraneargs.list"

// Rewrite returns args in pflag's syntax. What it does not recognise stays as
// it is, for cobra to refuse.
func Rewrite(root *cobra.Command, args []string) []string {
	r := rewriter{command: root, rest: args, out: []string{}, wantsCommand: true}
	if last := len(args) - 1; last > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd) {
		// The last word is the one being completed.
		r.rest, r.completing = args[1:last], true
		return slices.Concat(args[:1], r.run(), args[last:])
	}
	return r.run()
}

type rewriter struct {
	command      *cobra.Command
	rest, out    []string
	wantsCommand bool // no positional argument has come yet
	completing   bool
}

func (r *rewriter) run() []string {
	r.command.InitDefaultHelpCmd()
	for len(r.rest) > 0 && r.rest[0] != "--" {
		switch word := r.take(); {
		case !isFlag(word):
			r.positional(word)
		case strings.HasPrefix(word, "--"):
			r.longFlag(word)
		default:
			r.shortFlags(word)
		}
	}
	return append(r.out, r.rest...)
}

func (r *rewriter) take() string {
	word := r.rest[0]
	r.rest = r.rest[1:]
	return word
}

func (r *rewriter) set(flag *pflag.Flag, value string) {
	r.out = append(r.out, "--"+flag.Name+"="+value)
}

// isFlag is false for a lone dash, which stands for stdin.
func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' && word[1] != ' ' }

func (r *rewriter) positional(word string) {
	var command *cobra.Command
	if r.wantsCommand {
		command = findCommand(r.command, word)
	}
	if command == nil {
		r.out, r.wantsCommand = append(r.out, word), false
		return
	}
	r.out = append(r.out, command.Name())
	if command.Name() != "help" { // whose argument is another command
		r.command = command
	}
}

func findCommand(parent *cobra.Command, word string) *cobra.Command {
	name := strings.ReplaceAll(word, "_", "-")
	var candidates []*cobra.Command
	for _, command := range parent.Commands() {
		if command.Name() == name || command.HasAlias(word) {
			return command
		}
		if name != "" && !command.Hidden && strings.HasPrefix(command.Name(), name) {
			candidates = append(candidates, command)
		}
	}
	if len(candidates) == 1 {
		return candidates[0]
	}
	return nil
}

func (r *rewriter) flags() *pflag.FlagSet {
	r.command.InheritedFlags() // merges the persistent flags into Flags
	return r.command.Flags()
}

// lookup finds the flag that "--name" stands for, and whether it is a negated boolean.
func (r *rewriter) lookup(word string) (flag *pflag.Flag, negated bool) {
	name := strings.ReplaceAll(strings.TrimPrefix(word, "--"), "_", "-")
	if flag := r.flags().Lookup(name); flag != nil {
		return flag, false
	}
	for _, prefix := range []string{"no-", "skip-"} {
		if positive, found := strings.CutPrefix(name, prefix); found {
			if flag := r.flags().Lookup(positive); flag != nil && isBool(flag) {
				return flag, true
			}
		}
	}
	return nil, false
}

func isBool(flag *pflag.Flag) bool { return flag.Value.Type() == "bool" }

func (r *rewriter) longFlag(word string) {
	name, value, hasValue := strings.Cut(word, "=")
	switch flag, negated := r.lookup(name); {
	case flag == nil, negated && hasValue: // Thor reads --no-x=true as --x, which nobody means
		r.out = append(r.out, word)
	case negated:
		r.set(flag, "false")
	case hasValue:
		r.flagWithValue(flag, value)
	default:
		r.flagWithoutValue(flag)
	}
}

// shortFlags handles -f, -f=a, -fa and groups such as -Rf.
func (r *rewriter) shortFlags(word string) {
	flag, rest := r.flags().ShorthandLookup(word[1:2]), word[2:]
	switch {
	case flag == nil, flag.NoOptDefVal != "" && strings.HasPrefix(rest, "-"):
		r.out = append(r.out, word)
	case rest == "":
		r.flagWithoutValue(flag)
	case rest[0] == '=' || flag.NoOptDefVal == "":
		r.flagWithValue(flag, strings.TrimPrefix(rest, "="))
	default:
		r.set(flag, flag.NoOptDefVal)
		r.shortFlags("-" + rest)
	}
}

func (r *rewriter) flagWithValue(flag *pflag.Flag, value string) {
	r.set(flag, value)
	for isList(flag) && len(r.rest) > 0 && !isFlag(r.rest[0]) {
		r.set(flag, r.take())
	}
}

func isList(flag *pflag.Flag) bool {
	_, found := flag.Annotations[List]
	return found
}

func (r *rewriter) flagWithoutValue(flag *pflag.Flag) {
	switch {
	case isBool(flag):
		r.set(flag, r.takeBool())
	case flag.NoOptDefVal != "":
		r.set(flag, flag.NoOptDefVal)
	case r.nextIsValueOf(flag):
		r.flagWithValue(flag, r.take())
	case !r.completing && flag.DefValue != "" && !strings.HasPrefix(flag.DefValue, "["):
		// As in Thor, `--global-timeout $UNSET` leaves the default.
	default:
		// With nothing after it, pflag reports the missing value instead of taking the next flag for it.
		r.out, r.rest = append(r.out, "--"+flag.Name), nil
	}
}

func (r *rewriter) takeBool() string {
	if len(r.rest) > 0 {
		switch r.rest[0] {
		case "true", "TRUE", "t", "T":
			r.take()
		case "false", "FALSE", "f", "F":
			r.take()
			return "false"
		}
	}
	return "true"
}

// nextIsValueOf lets a single value start with a dash, as in `--arguments -l`,
// unless it is one of the command's own flags.
func (r *rewriter) nextIsValueOf(flag *pflag.Flag) bool {
	if len(r.rest) == 0 || r.rest[0] == "--" {
		return false
	}
	next := r.rest[0]
	if isList(flag) || !isFlag(next) {
		return !isFlag(next)
	}
	name, _, _ := strings.Cut(next, "=")
	if len(name) == 2 {
		return r.flags().ShorthandLookup(name[1:]) == nil
	}
	known, _ := r.lookup(name)
	return known == nil
}
