package checkpoint

import (
	"bytes"
	"hash/maphash"
)

// An edit replaces lines of one text with lines of another.
type edit struct{ from, to span }

// Past these limits a diff is still right, but longer than it need be.
const (
	// maxDepth is how many edits one search tries before it settles for its best.
	maxDepth = 512
	// maxSteps bounds all the searches for one pair of texts.
	maxSteps = 50_000_000
)

// diffLines returns the edits that turn a into b, in order. It is Myers's algorithm,
// in linear space.
func diffLines(a, b text) []edit {
	from, to := span{0, a.len()}, span{0, b.len()}
	for from.len() > 0 && to.len() > 0 && bytes.Equal(a.line(from.start), b.line(to.start)) {
		from.start, to.start = from.start+1, to.start+1
	}
	for from.len() > 0 && to.len() > 0 && bytes.Equal(a.line(from.end-1), b.line(to.end-1)) {
		from.end, to.end = from.end-1, to.end-1
	}

	var edits []edit
	// keep is told, in order, of the lines that stay.
	keep := func(i, j int) {
		if i > from.start || j > to.start {
			edits = append(edits, edit{span{from.start, i}, span{to.start, j}})
		}
		from.start, to.start = i+1, j+1
	}
	if from.len() > 0 && to.len() > 0 {
		seed := maphash.MakeSeed()
		hashesA, hashesB := hashLines(seed, a, from), hashLines(seed, b, to)
		sharedA, linesA := shared(hashesA, hashesB, from.start)
		sharedB, linesB := shared(hashesB, hashesA, to.start)
		m := matcher{a: sharedA, b: sharedB, match: func(x, y int) {
			// Hashes can collide.
			if i, j := int(linesA[x]), int(linesB[y]); bytes.Equal(a.line(i), b.line(j)) {
				keep(i, j)
			}
		}}
		m.run(span{0, len(sharedA)}, span{0, len(sharedB)})
	}
	keep(from.end, to.end)
	return edits
}

func hashLines(seed maphash.Seed, t text, s span) []uint64 {
	hashes := make([]uint64, s.len())
	for i := range hashes {
		hashes[i] = maphash.Bytes(seed, t.line(s.start+i))
	}
	return hashes
}

// shared drops the lines that the other text lacks, which are most of a rewrite and
// would use up the search. It returns the rest, and their line numbers.
func shared(own, other []uint64, first int) (hashes []uint64, lines []int32) {
	present := make(map[uint64]struct{}, len(other))
	for _, hash := range other {
		present[hash] = struct{}{}
	}
	hashes, lines = make([]uint64, 0, len(own)), make([]int32, 0, len(own))
	for i, hash := range own {
		if _, ok := present[hash]; ok {
			hashes, lines = append(hashes, hash), append(lines, int32(first+i))
		}
	}
	return hashes, lines
}

// A matcher finds a long common subsequence.
type matcher struct {
	a, b  []uint64
	match func(x, y int)
	steps int
	// forward and backward hold how far each diagonal has come from either end.
	forward, backward [2*maxDepth + 3]int32
}

func (m *matcher) run(a, b span) {
	for a.len() > 0 && b.len() > 0 && m.a[a.start] == m.b[b.start] {
		m.match(a.start, b.start)
		a.start, b.start = a.start+1, b.start+1
	}
	tail := 0
	for a.len() > 0 && b.len() > 0 && m.a[a.end-1] == m.b[b.end-1] {
		a.end, b.end, tail = a.end-1, b.end-1, tail+1
	}
	if a.len() > 0 && b.len() > 0 && m.steps < maxSteps {
		x, y := m.split(m.a[a.start:a.end], m.b[b.start:b.end])
		if x+y > 0 && x+y < a.len()+b.len() {
			m.run(span{a.start, a.start + x}, span{b.start, b.start + y})
			m.run(span{a.start + x, a.end}, span{b.start + y, b.end})
		}
	}
	for i := range tail {
		m.match(a.end+i, b.end+i)
	}
}

// split returns the middle of a shortest path from a to b, or failing that the
// furthest point that it reached. Diagonal k holds the points where x-y is k.
func (m *matcher) split(a, b []uint64) (bestX, bestY int) {
	const centre = maxDepth + 1
	delta := len(a) - len(b)
	for depth := range maxDepth {
		for side, reach := range [...]*[2*maxDepth + 3]int32{&m.forward, &m.backward} {
			// The backward search is one level behind until it has had its go.
			other, otherDepth := &m.backward, depth-1
			if side == 1 {
				other, otherDepth = &m.forward, depth
			}
			for k := -depth; k <= depth; k += 2 {
				x := advance(reach[centre+k-1], reach[centre+k+1], k, depth, len(a), len(b))
				if reach[centre+k] = -1; x < 0 {
					continue
				}
				slid := slide(a, b, x, x-k, side == 1)
				x, m.steps = x+slid, m.steps+slid+1
				reach[centre+k] = int32(x)
				if side == 0 && 2*x-k > bestX+bestY {
					bestX, bestY = x, x-k
				}
				facing := delta - k
				if facing < -otherDepth || facing > otherDepth || (facing+otherDepth)%2 != 0 {
					continue
				}
				if met := int(other[centre+facing]); met >= 0 && x+met >= len(a) {
					if side == 0 {
						return x, x - k
					}
					return len(a) - x, len(b) - (x - k)
				}
			}
		}
		if m.steps >= maxSteps {
			break
		}
	}
	return bestX, bestY
}

// advance returns how far one more edit gets along diagonal k from its neighbours,
// or -1 if that leaves the grid.
func advance(below, above int32, k, depth, width, height int) int {
	if depth == 0 {
		return 0
	}
	x := -1
	if k > -depth && below >= 0 && int(below) < width {
		x = int(below) + 1
	}
	if k < depth && above >= 0 && int(above)-k <= height {
		x = max(x, int(above))
	}
	return x
}

// slide counts the equal lines from a point on, which backward is measured from the ends.
func slide(a, b []uint64, x, y int, backward bool) (n int) {
	limit := min(len(a)-x, len(b)-y)
	if backward {
		for n < limit && a[len(a)-1-x-n] == b[len(b)-1-y-n] {
			n++
		}
		return n
	}
	for n < limit && a[x+n] == b[y+n] {
		n++
	}
	return n
}
