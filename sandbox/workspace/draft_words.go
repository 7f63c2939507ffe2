package workspace

import (
	"fmt"
	"strconv"
	"strings"
)

// maxListed is how many paths a text for the model or the user names.
const maxListed = 20

// namePaths lists paths in a sentence.
func namePaths(paths []string) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = quotePath(path)
	}
	return joinAtMost(maxListed, quoted)
}

// joinAtMost joins the first items with commas, and counts the rest.
func joinAtMost(most int, items []string) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s, and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// quotePath keeps a name with a line break or an escape in it from passing for more than a name.
func quotePath(path string) string {
	if quoted := strconv.Quote(path); quoted[1:len(quoted)-1] != path {
		return quoted
	}
	return path
}

func (e *ConflictError) Error() string {
	paths := make([]string, len(e.Conflicts))
	for i, conflict := range e.Conflicts {
		paths[i] = conflict.Path
	}
	return fmt.Sprintf("nothing has landed: %s %v", namePaths(paths), ErrConflict)
}

// Is makes it an [ErrConflict].
func (*ConflictError) Is(target error) bool { return target == ErrConflict }

// Prompt asks the agent to settle the conflicts.
func (e *ConflictError) Prompt() string {
	return "Your changes have not landed, because they conflict with changes that others made meanwhile.\n\n" + listConflicts(e.Conflicts) +
		"\nSettle each so that it serves both sides, and leave no markers. Your work lands when you finish."
}

var conflictAdvice = map[ConflictKind]string{
	ConflictMarked:            "both sides are in the file, between <<<<<<< and >>>>>>> markers",
	ConflictBinary:            "it cannot be merged by line; it now has the other side's version, so make your change again",
	ConflictDeletedInDraft:    "you deleted it and the other side changed it; it is back, so delete it again or edit it",
	ConflictDeletedInCheckout: "the other side deleted it; your version is still there, so delete it or edit it again",
	ConflictIgnored:           "git ignores it, and both sides changed it; it still has your version, and lands only if the user keeps that",
}

func listConflicts(conflicts []DraftConflict) string {
	var list strings.Builder
	for _, conflict := range conflicts[:min(len(conflicts), maxListed)] {
		with := ""
		if conflict.With != "" {
			with = " (collided with " + conflict.With + ")"
		}
		fmt.Fprintf(&list, "- %s%s: %s\n", quotePath(conflict.Path), with, conflictAdvice[conflict.Kind])
	}
	if more := len(conflicts) - maxListed; more > 0 {
		fmt.Fprintf(&list, "- and %d more files\n", more)
	}
	return list.String()
}

func (e *CheckError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("nothing has landed: the check %q %s\n%s", e.Line, e.Result, e.Output))
}

// Is makes it an [ErrCheckFailed].
func (*CheckError) Is(target error) bool { return target == ErrCheckFailed }

// Prompt asks the agent to make the check pass.
func (e *CheckError) Prompt() string {
	text := fmt.Sprintf("Your changes have not landed. With the latest changes of others merged in, the check `%s` %s.", e.Line, e.Result)
	if e.Output != "" {
		text += " Its output ended with:\n\n" + strings.TrimRight(e.Output, "\n")
	}
	return text + "\n\nMake it pass. Your work lands when you finish."
}

// Briefing tells the model the news. It is empty if there is none.
func (n News) Briefing() string {
	var parts []string
	if len(n.Changed) > 0 {
		parts = append(parts, "Since your last prompt, others changed: "+namePaths(n.Changed)+". Read those again before you rely on them.")
	}
	if len(n.Conflicts) > 0 {
		parts = append(parts, "Your work cannot land until you settle these conflicts:\n"+strings.TrimSuffix(listConflicts(n.Conflicts), "\n"))
	}
	return strings.Join(append(parts, n.Notes...), "\n")
}
