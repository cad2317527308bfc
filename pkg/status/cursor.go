package status

import (
	"strings"
	"time"
)

// cursor is a place in a log. A request can resume only at a whole second, and
// lines may share a timestamp, so it also counts the lines seen at its time.
type cursor struct {
	at      time.Time
	lines   int
	toSkip  int
	resumed bool // the lines that were sent again are over
}

func (c *cursor) rewind() { c.toSkip, c.resumed = c.lines, c.lines == 0 }

// advance takes a timestamped line and returns its text, if it has not been seen.
func (c *cursor) advance(line string) (text string, fresh bool) {
	line = strings.TrimRight(line, "\r\n")
	stamp, text, _ := strings.Cut(line, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	switch {
	case err != nil:
		return line, c.resumed && !strings.HasPrefix(line, logRemoved)
	case !c.resumed && at.Before(c.at):
		return "", false
	case !c.resumed && at.Equal(c.at) && c.toSkip > 0:
		c.toSkip--
		return "", false
	case at.After(c.at):
		c.at, c.lines = at, 1
	case at.Equal(c.at):
		c.lines++
	}
	c.resumed = true
	return text, true
}
