package terminal

import (
	"bytes"
	"fmt"
	"io"
	"slices"
)

const (
	eraseRight = "\x1b[K"
	eraseBelow = "\x1b[J"
	hideCursor = "\x1b[?25l"
	showCursor = "\x1b[?25h"
	cursorUp   = "\x1b[%dA"
)

// Screen is a terminal with a frame of rows at the bottom.
//
// Between draws the cursor is visible and rests on a blank line above the
// frame. Erasing from there is right however a resize has rewrapped the rows,
// and no mode is left to restore if the process is killed.
type Screen struct {
	out   io.Writer
	frame []string
	held  bytes.Buffer // lines that wait for the next draw
}

// NewScreen returns a screen with no frame.
func NewScreen(out io.Writer) *Screen { return &Screen{out: out} }

// Write prints whole lines above the frame: at once if there is none, else with the next Draw.
func (s *Screen) Write(lines []byte) (int, error) {
	if len(s.frame) == 0 {
		return s.out.Write(lines)
	}
	return s.held.Write(lines)
}

// Draw replaces the frame in a single write, so that it does not flicker.
// The rows must fit the terminal; none removes the frame.
func (s *Screen) Draw(frame []string) {
	if s.held.Len() == 0 && slices.Equal(frame, s.frame) {
		return
	}
	var out bytes.Buffer
	out.WriteString(hideCursor + "\r")
	if s.held.Len() > 0 || len(frame) == 0 {
		out.WriteString(eraseBelow)
		out.Write(s.held.Bytes())
		s.held.Reset()
	}
	if len(frame) > 0 {
		for _, row := range frame {
			out.WriteString(eraseRight + "\r\n" + row)
		}
		fmt.Fprintf(&out, eraseBelow+"\r"+cursorUp, len(frame))
	}
	out.WriteString(showCursor)
	s.frame = frame
	_, _ = s.out.Write(out.Bytes()) // a lost terminal must not end a deploy
}
