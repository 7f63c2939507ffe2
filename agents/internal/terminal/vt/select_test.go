package vt

import "testing"

// page is "see /a/b" "c.go 世界" wrapped as one line in the history, then two more.
func page() *Terminal { return feed(New(9, 2, 10), "see /a/bbc.go 世界\r\nSee  \r\nx (see)") }

func span(line, col, toLine, toCol int) Span { return Span{Point{line, col}, Point{toLine, toCol}} }

func TestBetween(t *testing.T) {
	for selected, want := range map[Span]string{
		span(0, 0, 3, 8):     "see /a/bbc.go 世界\nSee\nx (see)",
		span(-5, 0, 99, 999): "see /a/bbc.go 世界\nSee\nx (see)",
		span(0, 4, 1, 3):     "/a/bbc.go",
		span(1, 6, 1, 7):     "世界",
		span(2, 7, 3, 0):     "\nx",
		span(3, 0, 2, 0):     "",
	} {
		if got := page().Between(selected); got != want {
			t.Errorf("%v: %q, want %q", selected, got, want)
		}
	}
	if got := page().RowText(1); got != "c.go 世界" {
		t.Errorf("row %q", got)
	}
}

func TestWordAndLine(t *testing.T) {
	for at, want := range map[Point]Span{
		{0, 0}: span(0, 0, 0, 2), {0, 3}: span(0, 3, 0, 3), {1, 1}: span(0, 4, 1, 3), {1, 8}: span(1, 5, 1, 8),
		{2, 7}: span(2, 7, 2, 7), {3, 2}: span(3, 2, 3, 2), {3, 5}: span(3, 3, 3, 5),
	} {
		if got := page().WordAt(at); got != want {
			t.Errorf("word at %v: %v, want %v", at, got, want)
		}
	}
	if got := page().LineAt(Point{1, 3}); got != span(0, 0, 1, 8) {
		t.Errorf("line %v", got)
	}
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		text     string
		from     Point
		backward bool
		want     Span
	}{
		{"see", Point{-1, 0}, false, span(0, 0, 0, 2)},
		{"see", Point{0, 0}, false, span(2, 0, 2, 2)},
		{"see", Point{99, 0}, true, span(3, 3, 3, 5)},
		{"see", Point{3, 4}, true, span(3, 3, 3, 5)},
		{"see", Point{3, 3}, true, span(2, 0, 2, 2)},
		{"See", Point{2, 0}, true, Span{}},
		{"see", Point{3, 3}, false, Span{}},
		{"bc.go 世", Point{3, 0}, true, span(0, 8, 1, 6)},
		{"界", Point{1, 6}, false, span(1, 7, 1, 8)},
		{"界see", Point{0, 0}, false, Span{}},
		{"", Point{0, 0}, false, Span{}},
	} {
		if got, found := page().Find(c.text, c.from, c.backward); got != c.want || found != (c.want != Span{}) {
			t.Errorf("%+v: found %v", c, got)
		}
	}
}

func TestAppendMarked(t *testing.T) {
	for line, want := range []string{"see /a/bb", "c.go 世\x1b[0;7m界\x1b[0m", "\x1b[0;7mSee      \x1b[0m", "\x1b[0;7mx \x1b[0m(see)"} {
		if got := string(page().AppendMarked(nil, line, View{Cols: 9}, span(1, 8, 3, 1))); got != want {
			t.Errorf("line %d: %q, want %q", line, got, want)
		}
	}
}
