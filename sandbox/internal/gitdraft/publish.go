package gitdraft

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// unpublished returns the draft's branches that the agent has made or moved since the checkout was last given them, and "HEAD" if that is
// detached from the checkout's. The branch that follows the checkout's is one of them only while the draft is away from it.
func (j *job) unpublished() refs {
	own, away := j.private.refs(), j.away() != ""
	if away && j.head.Branch == "" && j.head.Operation == "" {
		own["HEAD"] = j.head.Commit
	}
	maps.DeleteFunc(own, func(name, tip string) bool {
		return (name != "HEAD" && !strings.HasPrefix(name, branches)) || !gitrepo.IsObjectID(tip) || tip == j.state.Refs[name] ||
			tip == j.state.Published[name] || (name == branches+j.head.Branch && !away) || (name == branches+j.state.Branch && tip == j.state.Base)
	})
	return own
}

// Publish makes the draft's own branches reachable from the checkout, and overwrites none of the user's. The notes are for the user.
func (r *Repo) Publish(ctx context.Context) (notes []string, err error) {
	err = r.inspect(ctx, func(j *job) {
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
		put(&j.state.Published, name, own[name])
		j.dirty = true
	}
}

// publishRef returns the checkout's ref that it has set, if there was need.
func (j *job) publishRef(name, tip string) string {
	theirs := j.checkoutRefs()
	if (theirs[name] != "" || name == "HEAD") && len(j.commits(tip, append(theirs.tips(""), j.state.Base)...)) == 0 {
		return ""
	}
	if name == "HEAD" {
		return j.keep("", tip)
	}
	exported, inUse := j.export(tip), j.branchesInUse()
	j.send([]string{exported})
	for _, ref := range []string{name, branches + path.Join("baton", refName(j.opts.Agent), strings.TrimPrefix(name, branches))} {
		if j.err != nil || inUse[ref] || theirs[ref] != "" && theirs[ref] != j.state.Exported[ref] {
			continue
		}
		if j.checkout.MoveRef(j.ctx, ref, theirs[ref], exported, "baton: from "+j.opts.Agent) == nil {
			put(&j.state.Exported, ref, exported)
			return ref
		}
	}
	return j.keep("", tip)
}

// branchesInUse returns those that a working tree of the user's is on, or is rebasing.
func (j *job) branchesInUse() map[string]bool {
	inUse, dirs := map[string]bool{branches + j.checkout.Head.Branch: true}, []string{"."}
	for _, name := range j.common.names("worktrees") {
		dirs = append(dirs, "worktrees/"+name)
	}
	for _, dir := range dirs {
		for _, name := range []string{"HEAD", "rebase-merge/head-name", "rebase-apply/head-name"} {
			inUse[strings.TrimPrefix(strings.TrimSpace(string(j.common.read(path.Join(dir, name)))), "ref: ")] = true
		}
	}
	if j.checkout.InTables() && len(dirs) > 1 { // There is no reading which.
		for name := range j.state.Exported {
			inUse[name] = true
		}
	}
	return inUse
}

// keep sets refs/baton/AGENT, with a suffix, to a commit of the draft. What that ref kept before gets a name of its own.
func (j *job) keep(suffix, tip string) (ref string) {
	ref, tip = "refs/baton/"+refName(j.opts.Agent)+suffix, j.export(tip)
	j.send([]string{tip})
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
	return r.inspect(ctx, func(j *job) {
		for line := range strings.Lines(string(j.private.read("logs/" + stashRef))) {
			if fields := strings.Fields(line); len(fields) > 1 && gitrepo.IsObjectID(fields[1]) {
				j.keep("@stash", fields[1])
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
