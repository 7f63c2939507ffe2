package panel

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/baton/baton/ui/internal/patch"
)

func selectedText(r *Reader) string {
	return strings.Join(each(r.selection(), func(l patch.Line) string { return string(l.Op) + l.Text }), "|")
}

const twoFiles = "diff --git a/a b/a\n@@ -1,3 +1,3 @@\n one\n-two x\r\n+two y\r\n three\n@@ -20,1 +20,2 @@\n twenty\n+more\n" +
	"diff --git a/b b/b\n@@ -1,2 +1,1 @@\n first\n-gone\n"

func TestTheCursorMovesAndSelects(t *testing.T) {
	r := NewDiff("", patch.Parse(twoFiles))
	for i, step := range []struct {
		do   func()
		want string
	}{
		{func() {}, "-two x\r"},
		{func() { r.Move(1) }, "+two y\r"},
		{func() { r.NextHunk(1) }, "+more"},
		{func() { r.NextHunk(-1) }, "-two x\r"},
		{func() { r.NextFile(1) }, "-gone"},
		{func() { r.SetFilter("twenty") }, " twenty"},
		{func() { r.Move(-1) }, " three"},
		{func() { r.toggleSelection(); r.Move(farRows) }, " three| twenty|+more"},
		{func() { r.Update(nil, clearFilter{}) }, "+more"},
		{func() { r.click(Click{X: 30, Y: 2}) }, " one"},
		{func() { r.drag(Drag{Y: 4}) }, " one|-two x\r|+two y\r"},
		{r.ToggleSplit, " one|-two x\r|+two y\r"},
		{func() { r.NextFile(1) }, "-gone"},
		{func() { r.NextFile(-1) }, "-two x\r|+two y\r"},
	} {
		step.do()
		if text := textOf(r, 80, 22); selectedText(r) != step.want {
			t.Fatalf("step %d selects %q, want %q:\n%s", i, selectedText(r), step.want, text)
		}
	}
	if copied := r.copyLines(nil).(Batch)[1]; copied != Copy("two y") {
		t.Errorf("copied %q", copied)
	}
}

func TestTheCursorIsAlwaysOnView(t *testing.T) {
	long := "diff --git a/long b/long\n@@ -0,0 +1,2 @@\n+" + strings.Repeat("word ", 600) + "\n+end\n"
	r, random := NewDiff("", patch.Parse(largeDiff(2, 6)+long+twoFiles)), rand.New(rand.NewPCG(1, 2))
	for i := range 500 {
		step, y := 1-2*random.IntN(2), random.IntN(16)-2
		moves := []func(){
			func() { r.Move(step) }, func() { r.Move(9 * step) }, func() { r.Move(farRows * step) }, func() { r.NextHunk(step) },
			func() { r.NextFile(step) }, func() { r.Update(nil, Move{Rows: 3 * step, Wheel: true}) }, r.toggleSelection, r.ToggleSplit,
			func() { r.click(Click{X: 50, Y: y}) }, func() { r.drag(Drag{Y: y}) }, func() { r.SetFilter("err"); r.NextMatch(step) },
		}
		moves[random.IntN(len(moves))]()
		text := textOf(r, 80, 12)
		if first, last := r.selected(); strings.Count(text, "▸") != 1 || r.rows[first].file != r.rows[last].file {
			t.Fatalf("after move %d, rows %d to %d are selected:\n%s", i, first, last, text)
		}
	}
}

func TestSteppingShowsAllOfATallLine(t *testing.T) {
	r := NewFile("f", "a\n"+strings.Repeat("word ", 300)+"needle"+strings.Repeat(" word", 300)+"\nz\n")
	var seen strings.Builder
	for range 60 {
		seen.WriteString(textOf(r, 80, 10))
		r.Move(1)
	}
	if !strings.Contains(seen.String(), "needle") || selectedText(r) != " z" {
		t.Errorf("the middle was skipped, or the cursor is stuck at %.20q", selectedText(r))
	}
}
