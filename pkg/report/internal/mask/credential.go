package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// secrecy is what a setting's key says about its value.
type secrecy int

const (
	ordinary secrecy = iota
	doubtful         // "key" and "auth" also introduce names and modes
	secret
)

var (
	keyWord   = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	plainName = regexp.MustCompile(`^[A-Za-z][a-z]*([._/ -][a-z]+|[A-Z][a-z]+)*$`)

	secretEndings = []string{
		"pass", "password", "passwd", "passphrase", "pwd", "secret", "token", "credential", "authorization",
		"apikey", "accesskey", "secretkey", "privatekey",
	}
	secretWords   = []string{"pw", "pin", "psk", "salt", "sig", "signature"}
	doubtfulWords = []string{"key", "auth"}
	// A key that ends in one of these is about a credential, and does not hold it.
	describingWords = []string{
		"file", "path", "dir", "name", "namespace", "ref", "url", "uri", "endpoint", "host", "port", "user", "username",
		"identity", "type", "method", "mode", "ttl", "timeout", "expiry", "length", "bypass",
	}
)

func secrecyOf(key string) secrecy {
	words := keyWord.FindAllString(key, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	if len(words) == 0 || words[0] == "existing" || slices.Contains(describingWords, words[len(words)-1]) {
		return ordinary
	}
	level, previous := ordinary, ""
	for _, word := range words {
		joined := previous + word // api_key is apikey
		ends := func(ending string) bool {
			return strings.HasSuffix(joined, ending) || strings.HasSuffix(strings.TrimSuffix(joined, "s"), ending)
		}
		if slices.Contains(secretWords, word) || slices.ContainsFunc(secretEndings, ends) {
			return secret
		}
		if slices.Contains(doubtfulWords, word) {
			level = doubtful
		}
		previous = word
	}
	return level
}

// generated says whether a word looks like a random token rather than a name:
// it is long, and either keeps changing between digits, small letters and
// capitals, or has a long unbroken stretch of both letters and digits.
func generated(word string) bool {
	const long, stretch, bytesPerChange = 16, 16, 4
	if len(word) < long {
		return false
	}
	changes, unbroken, mixed := 0, 0, false
	var previous rune
	for _, r := range word {
		switch {
		case !alphanumeric(r):
			unbroken, mixed = -1, false
		case unbroken > 0 && unicode.IsDigit(previous) != unicode.IsDigit(r):
			changes, mixed = changes+1, true
		case unicode.IsLower(previous) && unicode.IsUpper(r):
			changes++
		}
		if unbroken++; mixed && unbroken >= stretch {
			return true
		}
		previous = r
	}
	return changes*bytesPerChange >= len(word)
}
