// Package linediff compares texts by lines, writes the result as the hunks of a patch, and merges three ways.
package linediff

import (
	"bytes"
)

// These bound the memory that comparing two texts takes.
const (
	MaxSize  = 8 << 20
	MaxLines = 500_000
)

// A Text is content in lines, each with its line ending if it has one.
type Text struct {
	data []byte
	// starts has where each line begins, and then where the last one ends.
	starts []int32
}

// A Span is the lines from Start up to End, without End. The first line of a text is 0.
type Span struct{ Start, End int }

// Len counts the lines.
func (s Span) Len() int { return s.End - s.Start }

// Each calls visit with the number of each line.
func (s Span) Each(visit func(line int)) {
	for i := s.Start; i < s.End; i++ {
		visit(i)
	}
}

// Len counts the lines.
func (t Text) Len() int { return len(t.starts) - 1 }

// Bytes returns the whole content.
func (t Text) Bytes() []byte { return t.data }

func (t Text) line(i int) []byte { return t.data[t.starts[i]:t.starts[i+1]] }

func (t Text) lines(s Span) []byte { return t.data[t.starts[s.Start]:t.starts[s.End]] }

// Split finds the lines in data. It is not ok if data has a zero byte, or more than MaxLines. The caller checks MaxSize.
func Split(data []byte) (t Text, ok bool) {
	count := bytes.Count(data, []byte{'\n'})
	if count > MaxLines || bytes.IndexByte(data, 0) >= 0 {
		return Text{}, false
	}
	t = Text{data, make([]int32, 1, count+2)}
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		t.starts = append(t.starts, int32(end))
	}
	return t, true
}
