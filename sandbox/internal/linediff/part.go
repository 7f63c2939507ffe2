package linediff

// Within returns the part of s that is also in other. It is empty if there is none.
func (s Span) Within(other Span) Span {
	start := min(max(s.Start, other.Start), s.End)
	return Span{start, max(start, min(s.End, other.End))}
}

// TakeBack returns b with a part of the edits from a taken back: those of their new lines that are in part.To
// go, and those of their old lines that are in part.From return, in the place of the first that goes.
func TakeBack(a, b Text, edits []Edit, part Edit) (text []byte) {
	next := 0
	for _, e := range edits {
		goes := e.To.Within(part.To)
		if goes.Len() == 0 {
			goes = Span{e.To.Start, e.To.Start}
		}
		text = appendLines(text, b.lines(Span{next, goes.Start}))
		text = appendLines(text, a.lines(e.From.Within(part.From)))
		next = goes.End
	}
	return appendLines(text, b.lines(Span{next, b.Len()}))
}
