package plain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

const maxSkips = 6

// Folder says where a sandbox's files are from.
func Folder(sb control.Sandbox) string {
	switch sb.Kind {
	case control.SandboxCopy:
		return "copy of " + Path(sb.Source)
	case control.SandboxCall:
		return "one key's own files"
	case control.SandboxExternal:
		if sb.Source != "" {
			return "external, copy of " + Path(sb.Source)
		} else if sb.Root == "" {
			return "external, not on this host"
		}
		return "external, on " + Path(sb.Root)
	default:
		return Path(sb.Root)
	}
}

// Isolation says what is in force around a sandbox.
func Isolation(i control.Isolation) string {
	var parts []string
	if i.Image != "" {
		parts = append(parts, Line(i.Image))
	}
	parts = append(parts, Limits(i)...)
	if i.RuntimeClass != "" {
		parts = append(parts, "runtime "+Line(i.RuntimeClass))
	}
	return strings.Join(parts, ", ")
}

// Limits lists what a sandbox may use, the network first.
func Limits(i control.Isolation) []string {
	limits := []string{"full network"}
	if i.Network == sandbox.NetworkNone {
		limits[0] = "no network"
	}
	if i.MemoryBytes > 0 {
		limits = append(limits, Memory(i.MemoryBytes))
	}
	if i.CPUs == 1 {
		limits = append(limits, "1 CPU")
	} else if i.CPUs > 0 {
		limits = append(limits, fmt.Sprint(i.CPUs, " CPUs"))
	}
	return limits
}

// Memory writes a limit: 512 MiB, 2.0 GiB.
func Memory(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Provider says what a provider enforces, or why it is unavailable.
func Provider(p control.Provider) string {
	if !p.Available {
		return Line(p.Problem)
	}
	if !slices.Contains(p.Enforces, control.Isolates) {
		return "not isolated: commands run on this host, once you allow that"
	}
	words := map[control.Guarantee]string{
		control.Isolates: "isolated", control.KeepsReadOnly: "read-only mounts", control.Gates: "the gate",
		control.CutsNetwork: "network none", control.LimitsResources: "limits",
	}
	var said []string
	for _, guarantee := range p.Enforces {
		said = append(said, words[guarantee])
	}
	if p.Place != "" {
		return strings.Join(said, ", ") + "; at " + Line(p.Place)
	}
	return strings.Join(said, ", ")
}

// Bytes writes a size: 12 B, 3.4 MB.
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// Progress says how far a copy has come.
func Progress(p workspace.Progress) string {
	if p.TotalFiles == 0 {
		return "Copying: counting the files…"
	}
	return fmt.Sprintf("Copying: %d of %d files, %s of %s", p.Files, p.TotalFiles, Bytes(p.Bytes), Bytes(p.TotalBytes))
}

// Underway says how far slow work has come. It is empty if there is none.
func Underway(t control.Task) string {
	switch {
	case t.What == "":
		return ""
	case t.Total > 0:
		return fmt.Sprintf("%s: %d of %d", Line(t.What), t.Done, t.Total)
	case t.Done > 0:
		return fmt.Sprintf("%s: %d so far", Line(t.What), t.Done)
	}
	return Line(t.What) + "…"
}

// Conflict says what each side did.
func Conflict(c workspace.Conflict) string {
	if c.Host == c.Sandbox {
		return string(c.Host) + " on both sides"
	}
	return fmt.Sprintf("%s on the host, %s in the copy", c.Host, c.Sandbox)
}

// Skips lists what was left out, with the surprises first.
func Skips(skipped []workspace.Skip) string {
	var surprises, excluded []string
	for _, skip := range skipped {
		if skip.Reason == workspace.SkipExcluded {
			excluded = append(excluded, Line(skip.Path))
		} else {
			surprises = append(surprises, fmt.Sprintf("%s (%s)", Line(skip.Path), skip.Reason))
		}
	}
	return Some(slices.Concat(surprises, excluded), maxSkips)
}

// Author says who made a turn's changes.
func Author(turn control.TurnRecord) string {
	if turn.Outside {
		return "outside"
	}
	return turn.Agent
}

// Task says what a turn was for. It is not yet safe for a terminal.
func Task(turn control.TurnRecord) string {
	switch {
	case turn.Outside:
		return "changed between turns"
	case turn.Number == 0:
		return "the beginning"
	}
	return cmp.Or(turn.Prompt, turn.Command)
}

// BriefTask is like [Task], but cuts a prompt to fit a row of a table, and before any code that it quotes.
func BriefTask(turn control.TurnRecord) string {
	const width = 72
	if turn.Prompt == "" {
		return Task(turn)
	}
	if words, _, quotes := strings.Cut(turn.Prompt, "```"); quotes && strings.TrimSpace(words) != "" {
		return Gist(words+" …", width)
	}
	return Gist(turn.Prompt, width)
}

// Enforcement says what keeps an agent from writing out of turn, and if that is not the kernel, why not.
func Enforcement(agent control.Agent) string {
	if agent.Reason == "" {
		return string(agent.Enforcement)
	}
	return string(agent.Enforcement) + ": " + Line(agent.Reason)
}

// Writer says how a process keeps a gate from closing.
func Writer(w control.OpenWriter) string {
	if w.Path == "" {
		return fmt.Sprintf("%s (pid %d) has a writable mount of its own", Line(w.Command), w.PID)
	}
	if w.Path == "?" {
		return fmt.Sprintf("%s (pid %d) may have a file open for writing", Line(w.Command), w.PID)
	}
	return fmt.Sprintf("%s (pid %d) has %s open for writing", Line(w.Command), w.PID, Line(w.Path))
}

// Writers is like Writer. If several files are open, it names only those, to stay short.
func Writers(writers []control.OpenWriter) string {
	var paths []string
	for _, w := range writers {
		if path := Line(w.Path); path != "" && path != "?" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if len(paths) < 2 {
		return Writer(writers[0])
	}
	return "open for writing: " + strings.Join(paths, ", ")
}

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
