package plain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/agents/control"
)

// Head says where git's HEAD is, such as "main", "detached at 1a2b3c4" or "main, mid-rebase".
func Head(status control.GitStatus) string {
	head := Line(status.Branch)
	if head == "" {
		head = fmt.Sprintf("detached at %.7s", Line(status.Commit))
	}
	if status.Operation != "" {
		head += ", mid-" + status.Operation
	}
	return head
}

// Turns names sorted turns, with three or more in a row as a range: "turns 2, 4..7".
func Turns(numbers []int) string {
	var runs []string
	for i := 0; i < len(numbers); i++ {
		first, last := i, i
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		if last-first < 2 {
			runs = append(runs, fmt.Sprint(numbers[first]))
		} else {
			runs, i = append(runs, fmt.Sprintf("%d..%d", numbers[first], numbers[last])), last
		}
	}
	if len(numbers) == 1 {
		return "turn " + runs[0]
	}
	return "turns " + Some(runs, 20)
}

var leftOut = []struct {
	reason control.LeftOut
	words  string
}{
	{control.LeftSecret, "may be secret"}, {control.LeftIgnored, "git-ignored"}, {control.LeftTooLarge, "too large to have been stored"},
	{control.LeftInSubmodule, "in another repository"}, {control.LeftTakenBack, "taken back since"},
}

// LeftOut has a clause for each reason for which a commit leaves out files, and names at most limit of them in each.
func LeftOut(commit control.Commit, limit int) (clauses []string) {
	for _, left := range leftOut {
		paths := slices.DeleteFunc(slices.Sorted(maps.Keys(commit.Left)), func(path string) bool { return commit.Left[path] != left.reason })
		if len(paths) > 0 {
			clauses = append(clauses, Some(paths, limit)+" ("+left.words+")")
		}
	}
	return clauses
}
