package report

import (
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report/internal/mask"
	"github.com/rollwatch/rollwatch/pkg/report/internal/plain"
)

// Redacting returns a sink that keeps SecretsRead to itself, and passes every
// other event on with the values seen so far masked in its free text.
//
// Values of six bytes or more are masked wherever they stand, and those of four
// or five as whole words. Shorter ones and common settings such as "true" are
// left, as are IDs, paths and the names of pods and containers.
func Redacting(next Sink) Sink {
	var secrets mask.Set
	hide := func(text string, public ...string) string {
		text = secrets.Mask(text, public...)
		// Printers drop colour codes, which would join the parts of a highlighted value.
		if shown := plain.Visible(text); shown != text {
			if masked := secrets.Mask(shown, public...); masked != shown {
				return masked
			}
		}
		return text
	}
	redact := rewriter{
		name: func(name string) string { return name },
		// Masking part of a name that is printed alongside would only point it out.
		text: func(about manifest.ID, text string) string { return hide(text, about.Name, about.Namespace) },
		line: func(line string) string { return hide(line) },
	}
	return func(event Event) {
		if read, ok := event.(SecretsRead); ok {
			secrets.Add(read.Values...)
			return
		}
		next(redact.event(event))
	}
}
