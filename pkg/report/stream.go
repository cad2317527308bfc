package report

import (
	"fmt"
	"io"
)

// stream is an output that remembers its first error, so that a full disk or a
// closed pipe is reported at the end rather than stopping a deploy halfway.
type stream struct {
	name string
	to   io.Writer
	err  error
}

func (s *stream) print(text string) {
	_, err := io.WriteString(s.to, text)
	s.fail(err)
}

// encoded prints what a marshalling function returned, and a newline.
func (s *stream) encoded(data []byte, err error) {
	if err != nil {
		s.fail(err)
		return
	}
	s.print(string(data) + "\n")
}

func (s *stream) fail(err error) {
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("cannot write %s: %w", s.name, err)
	}
}
