package linediff

import (
	"bytes"
	"hash/maphash"
)

// An Edit replaces lines of one text with lines of another.
type Edit struct{ From, To Span }

// Past these limits a diff is still right, but longer than it need be.
const (
	// maxDepth is how many edits one search tries before it settles for its best.
	maxDepth = 512
	// maxSteps bounds all the searches for one pair of texts.
	maxSteps = 50_000_000
)

// Diff returns the edits that turn a into b, in order. It is Myers's algorithm,
// in linear space.
func Diff(a, b Text) []Edit {
	from, to := Span{0, a.Len()}, Span{0, b.Len()}
	for from.Len() > 0 && to.Len() > 0 && bytes.Equal(a.line(from.Start), b.line(to.Start)) {
		from.Start, to.Start = from.Start+1, to.Start+1
	}
	for from.Len() > 0 && to.Len() > 0 && bytes.Equal(a.line(from.End-1), b.line(to.End-1)) {
		from.End, to.End = from.End-1, to.End-1
	}

	var edits []Edit
	// keep is called, in order, for each pair of lines that stay. All that lies between two pairs is an edit.
	keep := func(i, j int) {
		if i > from.Start || j > to.Start {
			edits = append(edits, Edit{Span{from.Start, i}, Span{to.Start, j}})
		}
		from.Start, to.Start = i+1, j+1
	}
	if from.Len() > 0 && to.Len() > 0 {
		seed := maphash.MakeSeed()
		hashesA, hashesB := hashLines(seed, a, from), hashLines(seed, b, to)
		sharedA, linesA := shared(hashesA, hashesB, from.Start)
		sharedB, linesB := shared(hashesB, hashesA, to.Start)
		m := matcher{a: sharedA, b: sharedB, match: func(x, y int) {
			// Hashes can collide.
			if i, j := int(linesA[x]), int(linesB[y]); bytes.Equal(a.line(i), b.line(j)) {
				keep(i, j)
			}
		}}
		m.run(Span{0, len(sharedA)}, Span{0, len(sharedB)})
	}
	keep(from.End, to.End)
	return edits
}

// Places returns for each line of a its place in b, or -1 if b lacks it.
func Places(a, b Text) []int {
	places, offset := make([]int, 0, a.Len()), 0
	keepUpTo := func(end int) {
		for len(places) < end {
			places = append(places, len(places)+offset)
		}
	}
	for _, e := range Diff(a, b) {
		keepUpTo(e.From.Start)
		e.From.Each(func(int) { places = append(places, -1) })
		offset = e.To.End - e.From.End
	}
	keepUpTo(a.Len())
	return places
}

func hashLines(seed maphash.Seed, t Text, s Span) []uint64 {
	hashes := make([]uint64, s.Len())
	for i := range hashes {
		hashes[i] = maphash.Bytes(seed, t.line(s.Start+i))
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

func (m *matcher) run(a, b Span) {
	for a.Len() > 0 && b.Len() > 0 && m.a[a.Start] == m.b[b.Start] {
		m.match(a.Start, b.Start)
		a.Start, b.Start = a.Start+1, b.Start+1
	}
	tail := 0
	for a.Len() > 0 && b.Len() > 0 && m.a[a.End-1] == m.b[b.End-1] {
		a.End, b.End, tail = a.End-1, b.End-1, tail+1
	}
	if a.Len() > 0 && b.Len() > 0 && m.steps < maxSteps {
		x, y := m.split(m.a[a.Start:a.End], m.b[b.Start:b.End])
		if x+y > 0 && x+y < a.Len()+b.Len() {
			m.run(Span{a.Start, a.Start + x}, Span{b.Start, b.Start + y})
			m.run(Span{a.Start + x, a.End}, Span{b.Start + y, b.End})
		}
	}
	for i := range tail {
		m.match(a.End+i, b.End+i)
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
				if x < 0 {
					reach[centre+k] = -1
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
