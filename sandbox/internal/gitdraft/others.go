package gitdraft

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox"
)

// withoutOthersWork rewrites some commits without the changes that others had left uncommitted in the checkout, which `git commit -a`
// sweeps up. committed is the checkout's commit under them. It returns the new tip.
//
// If the agent has edited no file, and the commits hold nothing else or depend on that work, then committing it was the agent's task,
// and they stay as they are.
func (j *job) withoutOthersWork(commits []commit, committed string, opts FollowOptions) (tip string, changed bool) {
	last := commits[len(commits)-1].id
	heads := j.files(committed)
	others := map[string]entry{} // each path's version with only others' uncommitted work
	var taken []string           // the paths that such work was taken out of
	var paths []string
	for _, c := range commits {
		for _, change := range j.diff(c.parent, c.id) {
			paths = append(paths, change.path)
		}
	}
	filtered := j.filtered(paths)

	r := replay{onto: commits[0].parent, adjust: func(at string, version entry) entry {
		head := heads[at]
		if version == head || filtered[at] || version.Mode == submoduleMode || head.Mode == submoduleMode {
			return version
		}
		if _, known := others[at]; !known {
			others[at] = head
			if file, ok := j.othersFile(opts.Before, at); ok {
				others[at] = j.entryOf(at, file, head, version)
			}
		}
		without, ok := j.merge(others[at], head, version)
		if staged, isStaged := j.state.Staged[at]; isStaged && (!ok || version == staged) {
			without, ok = j.merge(staged, head, version)
		}
		if !ok {
			j.fail(fmt.Errorf("their change to %q builds on uncommitted work of others", at))
		}
		if without != version && !slices.Contains(taken, at) {
			taken = append(taken, at)
		}
		return without
	}}
	err := j.try(func() { tip = j.replay(commits, &r) })
	if !opts.Edited && (err != nil || r.changed == 0) {
		return last, false
	}
	j.fail(err)
	if j.err != nil || tip == last {
		return last, false
	}
	j.noteReplay(r)
	j.noteForBoth("Uncommitted work of others was left out of %s's commits, and stays uncommitted: %s.", j.opts.Agent, quoteSome(taken))
	return tip, true
}

// An ownEdit is what the agent has landed in one file since that was last committed: the file without that work, and with it. Unlike
// others' uncommitted work, it may be in the agent's commits.
type ownEdit struct {
	Without, With File
	// Whole means that the file was too large to keep, and all of it counts as the agent's.
	Whole bool
}

const maxOwnEdit = 1 << 20

func ownEditFile(at string) string { return fmt.Sprintf("own/%x", sha256.Sum256([]byte(at))) }

// othersFile returns a file of the checkout without the agent's own landed work. It is not ok if there is no telling.
func (j *job) othersFile(checkout sandbox.FS, at string) (_ File, ok bool) {
	file, ok := j.workingFile(checkout, at)
	var own ownEdit
	if data := j.hostFolder(j.opts.Dir).read(ownEditFile(at)); !ok || gob.NewDecoder(bytes.NewReader(data)).Decode(&own) != nil {
		return file, ok
	}
	if without, ok := mergeFiles(own.With, own.Without, file); ok || own.Whole {
		return without, !own.Whole
	}
	return file, true
}

// Landed notes that the agent has changed some files of the checkout, which are given by their paths in the repository.
func (r *Repo) Landed(ctx context.Context, before, after sandbox.FS, paths []string) error {
	if !r.state.Made {
		return nil
	}
	j := r.newJob(ctx)
	for _, at := range paths {
		without, readBefore := j.othersFile(before, at)
		with, readAfter := j.workingFile(after, at)
		own := ownEdit{Without: without, With: with}
		if !readBefore || !readAfter || max(len(with.Data), len(without.Data)) > maxOwnEdit {
			own = ownEdit{Whole: true}
		}
		var data bytes.Buffer
		j.fail(gob.NewEncoder(&data).Encode(own))
		j.hostFolder(r.opts.Dir).write(ownEditFile(at), data.Bytes())
	}
	return j.err
}

// forgetCommittedEdits forgets the agent's landed work in the files that have been committed on the way to base.
func (j *job) forgetCommittedEdits(base string) {
	dir := j.hostFolder(j.opts.Dir)
	if base == j.state.Base || len(dir.names("own")) == 0 {
		return
	}
	if j.try(func() {
		for _, c := range j.diff(j.state.Base, base) {
			dir.remove(ownEditFile(c.path))
		}
	}) != nil {
		dir.remove("own")
	}
}
