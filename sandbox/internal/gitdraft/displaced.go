package gitdraft

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
)

const headLog = "logs/HEAD"

// A traces is the state of the traces that git leaves in the draft's .git when it changes files wholesale. Comparing it with the one
// from the last catch-up tells what git has done since.
type traces struct {
	// Length is that of HEAD's log, and Last its last line.
	Length int
	Last   string
	// Reset is when ORIG_HEAD was written, which is all that a reset of a detached HEAD may leave.
	Reset int64
	// Stash is the latest entry of the stash.
	Stash string
}

func (j *job) traces() (t traces) {
	log := j.draftGit.read(headLog)
	lastLineAt := bytes.LastIndexByte(bytes.TrimSuffix(log, []byte("\n")), '\n') + 1
	t.Length, t.Last = len(log), string(log[lastLineAt:])
	if file := j.draftGit.stat("ORIG_HEAD"); file.Exists() {
		t.Reset = file.ModTime.UnixNano()
	}
	t.Stash = j.draftGit.ref(stashRef)
	return t
}

// mayHaveDisplaced tells whether git may have taken work out of the draft's files since the last catch-up, and whether that is likely. `git
// stash` logs a reset too, and a stash that was popped has put everything back. So it is likely only with a new stash that is still
// there, or with more resets than stashes.
func (j *job) mayHaveDisplaced() (possible, likely bool) {
	seen, now, log := j.state.Seen, j.traces(), string(j.draftGit.read(headLog))
	if seen.Length <= len(log) && strings.HasSuffix(log[:seen.Length], seen.Last) {
		log = log[seen.Length:]
	} else if _, after, found := strings.Cut(log, seen.Last); found { // Old entries have expired.
		log = after
	}
	resets, since := 0, time.Now().Unix()
	for line := range strings.Lines(log) {
		about, action, _ := strings.Cut(line, "\t")
		switch fields := strings.Fields(about); {
		case len(fields) < 4:
		case strings.HasPrefix(action, "reset:"):
			when, _ := strconv.ParseInt(fields[len(fields)-2], 10, 64)
			resets, since = resets+1, min(since, when)
		case strings.HasPrefix(action, "checkout:") && fields[0] != fields[1], strings.HasPrefix(action, "rebase"):
			possible = true
		}
	}
	stashed := now.Stash != "" && now.Stash != seen.Stash
	possible = possible || stashed || resets > 0 || now.Reset != seen.Reset
	firstReset := time.Unix(since, 0).Add(-2 * time.Second) // A stash's commits are written just before its reset.
	return possible, stashed || (resets > 0 && resets > j.stashesSince(firstReset))
}

// stashesSince counts the stashes that were made in the draft, popped ones too. Each leaves a small commit whose message begins "index
// on".
func (j *job) stashesSince(since time.Time) (count int) {
	for _, file := range j.draftGit.objectFiles() {
		if file.Size > 1<<10 || file.ModTime.Before(since) {
			continue
		}
		if inflated, err := zlib.NewReader(bytes.NewReader(j.draftGit.read(file.Path))); err == nil {
			text, _ := io.ReadAll(io.LimitReader(inflated, 4<<10))
			if bytes.HasPrefix(text, []byte("commit ")) && bytes.Contains(text, []byte("\n\nindex on ")) {
				count++
			}
		}
	}
	return count
}

// Displaced finds the files from which git has taken the checkout's work, as `git reset --hard` and `git stash` do.
// base is the workspace as the draft last had it from the checkout, and now the draft. paths are those in the repository that differ.
// For each such file it returns the committed version, which is what the agent has really begun from, or nil if the draft has just that.
func (r *Repo) Displaced(ctx context.Context, base, now sandbox.FS, paths []string) (committed map[string][]byte, err error) {
	committed = map[string][]byte{}
	err = r.doIfIntact(ctx, func(j *job) {
		possible, likely := j.mayHaveDisplaced()
		if !possible {
			return
		}
		// The user's `git gc` can take away a commit that the draft still names.
		shared := j.state.Base
		_ = j.try(func() { shared = cmp.Or(j.ancestor(shared, j.head.Commit), shared) })
		var files map[string]entry
		if j.try(func() { files = j.files(shared) }) != nil {
			files = j.files(j.checkout.Head.Commit)
		}
		filtered := j.filtered(paths)
		for _, at := range paths {
			had, readBase := j.workingFile(base, at)
			has, readNow := j.workingFile(now, at)
			version := files[at]
			if readNow && filtered[at] && j.pointsTo(version, has) {
				committed[at] = nil
			}
			incomparable := !readBase || !readNow || (filtered[at] && version.exists()) || version.Mode == submoduleMode
			if incomparable || j.entryOf(at, had, version) == version { // In the second case it had no uncommitted work.
				continue
			}
			switch clean := j.fileOf(at, version, has); {
			case clean.same(has):
				committed[at] = nil
			case clean.regular() && has.regular() && lacksWork(clean, had, has, likely):
				committed[at] = append([]byte{}, clean.Data...) // It must not be nil, even if it is empty.
			}
		}
	})
	return committed, err
}

// lacksWork reports whether has was edited from the committed file, and not from had, which is that file with uncommitted work. If has
// differs in all the lines of that work, there is no telling, and it returns inDoubt.
func lacksWork(committed, had, has File, inDoubt bool) bool {
	if without, ok := mergeFiles(had, committed, has); ok {
		return without.same(has)
	}
	work := map[string]bool{}
	for line := range bytes.Lines(had.Data) {
		work[string(line)] = true
	}
	for line := range bytes.Lines(committed.Data) {
		delete(work, string(line))
	}
	for line := range bytes.Lines(has.Data) {
		if work[string(line)] && len(bytes.TrimSpace(line)) > 0 {
			return false
		}
	}
	return inDoubt
}
