package linediff

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func linesOf(t *testing.T, content string) Text {
	lines, ok := Split([]byte(content))
	equal(t, "is text", ok, true)
	return lines
}

func randomText(t *testing.T, random *rand.Rand, lines, kinds int) Text {
	var content []byte
	for range lines {
		content = fmt.Appendln(content, random.IntN(kinds))
	}
	return linesOf(t, string(content))
}

// checkedDiff returns how many lines the edits add and remove.
func checkedDiff(t *testing.T, a, b Text) (cost int) {
	var rebuilt []byte
	next := 0
	for _, e := range Diff(a, b) {
		rebuilt = append(append(rebuilt, a.lines(Span{next, e.From.Start})...), b.lines(e.To)...)
		next, cost = e.From.End, cost+e.From.Len()+e.To.Len()
	}
	equal(t, "the edits give the second text", bytes.Equal(append(rebuilt, a.lines(Span{next, a.Len()})...), b.data), true)
	return cost
}

func TestASmallDiffIsTheShortest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		kinds := 2 + random.IntN(5)
		a, b := randomText(t, random, random.IntN(25), kinds), randomText(t, random, random.IntN(25), kinds)
		common := make([]int, b.Len()+1)
		for i := range a.Len() {
			for j, diagonal := 0, 0; j < b.Len(); j++ {
				best := max(common[j], common[j+1])
				if bytes.Equal(a.line(i), b.line(j)) {
					best = diagonal + 1
				}
				diagonal, common[j+1] = common[j+1], best
			}
		}
		equal(t, fmt.Sprintf("cost from %q to %q", a.data, b.data), checkedDiff(t, a, b), a.Len()+b.Len()-2*common[b.Len()])
	}
}

func TestAPathologicalDiffStopsSearchingAndIsStillRight(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	checkedDiff(t, randomText(t, random, 200_000, 50), randomText(t, random, 200_000, 50))

	m := matcher{match: func(int, int) {}}
	for range MaxLines {
		m.a, m.b = append(m.a, random.Uint64N(4)), append(m.b, random.Uint64N(4))
	}
	m.run(Span{0, len(m.a)}, Span{0, len(m.b)})
	if m.steps > maxSteps+MaxLines {
		t.Errorf("the search took %d steps", m.steps)
	}
}

func TestMergingLines(t *testing.T) {
	const conflict = "conflict"
	for name, c := range map[string]struct{ before, after, current, want string }{
		"appended in turn":        {"x\n", "x\nbad\n", "x\nbad\ngood\n", "x\ngood\n"},
		"no final newline":        {"x", "x\nbad\n", "x\nbad\ngood\n", "x\ngood\n"},
		"no final CRLF":           {"x", "x\r\nbad\r\n", "x\r\nbad\r\ngood\r\n", "x\r\ngood\r\n"},
		"partly undone":           {"a\nb\nc\n", "A\nb\nC\n", "a\nb\nC\nd\n", "a\nb\nc\nd\n"},
		"added inside":            {"x\n", "x\n1\n2\n", "x\n1\nlater\n2\n", conflict},
		"added at one place":      {"a\nb\nc\n", "a\nc\n", "a\nlater\nc\n", conflict},
		"put back with an edit":   {"a\nb\nc\n", "a\nc\n", "a\nb\nC\n", conflict},
		"the edited line is gone": {"a\nb\nc\n", "a\nB\nc\n", "a\nc\n", conflict},
	} {
		got := conflict
		if merged, ok := Merge(linesOf(t, c.after), linesOf(t, c.before), linesOf(t, c.current)); ok {
			got = string(merged)
		}
		equal(t, name, got, c.want)
	}
}

// BenchmarkWorstDiff compares the longest texts, with the same lines in another order.
func BenchmarkWorstDiff(b *testing.B) {
	var texts [2]Text
	for i := range texts {
		var content []byte
		for _, n := range rand.New(rand.NewPCG(uint64(i), 0)).Perm(MaxLines) {
			content = fmt.Appendf(content, "%015d\n", n)
		}
		texts[i], _ = Split(content)
	}
	b.ReportAllocs()
	for b.Loop() {
		Diff(texts[0], texts[1])
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
