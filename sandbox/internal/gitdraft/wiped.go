package gitdraft

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// Wiped returns those of some paths at which others had uncommitted work in base, and now has none of it left. `git restore` and `git
// clean` do that and leave no trace, so unlike what [Repo.Displaced] finds, it cannot be told from a deliberate edit. It must be
// called before [Repo.Landed]. It starts no process for a file that had no such work.
func (r *Repo) Wiped(ctx context.Context, base, now sandbox.FS, paths []string) (wiped []string, err error) {
	err = r.doIfIntact(ctx, func(j *job) {
		indexed, whole := j.indexed(paths)
		var committed map[string]entry
		for _, at := range paths {
			had, readBase := j.othersFile(base, at)
			has, readNow := j.workingFile(now, at)
			if !readBase || !readNow || had.same(has) {
				continue
			}
			var candidates []entry // what git may have restored the file to: the staged version, or the committed one
			if version, listed := indexed[at]; listed || whole {
				candidates = append(candidates, version)
			}
			if _, staged := j.state.Staged[at]; staged || len(candidates) == 0 {
				if committed == nil {
					committed = j.files(j.state.Base)
				}
				candidates = append(candidates, committed[at])
			}
			if slices.ContainsFunc(candidates, func(version entry) bool { return j.wipes(at, version, had, has) }) {
				wiped = append(wiped, at)
			}
		}
	})
	return wiped, err
}

// wipes reports whether had differs from a version of git's, and has keeps nothing of that difference.
func (j *job) wipes(at string, version entry, had, has File) bool {
	if version.Mode == submoduleMode {
		return false
	}
	clean := j.fileOf(at, version, had)
	if !has.Exists() {
		return had.Exists() && !clean.same(had) && !j.pointsTo(version, had)
	}
	return !clean.same(had) && lacksWork(clean, had, has, false)
}

// indexed returns what the checkout's index has at some paths. It is not whole if a part of that is in another file, or unreadable.
func (j *job) indexed(paths []string) (found map[string]entry, whole bool) {
	found, wanted := map[string]entry{}, map[string]string{}
	for _, at := range paths {
		wanted[j.prefix+at] = at
	}
	link, ok := gitrepo.ScanIndex(j.checkoutGit.read("index"), j.checkout.HashSize(), func(e gitrepo.IndexEntry) {
		if at, is := wanted[string(e.Path)]; is {
			mode := strconv.FormatUint(uint64(binary.BigEndian.Uint32(e.Stat[modeAt:])), 8)
			found[at] = entry{mode, hex.EncodeToString(e.Object[:j.checkout.HashSize()])}
		}
	})
	return found, link == nil && ok
}
