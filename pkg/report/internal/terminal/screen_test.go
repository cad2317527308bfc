package terminal

import (
	"slices"
	"testing"
)

type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestScreenWritesOncePerChange(t *testing.T) {
	var got writes
	screen := NewScreen(&got)
	say := func(line string) {
		if _, err := screen.Write([]byte(line)); err != nil {
			t.Fatal(err)
		}
	}
	screen.Draw(nil)
	say("first\n")
	screen.Draw([]string{"a", "b"})
	screen.Draw([]string{"a", "b"})
	say("second\n")
	screen.Draw(nil)

	want := writes{
		"first\n",
		hideCursor + "\r" + eraseRight + "\r\na" + eraseRight + "\r\nb" + eraseBelow + "\r\x1b[2A" + showCursor,
		hideCursor + "\r" + eraseBelow + "second\n" + showCursor,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
