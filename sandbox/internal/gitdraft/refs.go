package gitdraft

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox/internal/gitrepo"
)

const branches, remotes, stashRef = "refs/heads/", "refs/remotes/", "refs/stash"

// refs maps a ref's name to an object's, or to "ref: " and another ref.
type refs map[string]string

// tips lists the objects of the refs under a prefix.
func (all refs) tips(prefix string) (ids []string) {
	for name, value := range all {
		if strings.HasPrefix(name, prefix) && gitrepo.IsObjectID(value) {
			ids = append(ids, value)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (f folder) packedRefs() refs {
	all := refs{}
	for line := range strings.Lines(string(f.read("packed-refs"))) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); gitrepo.IsObjectID(id) {
			all[name] = id
		}
	}
	return all
}

// ref returns the object that a ref names, or "" if it is missing or symbolic.
func (f folder) ref(name string) string {
	value := strings.TrimSpace(string(f.read(name)))
	if value == "" {
		value = gitrepo.PackedRef(f.read("packed-refs"), name)
	}
	if !gitrepo.IsObjectID(value) {
		return ""
	}
	return value
}

// refs returns all refs. It reads the loose ones first, so as to miss none that git is packing meanwhile.
func (f folder) refs() refs {
	loose := refs{}
	for _, file := range f.walk("refs") {
		value := strings.TrimSpace(string(f.read(file.Path)))
		if !strings.HasSuffix(file.Path, ".lock") && (gitrepo.IsObjectID(value) || strings.HasPrefix(value, "ref: refs/")) {
			loose[file.Path] = value
		}
	}
	all := f.packedRefs()
	maps.Copy(all, loose)
	return all
}

// checkoutRefs returns the refs that the draft is to follow: all but the user's stash, and those that belong to one working tree.
func (j *job) checkoutRefs() refs {
	all := j.sharedGit.refs()
	if j.checkout.InTables() && j.err == nil {
		all, j.err = j.checkout.AskForRefs(j.ctx)
	}
	maps.DeleteFunc(all, func(name, _ string) bool {
		kind, _, _ := strings.Cut(strings.TrimPrefix(name, "refs/"), "/")
		return slices.Contains([]string{"stash", "bisect", "worktree", "rewritten"}, kind)
	})
	return all
}

// setRefs changes refs of the draft. An empty value deletes one.
func (j *job) setRefs(changes refs) {
	if len(changes) == 0 {
		return
	}
	packed := j.draftGit.packedRefs()
	maps.Copy(packed, changes)
	list := []byte("# pack-refs with: sorted \n")
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if gitrepo.IsObjectID(packed[name]) {
			list = fmt.Appendf(list, "%s %s\n", packed[name], name)
		}
	}
	j.draftGit.write("packed-refs", list)
	for _, file := range j.draftGit.walk("refs", "logs/refs") {
		name, isLog := strings.CutPrefix(file.Path, "logs/")
		if value, changed := changes[name]; changed && (!isLog || value == "") {
			j.draftGit.remove(file.Path)
		}
	}
	for name, value := range changes {
		if strings.HasPrefix(value, "ref: ") {
			j.draftGit.write(name, []byte(value+"\n"))
		}
	}
}

// followRefs brings in what has happened to the checkout's refs. It leaves a branch that the draft has moved, or is on.
func (j *job) followRefs() {
	now := stamp(j.sharedGit.walk("refs", "packed-refs", "reftable")...)
	if now == j.state.RefsStamp || j.prefix != "" {
		return
	}
	before, theirs, ours, changes := j.state.Refs, j.checkoutRefs(), j.draftGit.refs(), refs{}
	both := maps.Clone(theirs)
	maps.Copy(both, before)
	for name := range both {
		switch {
		case theirs[name] == before[name] || theirs[name] == ours[name]:
		case name == branches+j.head.Branch: // The draft is on it, so it is remembered as not yet followed.
			setOrDelete(&theirs, name, before[name])
			if j.head.Branch != j.checkout.Head.Branch {
				now = "" // With no stamp, each call looks again, so the branch follows once the draft has left it.
			}
		case ours[name] == before[name] || !strings.HasPrefix(name, branches):
			changes[name] = theirs[name]
		}
	}
	j.setRefs(changes)
	j.state.Refs, j.state.RefsStamp, j.dirty = theirs, now, true
}

// setOrDelete sets a key of a map that may be nil. An empty value deletes it.
func setOrDelete[M ~map[string]string](m *M, key, value string) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
	if value == "" {
		delete(*m, key)
	}
}

// setHead puts the draft on the checkout's branch, at a commit. It adds to HEAD's log, so that the former commit can still be found.
func (j *job) setHead(commit string) {
	branch, before := j.checkout.Head.Branch, j.head
	if branch == before.Branch && commit == before.Commit {
		return
	}
	changes, value := refs{}, commit
	if branch != "" {
		changes[branches+branch], value = commit, "ref: "+branches+branch
	}
	j.setRefs(changes)
	j.draftGit.write("HEAD", []byte(value+"\n"))
	if left := branches + before.Branch; before.Branch != "" && before.Branch != branch && before.Branch == j.state.Branch {
		was := j.checkoutRefs()[left] // The draft's commits have moved to the new branch, so the old one is as the checkout has it.
		if j.prefix != "" {
			was = ""
		}
		j.setRefs(refs{left: was})
		setOrDelete(&j.state.Refs, left, was)
	}
	if commit != "" {
		from := cmp.Or(before.Commit, strings.Repeat("0", len(commit)))
		const entry = "%s %s baton <baton@localhost> %d +0000\tbaton: caught up with the checkout\n"
		j.draftGit.write(headLog, fmt.Appendf(j.draftGit.read(headLog), entry, from, commit, time.Now().Unix()))
	}
	j.head = gitrepo.Head{Branch: branch, Commit: commit}
}
