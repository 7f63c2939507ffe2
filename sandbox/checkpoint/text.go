package checkpoint

import (
	"bytes"
	"context"
)

// These bound the memory that comparing two texts takes.
const (
	maxTextSize  = 8 << 20
	maxTextLines = 500_000
)

// A text is content in lines, each with its line ending if it has one.
type text struct {
	data []byte
	// starts has where each line begins, and then where the last one ends.
	starts []int32
}

// A span is the lines from start up to end.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

func (t text) len() int { return len(t.starts) - 1 }

func (t text) line(i int) []byte { return t.data[t.starts[i]:t.starts[i+1]] }

func (t text) lines(s span) []byte { return t.data[t.starts[s.start]:t.starts[s.end]] }

func splitLines(data []byte) (t text, ok bool) {
	count := bytes.Count(data, []byte{'\n'})
	if count > maxTextLines || bytes.IndexByte(data, 0) >= 0 {
		return text{}, false
	}
	t = text{data, make([]int32, 1, count+2)}
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		t.starts = append(t.starts, int32(end))
	}
	return t, true
}

// texts reads stored leaves, unless one of them is binary. An absent one is empty.
func (s *Store) texts(ctx context.Context, nodes ...node) (texts []text, ok bool, err error) {
	for _, n := range nodes {
		if n.size > maxTextSize {
			return nil, false, nil
		}
	}
	texts = make([]text, len(nodes))
	for i, n := range nodes {
		data := []byte(n.target)
		if n.kind == file {
			if data, err = s.objects.read(ctx, n.sum); err != nil {
				return nil, false, err
			}
		}
		if texts[i], ok = splitLines(data); !ok {
			return nil, false, nil
		}
	}
	return texts, true, nil
}
