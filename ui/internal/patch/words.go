package patch

import (
	"regexp"
	"strings"
	"sync"
)

const (
	// lookAhead is how many added lines are tried as the new form of a removed one.
	lookAhead = 16
	// maxCells bounds the table that aligns two lines' words.
	maxCells = 1 << 16
)

// Block returns the ends of the removed lines that begin at from, and of the added
// lines that follow them.
func Block(lines []Line, from int) (removedEnd, addedEnd int) {
	end := func(i int, op Op) int {
		for i < len(lines) && lines[i].Op == op {
			i++
		}
		return i
	}
	removedEnd = end(from, Removed)
	return removedEnd, end(removedEnd, Added)
}

// pair finds the added line that each removed one became. Pairs never cross.
func pair(lines []Line) {
	for from := 0; from < len(lines); {
		middle, end := Block(lines, from)
		for old, next := from, middle; old < middle && next < end; old++ {
			best, most := 0, 0
			if middle-from == end-middle {
				best = next
			} else {
				for i := next; i < min(next+lookAhead, end); i++ {
					if score := likeness(lines[old].Text, lines[i].Text); score > most {
						best, most = i, score
					}
				}
			}
			if best > 0 {
				lines[old].Pair, lines[best].Pair, next = best, old, best+1
			}
		}
		from = max(end, from+1)
	}
}

// likeness is how many bytes two lines share at their ends, or zero if that is little.
func likeness(a, b string) int {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	head, tail, shorter := 0, 0, min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	if 3*(head+tail) < max(len(a), len(b)) {
		return 0
	}
	return head + tail
}

// Range is some bytes of a text.
type Range struct{ From, To int }

var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pM\pN_]+|\s+|.`) })

// Words returns the parts of text that other lacks. If they have little in common
// it returns none, since marking nearly all would tell nothing.
func Words(text, other string) (changed []Range) {
	a, b := word().FindAllString(text, -1), word().FindAllString(other, -1)
	var kept []bool
	if text < other { // The same order from either side, so that both agree.
		kept, _ = common(a, b)
	} else {
		_, kept = common(b, a)
	}
	at, shared := 0, 0
	for i, token := range a {
		switch last := len(changed) - 1; {
		case kept[i]:
			shared += len(strings.TrimSpace(token))
		case last >= 0 && strings.TrimSpace(text[changed[last].To:at]) == "":
			changed[last].To = at + len(token)
		default:
			changed = append(changed, Range{at, at + len(token)})
		}
		at += len(token)
	}
	if 3*shared < min(len(strings.TrimSpace(text)), len(strings.TrimSpace(other))) {
		return nil
	}
	return changed
}

// common marks a longest common subsequence in each list.
func common(a, b []string) (inA, inB []bool) {
	inA, inB = make([]bool, len(a)), make([]bool, len(b))
	head, n, m := 0, len(a), len(b)
	for ; head < min(n, m) && a[head] == b[head]; head++ {
		inA[head], inB[head] = true, true
	}
	for ; head < min(n, m) && a[n-1] == b[m-1]; n, m = n-1, m-1 {
		inA[n-1], inB[m-1] = true, true
	}
	if (n-head)*(m-head) > maxCells {
		return inA, inB
	}
	table := make([]int, (n-head+1)*(m-head+1))
	longest := func(i, j int) *int { return &table[(i-head)*(m-head+1)+j-head] }
	for i := n - 1; i >= head; i-- {
		for j := m - 1; j >= head; j-- {
			*longest(i, j) = max(*longest(i+1, j), *longest(i, j+1))
			if a[i] == b[j] {
				*longest(i, j) = *longest(i+1, j+1) + 1
			}
		}
	}
	for i, j := head, head; i < n && j < m; {
		switch {
		case a[i] == b[j]:
			inA[i], inB[j] = true, true
			i, j = i+1, j+1
		case *longest(i+1, j) >= *longest(i, j+1):
			i++
		default:
			j++
		}
	}
	return inA, inB
}
