package review

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

func anchorAt(t *testing.T, file []string, first, last int) Anchor {
	t.Helper()
	e := control.Excerpt{Path: "f", Lines: checkpoint.LineRange{First: first, Last: last}}
	var err error
	if e.Quote, err = Quote(e, file); err != nil {
		t.Fatal(err)
	}
	return NewAnchor(e, file)
}

func TestLinesAreFoundAgain(t *testing.T) {
	const before = "a b c same d e f same g h i"
	for _, test := range []struct {
		first, last int
		now, want   string
	}{
		{4, 4, before, "in_place 4"},
		{8, 8, "x x x x " + before, "moved 12"},
		{4, 5, "same d", "moved 1"},
		{8, 8, "a b c same d e f edited g h i", "changed 8"},
		{4, 4, "a b c d e f same g h i", "changed 4"},
		{2, 2, "new neighbours b all around", "moved 3"},
		{11, 11, "", "changed 1"},
	} {
		got := anchorAt(t, strings.Fields(before), test.first, test.last).Locate(strings.Fields(test.now))
		if fmt.Sprint(got.State, " ", got.Line) != test.want {
			t.Errorf("line %d in %q is %v, want %s", test.first, test.now, got, test.want)
		}
	}
}

func TestEditsElsewhereNeverLoseALine(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		file := make([]string, 60)
		for i := range file {
			file[i] = []string{"}", "", fmt.Sprint("line ", i)}[random.IntN(3)]
		}
		line, added := 20+random.IntN(20), 1+random.IntN(9)
		file[line-2] = "its own neighbour"
		now := slices.Insert(slices.Clone(file[:50]), random.IntN(15), slices.Repeat([]string{"}"}, added)...)
		if got := anchorAt(t, file, line, line).Locate(now); got.Line != line+added || got.State != control.LinesMoved {
			t.Fatalf("line %d of %q, after %d more: %v", line, file, added, got)
		}
	}
}

func TestAFileAsUsersSaveItGivesTheSameQuote(t *testing.T) {
	long := strings.Repeat("é", 3000)
	file := Split("\uFEFFone\r\n" + long + "\r\nlast\xff")
	shown := control.Excerpt{Lines: checkpoint.LineRange{First: 1, Last: 3}, Quote: []string{"+\uFEFFone\r", "-old", " " + long, "+last\uFFFD"}}
	var err error
	if shown.Quote, err = Quote(shown, file); err != nil {
		t.Fatal(err)
	}
	if got := NewAnchor(shown, file).Locate(file); got.State != control.LinesInPlace || shown.Quote[0] != "+one" || len(shown.Quote[2]) > 1100 {
		t.Errorf("%q is %v", shown.Quote, got)
	}
}

func TestCodeCannotLeaveItsFence(t *testing.T) {
	on := control.Excerpt{Path: "a\nb.md", Lines: checkpoint.LineRange{First: 2, Last: 3}, Quote: []string{" ````", "+\x1b[201~\rx"}}
	gone := control.Excerpt{Path: "c", Lines: checkpoint.LineRange{First: 9, Last: 9}, Removed: true, Quote: []string{"-check()"}}
	got := Comments([]control.Comment{
		{Excerpt: on, Text: "Why?", Now: control.Whereabouts{State: control.LinesMoved, Line: 5}}, {Excerpt: gone, Text: "Keep it."},
	}, "/clear")
	const want = "Address 2 review comments.\n\n/clear\n\n" +
		"1. \"a\\nb.md\":2-3 (has since moved to line 5)\n`````\n````\n\\x1b[201~\\x0dx\n`````\nWhy?\n\n" +
		"2. c:9 (removed lines, by their old numbers)\n```diff\n-check()\n```\nKeep it."
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestALongPatchKeepsWholeFilesAndNamesTheRest(t *testing.T) {
	file := func(name string, lines int) string {
		return "diff --git a/" + name + " b/" + name + "\n@@ -0,0 +1 @@\n" + strings.Repeat("+0123456789\n", lines)
	}
	note := "# .env: added, secret, not shown\n"
	patch, err := ReadPatch(strings.NewReader(note + file("a", 5000) + file("b/my lock", 50000) + file("c", 5000) + file("d", 1)))
	if err != nil || patch.Text != note+file("a", 5000)+file("d", 1) || !slices.Equal(patch.LeftOut, []string{"b/my lock", "c"}) {
		t.Fatalf("kept %d bytes, and left out %q: %v", len(patch.Text), patch.LeftOut, err)
	}
	prompt := Request("turn 1", strings.Repeat("task ", 20000), strings.Repeat("n", maxText), patch)
	if len(prompt) > control.MaxPrompt || !strings.Contains(prompt, "leaves out: b/my lock, c.") {
		t.Errorf("the prompt has %d bytes, and ends %q", len(prompt), prompt[len(prompt)-200:])
	}
}
