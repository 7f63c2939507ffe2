package linediff

import (
	"bufio"
	"bytes"
	"fmt"
)

const contextLines = 3

// WriteHunks writes the differences from a to b as git does. A failure to write stays in w, for the caller to find.
func WriteHunks(w *bufio.Writer, a, b Text) {
	for edits := Diff(a, b); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].From.Start-edits[n-1].From.End <= 2*contextLines {
			n++
		}
		first, last := edits[0], edits[n-1]
		lead, trail := min(contextLines, first.From.Start), min(contextLines, a.Len()-last.From.End)
		from, to := Span{first.From.Start - lead, last.From.End + trail}, Span{first.To.Start - lead, last.To.End + trail}
		fmt.Fprintf(w, "@@ -%s +%s @@\n", hunkRange(from), hunkRange(to))
		for _, e := range edits[:n] {
			writeLines(w, ' ', a.lines(Span{from.Start, e.From.Start}))
			writeLines(w, '-', a.lines(e.From))
			writeLines(w, '+', b.lines(e.To))
			from.Start = e.From.End
		}
		writeLines(w, ' ', a.lines(from))
		edits = edits[n:]
	}
}

func hunkRange(s Span) string {
	switch s.Len() {
	case 0:
		return fmt.Sprintf("%d,0", s.Start)
	case 1:
		return fmt.Sprint(s.End)
	}
	return fmt.Sprintf("%d,%d", s.Start+1, s.Len())
}

func writeLines(w *bufio.Writer, mark byte, lines []byte) {
	for line := range bytes.Lines(lines) {
		_ = w.WriteByte(mark)
		_, _ = w.Write(line)
		if line[len(line)-1] != '\n' {
			_, _ = w.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
