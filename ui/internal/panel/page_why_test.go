package panel

import (
	"slices"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestARefreshMovesNeitherRowsNorKeys(t *testing.T) {
	end, other := control.Fix{Kind: control.FixEnd, PID: 7}, control.Fix{Kind: control.FixEnd, PID: 8}
	coder := control.Finding{Cause: control.CauseInput, Agent: "coder"}
	planner := control.Finding{Cause: control.CauseFileLock, Agent: "planner", Fixes: []control.Fix{end}}
	var why whyPage
	why.Set(control.Diagnosis{Findings: []control.Finding{coder, planner}})
	why.Move(1)
	planner.Fixes = []control.Fix{{Kind: control.FixOpen}, end, other}
	why.Set(control.Diagnosis{Findings: []control.Finding{{Cause: control.CausePipe, Agent: "new"}, planner, coder}})
	for key, want := range map[string]control.Fix{"x": end, "1": other} {
		if got := why.Fix(key); got != want {
			t.Errorf("%s is %+v", key, got)
		}
	}
	if want := []string{"coder/", "planner/", "new/"}; !slices.Equal(why.list.shown, want) {
		t.Errorf("the rows are %q", why.list.shown)
	}
}

func TestBranchesJoinProcessesToTheirParents(t *testing.T) {
	var all []control.Process
	for _, depth := range []int{0, 1, 2, 1, 2, 0, 1} {
		all = append(all, control.Process{Depth: depth})
	}
	if got, want := branches(all), []string{"", "├ ", "│ └ ", "└ ", "  └ ", "", "└ "}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
