// Package terminal recognises terminals and keeps a redrawn frame below scrolling lines.
package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Size returns a terminal's present columns and rows.
type Size func() (width, height int)

// Open returns nil unless w is a terminal that obeys escape sequences.
func Open(w io.Writer) Size {
	file, ok := w.(*os.File)
	if !ok {
		return nil
	}
	fd := int(file.Fd())
	if !term.IsTerminal(fd) || !enableEscapes(file) {
		return nil
	}
	return func() (int, int) {
		width, height, err := term.GetSize(fd)
		if err != nil || width == 0 || height == 0 { // a new pty has no size
			return 80, 24
		}
		return width, height
	}
}
