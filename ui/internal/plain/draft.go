package plain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// Attachment is an agent's mode, and whether it has a draft.
func Attachment(agent control.Agent) string {
	if agent.Draft != nil {
		return string(agent.Mode) + ", with a draft"
	}
	return string(agent.Mode)
}

// Drafters returns the agents of a sandbox that have a draft, with the detached ones last.
func Drafters(sb control.Sandbox) []control.Agent {
	return slices.DeleteFunc(slices.Concat(sb.Agents, sb.LeftDrafts), func(agent control.Agent) bool { return agent.Draft == nil })
}

// DraftState says in a word or three how far a draft's work has come.
func DraftState(d control.Draft) string {
	switch {
	case d.State == control.DraftLanding && d.Checking:
		return "checking"
	case d.State == control.DraftUnlanded && d.Review:
		return "waits for review"
	case d.State == control.DraftUnlanded:
		return "not landed"
	case d.State == control.DraftConflict:
		return "in conflict"
	}
	return Words(d.State)
}

// Stuck reports whether a draft's work stays where it is until somebody acts on it.
func Stuck(d control.Draft) bool {
	return d.State == control.DraftUnlanded || d.State == control.DraftConflict || d.State == control.DraftCheckFailed
}

// DraftSize writes the unlanded work as "3 files +10 -2". It is empty if there is none.
func DraftSize(d control.Draft) string {
	if d.Files == 0 {
		return ""
	}
	return fmt.Sprintf("%s +%d -%d", Count(d.Files, "file"), d.Added, d.Removed)
}

// DraftConflict says what each side did to a path.
func DraftConflict(c workspace.DraftConflict) string {
	other := "the checkout"
	if c.With != "" {
		other = Line(c.With)
	}
	switch c.Kind {
	case workspace.ConflictBinary:
		return "also changed in " + other + ", and cannot be merged by line"
	case workspace.ConflictDeletedInDraft:
		return "deleted in the draft, and changed in " + other
	case workspace.ConflictDeletedInCheckout:
		return "changed in the draft, and deleted in " + other
	case workspace.ConflictIgnored:
		return "ignored by git, and also changed in " + other
	}
	return "the same lines changed in " + other
}

// Overlaps says which files other drafts have changed too, and names at most limit for each agent.
func Overlaps(overlaps []control.Overlap, limit int) string {
	var agents, clauses []string
	paths := map[string][]string{}
	for _, overlap := range overlaps {
		if !slices.Contains(agents, overlap.Agent) {
			agents = append(agents, overlap.Agent)
		}
		paths[overlap.Agent] = append(paths[overlap.Agent], overlap.Path)
	}
	for _, agent := range agents {
		clauses = append(clauses, agent+" is also changing "+Some(paths[agent], limit))
	}
	return Line(strings.Join(clauses, "; "))
}

// Private names the changes to ignored files, which stay in a draft.
func Private(paths []string, limit int) string {
	return "git-ignored, so only in the draft: " + Line(Some(paths, limit))
}

// Command writes words so that a shell reads them back as they are.
func Command(words ...string) string {
	bare := regexp.MustCompile(`^[\pL\pN_@%+:,./-][\pL\pN_@%+=:,./-]*$`)
	quoted := slices.Clone(words)
	for i, word := range words {
		if !bare.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// WaysBack says how to get discarded work back, in a sentence for each place where some is kept. The commands
// take it on their standard input, since an isolated draft does not see baton's own folder.
func WaysBack(sandbox, agent string, kept workspace.Discarded) (ways []string) {
	inDraft := Command("baton", "exec", sandbox, "--in", agent, "--")
	if kept.Patch != "" {
		// In a repository, git would skip every file if the draft is a subfolder, and settings could refuse or alter blanks.
		const apply = "git --git-dir=/dev/null apply --whitespace=nowarn"
		ways = append(ways, fmt.Sprintf("To get it back: %s %s < %s", inDraft, apply, Command(kept.Patch)))
	}
	if kept.Copies != "" {
		const copyBack = "(cd %s && find . ! -type d | tar -cf - -T -) | %s tar -xf -"
		ways = append(ways, "To get back the files that no patch can hold: "+fmt.Sprintf(copyBack, Command(kept.Copies), inDraft))
	}
	if kept.Commits != "" {
		ways = append(ways, "Its commits are kept: "+Command("git", "log", kept.Commits))
	}
	return ways
}
