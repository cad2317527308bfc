package plain

import (
	"html"
	"strings"
	"unicode"
)

// Shell joins words into a command that a POSIX shell reads as those words.
func Shell(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, specialInShell) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func specialInShell(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=,@%+", r)
}

// HTML quotes text for an HTML block inside Markdown. Markdown is not parsed in
// such a block, but a blank line would end it, so newlines become entities.
func HTML(s string) string { return strings.ReplaceAll(html.EscapeString(s), "\n", "&#10;") }

var (
	workflowMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	workflowProperty = strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WorkflowMessage quotes the message of a GitHub Actions command.
func WorkflowMessage(s string) string { return workflowMessage.Replace(s) }

// WorkflowProperty quotes a property of a GitHub Actions command.
func WorkflowProperty(s string) string { return workflowProperty.Replace(s) }

// Tag quotes one half of a DogStatsD tag.
func Tag(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("|,#", r) {
			return '_'
		}
		return r
	}, s)
}
