package proc

import (
	"fmt"
	"strings"
)

// Clip is a writer that keeps the first Head and the last Tail bytes.
type Clip struct {
	Head, Tail int

	head, tail []byte
	total      int64
}

func (c *Clip) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), c.Head-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[max(n, len(p)-c.Tail):]...)
	if len(c.tail) > 2*c.Tail {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.Tail:]...)
	}
	return len(p), nil
}

// String returns what was written, with a note in place of a dropped middle.
func (c *Clip) String() string {
	tail := c.tail[max(0, len(c.tail)-c.Tail):]
	dropped := c.total - int64(len(c.head)+len(tail))
	if dropped == 0 {
		return string(c.head) + string(tail)
	}
	// The cuts may fall inside a character.
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", c.head, dropped, tail), "")
}
