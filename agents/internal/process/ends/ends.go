// Package ends keeps the start and the end of output that is too long to keep whole.
// A command says what it is doing first, and how that went last.
package ends

import (
	"fmt"
	"slices"
)

// A Buffer accepts any amount, so that it never stalls a command.
type Buffer struct {
	// Limit is how many bytes it keeps: half from each end.
	Limit int

	start   []byte
	end     []byte // a ring once it is full, whose oldest byte is at oldest
	oldest  int
	dropped int64
}

// Write implements [io.Writer], and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	rest := fill(&b.start, b.Limit/2, p)
	rest = fill(&b.end, max(b.Limit-b.Limit/2, 1), rest)
	b.dropped += int64(len(rest))
	for len(rest) > 0 {
		n := copy(b.end[b.oldest:], rest)
		rest, b.oldest = rest[n:], (b.oldest+n)%len(b.end)
	}
	return len(p), nil
}

// fill appends p to part until that has size bytes, and returns what is left of p.
func fill(part *[]byte, size int, p []byte) []byte {
	n := min(len(p), size-len(*part))
	*part = append(*part, p[:n]...)
	return p[n:]
}

// Bytes returns what was kept, with a line in place of what was not.
func (b *Buffer) Bytes() []byte {
	var gap []byte
	if b.dropped > 0 {
		gap = fmt.Appendf(nil, "\n[… %d bytes are left out here. To read them, send the output to a file. …]\n", b.dropped)
	}
	return slices.Concat(b.start, gap, b.end[b.oldest:], b.end[:b.oldest])
}
