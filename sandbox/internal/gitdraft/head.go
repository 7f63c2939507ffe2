package gitdraft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// A Standing is where a draft's git stands.
type Standing struct {
	// Away says how it has left the checkout's branch, as in "is on branch x, and the checkout on main", or is empty.
	Away string
	// Midway means that git has stopped in an operation. Stirred means that it has moved HEAD or stashed since the last catch-up.
	Midway, Stirred bool
}

// Standing starts no process, unless the checkout's refs are in tables.
func (r *Repo) Standing(ctx context.Context) (s Standing, err error) {
	err = r.doIfIntact(ctx, func(j *job) {
		s = Standing{j.away(), j.head.Operation != "", j.traces() != j.state.Seen || j.head.Commit != j.state.Tip}
		if marked := j.filesWithMarkers(); len(marked) > 0 && !s.Midway {
			s.Away, s.Midway = "is in the middle of a git merge of "+quoteSome(marked), true
		}
	})
	return s, err
}

func placeOf(head gitrepo.Head) string {
	if head.Branch == "" {
		return "a detached HEAD"
	}
	return fmt.Sprintf("branch %q", head.Branch)
}

// away returns [Standing.Away]. The draft is not away on the branch that it last followed, even if the checkout has left that.
func (j *job) away() string {
	switch {
	case j.head.Operation != "":
		return "is in the middle of a git " + j.head.Operation
	case j.head.Branch == j.state.Branch || j.head.Branch == j.checkout.Head.Branch:
		return ""
	}
	return "is on " + placeOf(j.head) + ", and the checkout on " + placeOf(j.checkout.Head)
}

// followHead puts the draft on the checkout's commit, with its own on top. If they do not go there, it sets Stuck and changes nothing.
func (j *job) followHead(opts FollowOptions) {
	theirs, s := j.checkout.Head, &j.state
	attempt := theirs.Encode() + j.head.Encode()
	moved := theirs.Commit != s.Source || theirs.Branch != s.Branch || j.head.Commit != s.Tip || j.head.Branch != s.Branch
	if s.Stuck != "" && s.StuckAt == attempt { // It would fail again.
		return
	}
	if s.Stuck == "" && !moved && j.summarize(j.checkoutGit, &j.checkoutIndex).sum == s.IndexSum {
		return
	}
	base, tip := j.projectHead(), j.head.Commit
	if moved || s.Stuck != "" {
		if err := j.try(func() { tip = j.rebase(base, opts) }); err != nil {
			s.Stuck, s.StuckAt, j.dirty = err.Error(), attempt, true
			s.Untold, j.notes = nil, nil // They tell of a rebase that has not happened.
			return
		}
	}
	if tip != base && tip != "" && theirs.Branch != j.head.Branch {
		j.noteForBoth("The checkout has gone from %s to %s, and %s's commits with it.", placeOf(j.head), placeOf(theirs), j.opts.Agent)
	}
	j.moveTo(base, tip, true)
}

// moveTo sets the draft's HEAD and index to the commit tip, or to base if tip is empty, and notes that it has followed the checkout.
// base is the checkout's commit as the draft sees it.
func (j *job) moveTo(base, tip string, keepStaged bool) {
	theirs, users, s := j.checkout.Head, j.checkoutGit.read("index"), &j.state
	tip = cmp.Or(tip, base)
	j.followIndex(users, base, tip, keepStaged)
	j.setHead(tip)
	j.forgetCommittedEdits(base)
	if j.err != nil {
		return
	}
	if theirs.Branch != "" && j.prefix == "" {
		setOrDelete(&s.Refs, branches+theirs.Branch, theirs.Commit)
	}
	s.Branch, s.Source = theirs.Branch, theirs.Commit
	s.Base, s.Tip = base, tip
	s.IndexSum = j.summaryOf(users).sum
	s.Stuck, s.StuckAt, j.dirty = "", "", true
}

