package gitdraft

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// unpublished returns the draft's branches that the agent has made or moved since the checkout was last given them, and "HEAD" if that is
// detached from the checkout's. The branch that follows the checkout's is one of them only while the draft is away from it.
func (j *job) unpublished() refs {
	own, away := j.draftGit.refs(), j.away() != ""
	if away && j.head.Branch == "" && j.head.Operation == "" {
		own["HEAD"] = j.head.Commit
	}
	maps.DeleteFunc(own, func(name, tip string) bool {
		isBranch := (name == "HEAD" || strings.HasPrefix(name, branches)) && gitrepo.IsObjectID(tip)
		known := tip == j.state.Refs[name] || tip == j.state.Published[name] || (name == branches+j.state.Branch && tip == j.state.Base)
		landsByItself := name == branches+j.head.Branch && !away
		return !isBranch || known || landsByItself
	})
	return own
}

// Publish makes the draft's own branches reachable from the checkout, and overwrites none of the user's. The notes are for the user.
func (r *Repo) Publish(ctx context.Context) (notes []string, err error) {
	err = r.doIfIntact(ctx, func(j *job) {
		j.publish()
		notes = j.notes
	})
	return notes, err
}

func (j *job) publish() {
	own := j.unpublished()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		var ref string
		branch := strings.TrimPrefix(name, branches)
		switch err := j.try(func() { ref = j.publishRef(name, own[name]) }); {
		case err != nil:
			j.notef("%s's branch %q cannot be copied to the checkout: %v.", j.opts.Agent, branch, err)
			continue
		case ref == name:
			j.notef("%s's branch %q is now in the checkout too.", j.opts.Agent, branch)
		case ref != "":
			j.notef("%s's %q is in the checkout as %q.", j.opts.Agent, branch, strings.TrimPrefix(ref, branches))
		}
		setOrDelete(&j.state.Published, name, own[name])
		j.dirty = true
	}
}

// publishRef gives the checkout one branch of the draft: under its own name if that is free, or else under baton/AGENT/, or else as
// keepUnderRef does. It returns the ref that it has set, or "" if the checkout has those commits already.
func (j *job) publishRef(name, tip string) string {
	theirs := j.checkoutRefs()
	if (theirs[name] != "" || name == "HEAD") && len(j.commits(tip, append(theirs.tips(""), j.state.Base)...)) == 0 {
		return ""
	}
	if name == "HEAD" {
		return j.keepUnderRef("", tip)
	}
	exported, inUse := j.export(tip), j.branchesInUse()
	j.sendObjects([]string{exported})
	fallback := branches + path.Join("baton", refName(j.opts.Agent), strings.TrimPrefix(name, branches))
	for _, ref := range []string{name, fallback} {
		isUsers := theirs[ref] != "" && theirs[ref] != j.state.Exported[ref] // The user has made or moved it.
		if j.err != nil || inUse[ref] || isUsers {
			continue
		}
		if j.checkout.MoveRef(j.ctx, ref, theirs[ref], exported, "baton: from "+j.opts.Agent) == nil {
			setOrDelete(&j.state.Exported, ref, exported)
			return ref
		}
	}
	return j.keepUnderRef("", tip)
}

// branchesInUse returns those that a working tree of the user's is on, or is rebasing.
func (j *job) branchesInUse() map[string]bool {
	inUse, dirs := map[string]bool{branches + j.checkout.Head.Branch: true}, []string{"."}
	for _, name := range j.sharedGit.names("worktrees") {
		dirs = append(dirs, "worktrees/"+name)
	}
	for _, dir := range dirs {
		for _, name := range []string{"HEAD", "rebase-merge/head-name", "rebase-apply/head-name"} {
			inUse[strings.TrimPrefix(strings.TrimSpace(string(j.sharedGit.read(path.Join(dir, name)))), "ref: ")] = true
		}
	}
	if j.checkout.InTables() && len(dirs) > 1 { // No file says which branches the other working trees are on, so any may be in use.
		for name := range j.state.Exported {
			inUse[name] = true
		}
	}
	return inUse
}

