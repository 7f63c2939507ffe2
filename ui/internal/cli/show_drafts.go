package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// maxDraftPaths is how many files a note on a draft names.
const maxDraftPaths = 6

// landsWhen completes "Its work lands".
func landsWhen(agent control.Agent) string {
	when := "by itself"
	switch {
	case agent.Mode == workspace.ReadOnly:
		return "never"
	case agent.Land == control.LandReview:
		when = "after your review"
	}
	if agent.Check != "" {
		when += ", if `" + agent.Check + "` passes"
	}
	return when
}

// draftTables has a row for each draft, and then a row for each thing that the user should know of one.
func draftTables(sb control.Sandbox) (drafts, notes [][]string) {
	drafts, notes = [][]string{{"DRAFT", "STATE", "UNLANDED", "PORT", "LANDS"}}, [][]string{{"DRAFT", "NOTE"}}
	for _, agent := range plain.Drafters(sb) {
		port, lands := fmt.Sprint(agent.Port), landsWhen(agent)
		left := slices.ContainsFunc(sb.LeftDrafts, func(left control.Agent) bool { return left.Name == agent.Name })
		if left {
			port, lands = "-", "only if you land it"
		}
		if sb.Kind == control.SandboxExternal {
			port, lands = "-", strings.Replace(lands, "your review", "its program's review", 1)
		}
		drafts = append(drafts, []string{agent.Name, plain.DraftState(*agent.Draft), cmp.Or(plain.DraftSize(*agent.Draft), "-"), port, lands})
		for _, note := range draftNotes(sb, agent, left) {
			notes = append(notes, []string{agent.Name, note})
		}
	}
	return drafts, notes
}

func draftNotes(sb control.Sandbox, agent control.Agent, left bool) (notes []string) {
	names, d := sb.Name+" "+agent.Name, *agent.Draft
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	if sb.Kind == control.SandboxExternal { // No command lands its work.
		add(d.Reason != "", "%s", d.Reason)
		add(len(d.Conflicts) > 0, "conflicts in %s", plain.Some(d.Conflicts, maxDraftPaths))
		return notes
	}
	add(left, "is detached, and has left work: `baton land %s` or `baton discard %[1]s`", names)
	add(d.Review && !left, "`baton land %s` lands it, and `baton discard %[1]s` drops it", names)
	add(d.Reason != "", "%s", d.Reason)
	add(len(d.Conflicts) > 0, "settle %s in the draft, or use `baton land %s --keep draft|checkout PATH`",
		plain.Some(d.Conflicts, maxDraftPaths), names)
	add(len(d.Overlaps) > 0, "%s", plain.Overlaps(d.Overlaps, maxDraftPaths))
	add(len(d.Private) > 0, "%s", plain.Private(d.Private, maxDraftPaths))
	add(d.Folder != "", "cooperative, at a path of its own: %s", plain.Path(d.Folder))
	return notes
}

// draftsAtAGlance counts the drafts in each state but clean, as in "2 working, 1 in conflict".
func draftsAtAGlance(sb control.Sandbox) (counted []string) {
	var states []string
	counts := map[string]int{}
	for _, agent := range plain.Drafters(sb) {
		state := plain.DraftState(*agent.Draft)
		if agent.Draft.Review {
			state = "to review"
		}
		counts[state]++
		if counts[state] == 1 && agent.Draft.State != control.DraftClean {
			states = append(states, state)
		}
	}
	for _, state := range states {
		counted = append(counted, fmt.Sprint(counts[state], " ", state))
	}
	return counted
}
