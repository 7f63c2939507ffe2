package plain

import (
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

// leftWords has a phrase for each reason to leave a path, the most pressing first.
var leftWords = []struct {
	reason checkpoint.LeftReason
	words  string
}{
	{checkpoint.SavedInEditor, "seems to have been saved from Vim during the turn, so the edit may be yours"},
	{checkpoint.Obstructed, "has changed meanwhile, or holds something that would be lost"},
	{checkpoint.NotStored, "is too large, so one of its versions is not stored"},
	{checkpoint.NotRecorded, "is git-ignored, a repository or a special file, so it is not recorded"},
	{checkpoint.ChangedSince, "is git-ignored, and has changed since"},
}

// Left says in a clause for each reason what an undo or a restore leaves, and names at most limit paths in each.
func Left(result control.Reverted, limit int) (clauses []string) {
	for _, kind := range leftWords {
		var paths []string
		for _, path := range result.Left {
			if result.LeftBecause[path] == kind.reason {
				paths = append(paths, path)
			}
		}
		if len(paths) == 1 {
			clauses = append(clauses, paths[0]+" "+kind.words)
		} else if len(paths) > 1 {
			clauses = append(clauses, "each of "+Some(paths, limit)+" "+kind.words)
		}
	}
	return clauses
}

// NotCovered says what an undo or a restore knows nothing of.
func NotCovered(paths []string, limit int) string {
	return "not covered, being git-ignored or unreadable: " + Some(paths, limit)
}

// Unlinked names the files that an undo or a restore parts from their other hard links.
func Unlinked(paths []string, limit int) string {
	return "hard links come back as separate files: " + Some(paths, limit)
}
