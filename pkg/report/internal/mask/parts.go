package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
)

// longestSetting bounds the look ahead from each key, which keeps the work linear.
const longestSetting = 4096

var (
	urlPassword = regexp.MustCompile(`://[^\s:/@"]*:([^\s"@]+(?:@[^\s"@/,]*)*)@`)
	dsnPassword = regexp.MustCompile(`\w:([^\s"]+)@(?:tcp|unix)\(`)
	settingKey  = regexp.MustCompile(`([\w.-]+)["']?[ \t]*(?:=>|[=:>])[ \t]*`)
	enclosed    = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|\{[^{}":]*\})`)
	authScheme  = regexp.MustCompile(`^(?i:basic|bearer|token) +`)
)

// parts collects the credentials within a larger value, such as a URL or a
// configuration file. The rest of such a value is ordinary words.
type parts []string

func partsOf(value string) parts {
	var p parts
	p.search(value)
	return p
}

func (p *parts) search(text string) {
	var tree any
	if (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Unmarshal([]byte(text), &tree) == nil {
		p.searchJSON("", tree)
		return
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		p.searchAddresses(line)
		p.searchSettings(line)
		p.searchWords(line)
	}
}

func (p *parts) searchJSON(key string, node any) {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			p.searchJSON(key, child)
			p.searchWords(key)
		}
	case []any:
		for _, child := range node {
			p.searchJSON(key, child)
		}
	case float64:
		text, _ := json.Marshal(node) // it came from JSON
		p.addSetting(key, string(text))
	case string:
		p.addSetting(key, node)
		p.search(node)
	}
}

func (p *parts) searchAddresses(line string) {
	if !strings.Contains(line, "@") {
		return
	}
	for _, pattern := range []*regexp.Regexp{urlPassword, dsnPassword} {
		for _, match := range pattern.FindAllStringSubmatch(line, -1) {
			p.add(match[1])
		}
	}
}

func (p *parts) searchSettings(line string) {
	if !strings.ContainsAny(line, "=:>") {
		return
	}
	for _, at := range settingKey.FindAllStringSubmatchIndex(line, -1) {
		if key := line[at[2]:at[3]]; secrecyOf(key) != ordinary {
			for _, value := range readings(line[at[1]:min(at[1]+longestSetting, len(line))]) {
				p.addSetting(key, value)
			}
		}
	}
}

// readings returns what may be the value at the start of text. Where a bare one
// ends depends on a syntax that is not known: YAML, shell, a query, ODBC, XML.
func readings(text string) []string {
	if quoted := enclosed.FindString(text); quoted != "" {
		decoded := strings.ReplaceAll(unquoted(quoted), "''", "'")
		_ = json.Unmarshal([]byte(quoted), &decoded) // other quotes have no backslash escapes
		return []string{unquoted(quoted), decoded}
	}
	text = authScheme.ReplaceAllString(text, "")
	all := []string{text}
	for _, enders := range []string{";", "#", " \t", " \t&\"'", " \t&;,\"'}<#"} {
		if end := strings.IndexAny(text, enders); end >= 0 {
			all = append(all, text[:end])
		}
	}
	return all
}

func (p *parts) addSetting(key, value string) {
	value = authScheme.ReplaceAllString(strings.TrimSpace(value), "")
	if level := secrecyOf(key); level == ordinary || level == doubtful && plainName.MatchString(value) {
		return
	}
	p.add(value)
	// Docker's "auth" and HTTP's basic authentication.
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && strings.Contains(strings.ToLower(key), "auth") {
		if _, password, found := strings.Cut(string(decoded), ":"); found {
			*p = append(*p, string(decoded), password)
		}
	}
}

// searchWords finds generated tokens under any key or none, whole and between the marks of a URL.
func (p *parts) searchWords(line string) {
	for word := range strings.FieldsFuncSeq(line, oneOf(" \t\"'=,;<>")) {
		if generated(word) {
			p.add(word)
		}
		for piece := range strings.FieldsFuncSeq(word, oneOf("/:@?&#[]{}()")) {
			if piece != word && generated(piece) {
				p.add(piece)
			}
		}
	}
}

// add takes a part as it is written, and as a program that parses a URL sees it.
func (p *parts) add(part string) {
	*p = append(*p, part)
	for _, unescape := range []func(string) (string, error){url.PathUnescape, url.QueryUnescape} {
		if plain, err := unescape(part); err == nil && plain != part {
			*p = append(*p, plain)
		}
	}
}

func oneOf(marks string) func(rune) bool {
	return func(r rune) bool { return strings.ContainsRune(marks, r) }
}
