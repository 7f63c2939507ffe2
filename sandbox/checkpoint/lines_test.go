package checkpoint

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func linesOf(t *testing.T, content string) text {
	lines, ok := splitLines([]byte(content))
	equal(t, "is text", ok, true)
	return lines
}

func randomText(t *testing.T, random *rand.Rand, lines, kinds int) text {
	var content []byte
	for range lines {
		content = fmt.Appendln(content, random.IntN(kinds))
	}
	return linesOf(t, string(content))
}

// checkedDiff returns how many lines the edits add and remove.
func checkedDiff(t *testing.T, a, b text) (cost int) {
	var rebuilt []byte
	next := 0
	for _, e := range diffLines(a, b) {
		rebuilt = append(append(rebuilt, a.lines(span{next, e.from.start})...), b.lines(e.to)...)
		next, cost = e.from.end, cost+e.from.len()+e.to.len()
	}
	equal(t, "the edits give the second text", bytes.Equal(append(rebuilt, a.lines(span{next, a.len()})...), b.data), true)
	return cost
}

func TestASmallDiffIsTheShortest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		kinds := 2 + random.IntN(5)
		a, b := randomText(t, random, random.IntN(25), kinds), randomText(t, random, random.IntN(25), kinds)
		common := make([]int, b.len()+1)
		for i := range a.len() {
			for j, diagonal := 0, 0; j < b.len(); j++ {
				best := max(common[j], common[j+1])
				if bytes.Equal(a.line(i), b.line(j)) {
					best = diagonal + 1
				}
				diagonal, common[j+1] = common[j+1], best
			}
		}
		equal(t, fmt.Sprintf("cost from %q to %q", a.data, b.data), checkedDiff(t, a, b), a.len()+b.len()-2*common[b.len()])
	}
}

func TestAPathologicalDiffStopsSearchingAndIsStillRight(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	checkedDiff(t, randomText(t, random, 200_000, 50), randomText(t, random, 200_000, 50))

	m := matcher{match: func(int, int) {}}
	for range maxTextLines {
		m.a, m.b = append(m.a, random.Uint64N(4)), append(m.b, random.Uint64N(4))
	}
	m.run(span{0, len(m.a)}, span{0, len(m.b)})
	if m.steps > maxSteps+maxTextLines {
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
		if merged, ok := mergeLines(linesOf(t, c.after), linesOf(t, c.before), linesOf(t, c.current)); ok {
			got = string(merged)
		}
		equal(t, name, got, c.want)
	}
}
