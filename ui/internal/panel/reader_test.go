package panel

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/theme"
)

var testCanvas = Canvas{Theme: theme.New(true, true)}

func textOf(r *Reader, width, height int) string {
	return ansi.Strip(strings.Join(r.View(testCanvas, Place{Rect: Rect{W: width, H: height}}, nil), "\n"))
}

func largeDiff(files, hunks int) string {
	var out strings.Builder
	for file := range files {
		fmt.Fprintf(&out, "diff --git a/src/f%d.go b/src/f%[1]d.go\n", file)
		for hunk := range hunks {
			fmt.Fprintf(&out, "@@ -%d,3 +%[1]d,3 @@\n \tif err != nil {\n-\t\treturn send(ctx, old, %d)\n+\t\treturn send(ctx, new%d_%[2]d, %[2]d)\n \t}\n", 10*hunk+5, hunk, file)
		}
	}
	return out.String()
}

func FuzzReaderKeepsItsShape(f *testing.F) {
	f.Add(largeDiff(2, 2), "send")
	f.Add("# \x1b[2J\ndiff --git \"a/\\033\\n\" \"b/\\033\\n\"\n@@ -1,2 +1,2 @@\n-a\tb\r\n+a\x1b]0;x\a\xff\u202e\n "+strings.Repeat("世界 e\u0301➡️", 700)+"\n", "界")
	f.Add("# only a note\n", "İ")
	f.Add("diff --git \n@@ -\n\\\n+\n-\n", "")
	f.Fuzz(func(t *testing.T, text, query string) {
		for _, r := range []*Reader{NewDiff("title", patch.Parse(text)), NewFile("name", text)} {
			for _, step := range []func(){
				func() {}, func() { r.Move(5) }, r.ToggleSplit, func() { r.SetFilter(query) }, func() { r.NextMatch(-1) }, r.ToggleList,
				func() { r.NextFile(1) }, func() { r.Move(1 << 30) }, func() { r.NextHunk(-1) }, func() { r.Move(-7) },
				r.toggleSelection, func() { r.Move(1) }, func() { r.click(Click{X: 60, Y: 3}) }, func() { r.drag(Drag{Y: 40}) }, r.ToggleSplit,
			} {
				step()
				for _, width := range []int{80, 200} {
					lines := r.View(testCanvas, Place{Rect: Rect{W: width, H: 22}}, nil)
					for _, line := range lines {
						bare := ansi.Strip(line)
						if len(lines) != 22 || testCanvas.Width(line) != width || !utf8.ValidString(line) || strings.ContainsFunc(bare, unicode.IsControl) || strings.Contains(line, "\x1b]") {
							t.Fatalf("at width %d: %q", width, line)
						}
					}
				}
			}
		}
	})
}

func TestAllOfALongLineCanBeReached(t *testing.T) {
	r := NewFile("f", strings.Repeat("word ", 1000)+"needle"+strings.Repeat(" word", 500)+" last\n")
	textOf(r, 80, 10)
	if r.Move(1000); !strings.Contains(textOf(r, 80, 10), "last") {
		t.Error("scrolling does not reach the line's end")
	}
	if r.SetFilter("NEEDLE"); !strings.Contains(textOf(r, 80, 10), "not found") {
		t.Error("capitals do not count")
	}
	if r.SetFilter("need"); !strings.Contains(textOf(r, 80, 10), "needle") {
		t.Error("the match is out of view")
	}
}

func TestResizingKeepsThePlace(t *testing.T) {
	r := NewDiff("", patch.Parse(largeDiff(3, 50)))
	textOf(r, 80, 22)
	r.SetFilter("new1_30")
	for _, width := range []int{200, 80} {
		if text := textOf(r, width, 22); !strings.Contains(text, "new1_30,") {
			t.Errorf("at width %d:\n%s", width, text)
		}
	}
}

// BenchmarkReader has a diff of 50,000 lines.
func BenchmarkReader(b *testing.B) {
	text, at := largeDiff(100, 100), Place{Rect: Rect{W: 200, H: 50}}
	r := NewDiff("", patch.Parse(text))
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			NewDiff("", patch.Parse(text)).View(testCanvas, at, nil)
		}
	})
	b.Run("scroll", func(b *testing.B) {
		for b.Loop() {
			r.Move(3)
			r.View(testCanvas, at, nil)
		}
	})
	b.Run("search", func(b *testing.B) {
		for b.Loop() {
			r.SetFilter("new99_9")
			r.View(testCanvas, at, nil)
		}
	})
}

func TestLineEndingsAreShownOnlyWhereTheyDiffer(t *testing.T) {
	diff := func(lines string) *Reader { return NewDiff("", patch.Parse("diff --git a/a b/a\n@@ -1 +1 @@\n"+lines)) }
	for want, r := range map[string]*Reader{
		"CRLF +1 -1": diff("-a\r\n+b\r\n"),
		"CRLF +2":    diff("+a\r\n+b\n\\ No newline at end of file\n"),
		`+ a\r`:      diff("-a\n+a\r\n"),
		"- a (BOM)":  diff("-\uFEFFa\n+a\n"),
		"1   a  ":    NewFile("a", "a\r\nb"),
		`1   a\r`:    NewFile("a", "a\r\nb\n"),
	} {
		if screen := textOf(r, 80, 24); !strings.Contains(screen, want) || strings.Contains(screen, `\r`) != strings.Contains(want, `\r`) {
			t.Errorf("want %q in\n%s", want, screen)
		}
	}
}
