// Package ends keeps the start and the end of output that is too long to keep whole.
// A command says what it is doing first, and how that went last.
package ends

import (
	"bytes"
	"fmt"
	"slices"
)

// A Buffer accepts any amount, so that it never stalls a command.
type Buffer struct {
	// Limit is how many bytes it keeps: half from each end.
	Limit int

	start   []byte
	end     bytes.Buffer
	dropped int64
}

// Write implements [io.Writer], and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	n := min(len(p), b.Limit/2-len(b.start))
	b.start = append(b.start, p[:n]...)
	b.end.Write(p[n:])
	if extra := b.end.Len() - max(b.Limit-b.Limit/2, 1); extra > 0 {
		b.dropped += int64(len(b.end.Next(extra)))
	}
	return len(p), nil
}

// Bytes returns what was kept, with a line in place of what was not.
func (b *Buffer) Bytes() []byte {
	var gap []byte
	if b.dropped > 0 {
		gap = fmt.Appendf(nil, "\n[… %d bytes are left out here. To read them, send the output to a file. …]\n", b.dropped)
	}
	return slices.Concat(b.start, gap, b.end.Bytes())
}
