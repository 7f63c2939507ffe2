package gitdraft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// FollowOptions tells [Repo.Follow] about the files.
type FollowOptions struct {
	// Before is the workspace's files as the draft had them from the checkout while the agent worked. It is nil for a new draft.
	Before sandbox.FS
	// Likeness is for a new draft, and spares git from reading its files.
	Likeness Likeness
	// Edited means that the draft has unlanded changes to files.
	Edited bool
	// Commit, if it is known, is where the checkout's HEAD was when the files that the draft has caught up with were recorded.
	// If it has moved since, as in another agent's turn, the draft's HEAD and index wait for those files.
	Commit string
	// Frozen means that the draft's files have not caught up.
	Frozen bool
	// Reset first drops all that was done with git in the draft.
	Reset bool
	// Rewritten joins [Repo.Rewritten] of the repositories inside this one.
	Rewritten map[string]string
}

// Follow makes the draft's repository if need be, and brings in the checkout's refs, index and settings. The draft's own commits go on
// top of the checkout's. Its branches and stash stay. If nothing is new, it starts no process. The notes are for the model.
// With [ErrNoRepository] or an [*UnavailableError], the draft is left as it is.
func (r *Repo) Follow(ctx context.Context, opts FollowOptions) (notes []string, _ error) {
	return r.do(ctx, func(j *job) {
		if j.finishMove(); r.opts.At != "." && !j.private.stat("..").IsDir() { // The agent has deleted the folder.
			return
		}
		isNew := !j.intact() || (opts.Reset && j.draftStamp() != j.state.Pristine)
		if isNew {
			j.likeness = opts.Likeness
			j.create(!opts.Reset)
		}
		j.borrow()
		j.followSettings()
		j.followRefs()
		switch {
		case isNew:
			j.moveTo(j.project(), "", false)
		case !opts.Frozen && j.away() == "" && (opts.Commit == "" || opts.Commit == j.checkout.Head.Commit):
			stuck := j.state.Stuck
			if err := j.try(func() { j.followHead(opts) }); err != nil { // The files are of more use than git's view of them.
				j.notef("Git's HEAD and index in your draft could not follow the checkout's: %v.", err)
			} else if j.state.Stuck != "" && stuck == "" {
				j.notef("Your commits stay where they are, since %s. Your files have caught up, and will land without them.", j.state.Stuck)
			}
		}
		if seen := j.trail(); !opts.Frozen && seen != j.state.Seen {
			j.state.Seen, j.dirty = seen, true
		}
		if opts.Reset && (j.dirty || isNew) {
			j.state.Pristine = j.draftStamp()
		}
	})
}

// draftStamp changes with whatever is done in the draft's .git, short of reading it.
func (j *job) draftStamp() string {
	names := slices.DeleteFunc(j.private.names("."), func(name string) bool { return name == "index" || name == borrowed })
	return stamp(j.private.walk(names...)...) + j.summarize(j.private, &j.privateIndex).sum
}

const alternatesFile, alternate = "objects/info/alternates", "../" + borrowed + "\n"

// create gives the draft an empty repository. The folder of the loan stays, since running programs see the objects in it.
func (j *job) create(keepOld bool) {
	j.fail(os.MkdirAll(j.opts.Dir, 0o700))
	if there := j.private.stat("."); !there.IsDir() {
		j.private.remove(".")
	} else if keepOld && len(j.private.objectFiles()) > 0 {
		j.notef("The draft's .git was not the one that baton gave it, so it has a new one. The other is kept in %s.", j.setAside())
	}
	for _, name := range j.private.names(".") {
		if name != borrowed && (name != "index" || keepOld) {
			j.private.remove(name)
		}
	}
	j.state = state{Version: stateVersion, Made: true, Published: j.state.Published, Exported: j.state.Exported}
	j.head, j.dirty = gitrepo.Head{}, true
	for _, dir := range []string{"refs/heads", "refs/tags", "hooks", "info", "objects/pack"} {
		j.private.mkdir(dir)
	}
	j.private.write(alternatesFile, []byte(alternate))
	if j.prefix != "" && keepOld {
		j.notef("This folder is part of a larger repository. Its git shows this folder alone, without older commits, other branches, " +
			"remotes or hooks. Commits land in the larger one.")
	}
}

// setAside copies the draft's .git to a new folder of baton's, and returns that.
func (j *job) setAside() string {
	dir, err := os.MkdirTemp(j.opts.Dir, "old-")
	j.fail(err)
	for _, file := range j.private.walk(slices.DeleteFunc(j.private.names("."), func(name string) bool { return name == borrowed })...) {
		if file.IsFile() && file.Path != "config" && !strings.HasPrefix(file.Path, "hooks/") { // The user may run git there.
			j.hostFolder(dir).copy(file.Path, j.private, file)
		}
	}
	return dir
}

// borrow lets the draft read the checkout's objects.
func (j *job) borrow() {
	objects, there := j.objects(), j.private.stat(borrowed)
	if j.opts.Link && there.Target != objects {
		j.private.link(borrowed, objects)
	} else if !j.opts.Link && !there.IsDir() {
		j.private.remove(borrowed)
		j.private.mkdir(borrowed)
	}
	if j.state.Objects != objects {
		j.state.Objects, j.dirty = objects, true
	}
}