// rebase puts the draft's own commits on top of base, without the uncommitted work of others, and returns the new tip. It moves no
// ref.
func (j *job) rebase(base string, opts FollowOptions) (tip string) {
	head, s := j.head.Commit, &j.state
	theirs := []string{s.Base, base, s.Refs[branches+j.head.Branch]} // The branch may have followed while the draft was on another.
	own := j.commits(head, theirs...)
	if len(own) == 0 {
		return base
	}
	onBase := base == "" || j.ancestor(base, head) == base
	switch {
	case j.checkout.Head.Operation != "":
		j.fail(fmt.Errorf("the checkout is in the middle of a %s", j.checkout.Head.Operation))
	case !onBase && j.ancestor(s.Base, head) != s.Base:
		j.fail(errors.New("they rewrite commits that the checkout has"))
	case onBase && own[0].parent != base && slices.ContainsFunc(own, func(c commit) bool { return c.isMerge }):
		// The agent has merged the checkout's commits in.
		return head
	}

	pushed, sifted := j.pushedAmong(own, theirs), false
	// An earlier Follow has taken others' work out of the commits up to Tip, and pushed ones must stay as they are.
	known := slices.IndexFunc(own, func(c commit) bool { return c.id == s.Tip }) + 1
	for known < len(own) && pushed[own[known].id] {
		known++
	}
	if fresh := own[known:]; len(fresh) > 0 && opts.Before != nil {
		head, sifted = j.withoutOthersWork(fresh, own[0].parent, opts)
	}
	if sifted {
		own = j.commits(head, theirs...)
	}

	r := replay{onto: base, pushed: pushed, adjust: func(_ string, version entry) entry { return version.successor(opts.Rewritten) }}
	tip = j.replay(own, &r)
	j.noteReplay(r)
	return tip
}

// pushedAmong returns those of the draft's own commits that a remote branch has. theirs are the checkout's commits that own stand on.
func (j *job) pushedAmong(own []commit, theirs []string) map[string]bool {
	pushed := map[string]bool{}
	for _, c := range own {
		pushed[c.id] = true
	}
	for _, unpushed := range j.commits(j.head.Commit, append(j.draftGit.refs().tips(remotes), theirs...)...) {
		delete(pushed, unpushed.id)
	}
	return pushed
}

// successor returns a submodule's entry with the latest commit that has replaced its own, and any other entry as it is.
func (e entry) successor(rewritten map[string]string) entry {
	// The count ends a cycle.
	for hops := len(rewritten); hops > 0 && e.Mode == submoduleMode && rewritten[e.ID] != ""; hops-- {
		e.ID = rewritten[e.ID]
	}
	return e
}

// noteReplay notes what a replay has done: the commits that it replaced, for the repository around this one, and any lost signature.
func (j *job) noteReplay(r replay) {
	if j.err != nil {
		return
	}
	for was, is := range r.successors {
		if j.opts.At != "." {
			setOrDelete(&j.state.Rewritten, was, is)
		}
	}
	if r.unsigned {
		j.noteForBoth("A signed commit had to be made anew, and has lost its signature.")
	}
}

// readHead reads the draft's HEAD. It follows no .git file or commondir, as the checkout's reader would.
func (j *job) readHead() (head gitrepo.Head) {
	value := strings.TrimSpace(string(j.draftGit.read("HEAD")))
	if branch, onBranch := strings.CutPrefix(value, "ref: "+branches); onBranch {
		head.Branch, value = branch, j.draftGit.ref(branches+branch)
	}
	if gitrepo.IsObjectID(value) {
		head.Commit = value
	}
	for _, operation := range operations {
		if head.Operation == "" && j.draftGit.has(operation.File) {
			head.Operation = operation.Name
		}
	}
	return head
}

// operations are what git can be stopped in. In a draft a bisection counts too, since a catch-up would spoil it.
var operations = slices.Concat(gitrepo.Operations, []gitrepo.Operation{{File: "BISECT_START", Name: "bisect"}})