// keepUnderRef sets refs/baton/AGENT, with a suffix, to a commit of the draft. What that ref kept before gets a name of its own.
func (j *job) keepUnderRef(suffix, tip string) (ref string) {
	ref, tip = "refs/baton/"+refName(j.opts.Agent)+suffix, j.export(tip)
	j.sendObjects([]string{tip})
	theirs := j.checkoutRefs()
	set := func(name, to string) {
		if j.err == nil && theirs[name] != to {
			j.err = j.checkout.MoveRef(j.ctx, name, theirs[name], to, "baton: from "+j.opts.Agent)
		}
	}
	if old := theirs[ref]; old != "" && j.ancestor(old, tip) != old {
		set(fmt.Sprintf("%s@%.7s", ref, old), old)
	}
	set(ref, tip)
	if j.err != nil {
		return ""
	}
	return ref
}

// KeepStash gives the checkout what is in the draft's stash, before the draft is removed.
func (r *Repo) KeepStash(ctx context.Context) error {
	return r.doIfIntact(ctx, func(j *job) {
		for line := range strings.Lines(string(j.draftGit.read("logs/" + stashRef))) {
			if fields := strings.Fields(line); len(fields) > 1 && gitrepo.IsObjectID(fields[1]) {
				j.keepUnderRef("@stash", fields[1])
			}
		}
	})
}

// refName makes an agent's name fit to be part of a ref's.
func refName(agent string) string {
	name := strings.Map(func(c rune) rune {
		if c <= ' ' || c == 0x7f || strings.ContainsRune(`~^:?*[\/@`, c) {
			return '-'
		}
		return c
	}, agent)
	if strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".") || strings.HasSuffix(name, ".lock") || strings.Contains(name, "..") {
		name = strings.ReplaceAll(name, ".", "-")
	}
	return cmp.Or(name, "-")
}

// sendObjects copies some objects, and all that they lead to, into the checkout. It leaves out what the checkout's refs and known lead to.
// Git hashes and checks each object anew, so a forged one in the draft cannot get in under a wrong name.
func (j *job) sendObjects(objects []string, known ...string) {
	name := j.gitDir().host("pack")
	if j.err != nil {
		return
	}
	pack, err := os.Create(name)
	j.fail(err)
	if err != nil {
		return
	}
	defer pack.Close()
	wanted := revisions(objects, append(j.checkoutRefs().tips(""), known...)...)
	j.run(call{args: []string{"pack-objects", "--revs", "--stdout", "-q", "--window=0"}, input: strings.NewReader(wanted), output: pack})
	_, err = pack.Seek(0, io.SeekStart)
	j.fail(err)
	unpack := []string{"unpack-objects", "-q"}
	isPartialClone := slices.ContainsFunc(j.sharedGit.names("objects/pack"), func(name string) bool { return path.Ext(name) == ".promisor" })
	if !isPartialClone { // A partial clone may lack objects that its trees name, which --strict refuses.
		unpack = append(unpack, "--strict")
	}
	j.run(call{
		args: unpack, input: pack,
		env: []string{"GIT_OBJECT_DIRECTORY=" + j.objects(), "GIT_ALTERNATE_OBJECT_DIRECTORIES="},
	})
	j.sendLargeFiles()
}

// sendLargeFiles copies what LFS has stored in the draft, which commits only point to.
func (j *job) sendLargeFiles() {
	for _, file := range j.draftGit.walk("lfs/objects") {
		if !file.IsFile() || j.sharedGit.has(file.Path) {
			continue
		}
		if content, err := j.draftGit.files.Open(j.ctx, j.draftGit.path(file.Path)); j.draftGit.found(err) {
			sum := sha256.New()
			_, err = io.Copy(sum, content)
			j.fail(errors.Join(err, content.Close()))
			if hex.EncodeToString(sum.Sum(nil)) == path.Base(file.Path) {
				j.sharedGit.copy(file.Path, j.draftGit, file)
			}
		}
	}
}