// Withdraw takes the draft's repository away, now that the checkout has none. One with objects is set aside. With a reason why the
// checkout's cannot be used, the draft keeps its own, or gets a .git file that keeps git from finding the checkout's further up.
func (r *Repo) Withdraw(ctx context.Context, reason *UnavailableError) (notes []string, _ error) {
	j := r.newJob(ctx)
	if reason != nil && r.state.Made && j.private.has("HEAD") { // That may pass, and its commits must not be lost meanwhile.
		j.notef("Git in this draft does not follow the checkout's for now, and its commits do not land: %s.", reason.Why)
		return j.notes, j.err
	}
	if r.state.Made {
		if len(j.private.objectFiles()) > 0 {
			j.notef("The checkout's repository is gone. What the draft had of its own is kept in %s.", j.setAside())
		}
		j.private.remove(".")
		j.state = state{Version: stateVersion}
		j.save()
	}
	const barrier = "gitdir: /baton: "
	if there := string(j.private.read(".")); reason == nil && strings.HasPrefix(there, barrier) {
		j.private.remove(".")
	} else if reason != nil && !j.private.has(".") {
		j.private.write(".", []byte(barrier+reason.Error()+"\n"))
		j.notef("Git does not work in this draft: %s.", reason.Why)
	}
	return j.notes, j.err
}

// A Standing is where a draft's git stands.
type Standing struct {
	// Away says how it has left the checkout's branch, as in "is on branch x, and the checkout on main", or is empty.
	Away string
	// Midway means that git has stopped in an operation. Stirred means that it has moved HEAD or stashed since the last catch-up.
	Midway, Stirred bool
}

// Standing starts no process, unless the checkout's refs are in tables.
func (r *Repo) Standing(ctx context.Context) (s Standing, err error) {
	err = r.inspect(ctx, func(j *job) {
		s = Standing{j.away(), j.head.Operation != "", j.trail() != j.state.Seen || j.head.Commit != j.state.Tip}
		if marked := j.marked(); len(marked) > 0 && !s.Midway {
			s.Away, s.Midway = "is in the middle of a git merge of "+some(marked), true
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
	if s.Stuck != "" && s.StuckAt == attempt {
		return
	}
	if s.Stuck == "" && !moved && j.summarize(j.own, &j.ownIndex).sum == s.IndexSum {
		return
	}
	base, tip := j.project(), j.head.Commit
	if moved || s.Stuck != "" {
		if err := j.try(func() { tip = j.rebase(base, opts) }); err != nil {
			s.Stuck, s.StuckAt, s.Untold, j.notes, j.dirty = err.Error(), attempt, nil, nil, true
			return
		}
	}
	if tip != base && tip != "" && theirs.Branch != j.head.Branch {
		j.noteForBoth("The checkout has gone from %s to %s, and %s's commits with it.", placeOf(j.head), placeOf(theirs), j.opts.Agent)
	}
	j.moveTo(base, tip, true)
}

// moveTo puts the draft at tip, or with none at base, which is the checkout's commit as the draft sees it.
func (j *job) moveTo(base, tip string, keepStaged bool) {
	theirs, users, s := j.checkout.Head, j.own.read("index"), &j.state
	tip = cmp.Or(tip, base)
	j.followIndex(users, base, tip, keepStaged)
	j.setHead(tip)
	if j.siftOwn(base); j.err != nil {
		return
	}
	if theirs.Branch != "" && j.prefix == "" {
		put(&s.Refs, branches+theirs.Branch, theirs.Commit)
	}
	s.Branch, s.Source, s.Base, s.Tip, s.IndexSum = theirs.Branch, theirs.Commit, base, tip, j.summaryOf(users).sum
	s.Stuck, s.StuckAt, j.dirty = "", "", true
}

// rebase returns the draft's own commits, without the uncommitted work of others, on top of base.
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

	pushed, sifted := map[string]bool{}, false
	for _, c := range own {
		pushed[c.id] = true
	}
	for _, c := range j.commits(head, append(j.private.refs().tips(remotes), theirs...)...) {
		delete(pushed, c.id)
	}
	// An earlier Follow has sifted those up to Tip.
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

	r := replay{onto: base, pushed: pushed, adjust: func(_ string, version entry) entry {
		for hops := len(opts.Rewritten); hops > 0 && version.Mode == submoduleMode && opts.Rewritten[version.ID] != ""; hops-- {
			version.ID = opts.Rewritten[version.ID]
		}
		return version
	}}
	tip = j.replay(own, &r)
	j.replayed(r)
	return tip
}

func (j *job) replayed(r replay) {
	if j.err != nil {
		return
	}
	for was, is := range r.successors {
		if j.opts.At != "." {
			put(&j.state.Rewritten, was, is)
		}
	}
	if r.unsigned {
		j.noteForBoth("A signed commit had to be made anew, and has lost its signature.")
	}
}
