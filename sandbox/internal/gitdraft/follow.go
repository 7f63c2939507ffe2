package gitdraft

import (
	"context"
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
	// Rewritten is the union of [Repo.Rewritten] of the repositories inside this one.
	Rewritten map[string]string
}

// Follow makes the draft's repository if need be, and brings in the checkout's refs, index and settings. The draft's own commits go on
// top of the checkout's. Its branches and stash stay. If nothing is new, it starts no process. The notes are for the model.
// With [ErrNoRepository] or an [*UnavailableError], the draft is left as it is.
func (r *Repo) Follow(ctx context.Context, opts FollowOptions) (notes []string, _ error) {
	return r.do(ctx, func(j *job) {
		j.finishMove()
		if r.opts.At != "." && !j.draftGit.stat("..").IsDir() { // The agent has deleted the folder.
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
		filesCaughtUp := !opts.Frozen && (opts.Commit == "" || opts.Commit == j.checkout.Head.Commit)
		switch {
		case isNew:
			j.moveTo(j.projectHead(), "", false)
		case filesCaughtUp && j.away() == "":
			stuck := j.state.Stuck
			if err := j.try(func() { j.followHead(opts) }); err != nil { // The files are of more use than git's view of them.
				j.notef("Git's HEAD and index in your draft could not follow the checkout's: %v.", err)
			} else if j.state.Stuck != "" && stuck == "" {
				j.notef("Your commits stay where they are, since %s. Your files have caught up, and will land without them.", j.state.Stuck)
			}
		}
		if seen := j.traces(); !opts.Frozen && seen != j.state.Seen {
			j.state.Seen, j.dirty = seen, true
		}
		if opts.Reset && (j.dirty || isNew) {
			j.state.Pristine = j.draftStamp()
		}
	})
}

// draftStamp returns a stamp that changes with anything that writes to the draft's .git. It goes by what the index stages, since even
// `git status` rewrites that file.
func (j *job) draftStamp() string {
	names := slices.DeleteFunc(j.draftGit.names("."), func(name string) bool { return name == "index" || name == borrowedDir })
	return stamp(j.draftGit.walk(names...)...) + j.summarize(j.draftGit, &j.draftIndex).sum
}

const alternatesFile, alternate = "objects/info/alternates", "../" + borrowedDir + "\n"

// create gives the draft an empty repository. With keepOld, a .git that has objects is first set aside. The folder of the borrowed
// objects stays, since it is a mount point for running programs.
func (j *job) create(keepOld bool) {
	j.fail(os.MkdirAll(j.opts.Dir, 0o700))
	if there := j.draftGit.stat("."); !there.IsDir() {
		j.draftGit.remove(".")
	} else if keepOld && len(j.draftGit.objectFiles()) > 0 {
		j.notef("The draft's .git was not the one that baton gave it, so it has a new one. The other is kept in %s.", j.setAside())
	}
	for _, name := range j.draftGit.names(".") {
		if name != borrowedDir && (name != "index" || keepOld) {
			j.draftGit.remove(name)
		}
	}
	j.state = state{Version: stateVersion, Made: true, Published: j.state.Published, Exported: j.state.Exported}
	j.head, j.dirty = gitrepo.Head{}, true
	for _, dir := range []string{"refs/heads", "refs/tags", "hooks", "info", "objects/pack"} {
		j.draftGit.mkdir(dir)
	}
	j.draftGit.write(alternatesFile, []byte(alternate))
	if j.prefix != "" && keepOld {
		j.notef("This folder is part of a larger repository. Its git shows this folder alone, without older commits, other branches, " +
			"remotes or hooks. Commits land in the larger one.")
	}
}

// setAside copies the draft's .git to a new folder of baton's, and returns that.
func (j *job) setAside() string {
	dir, err := os.MkdirTemp(j.opts.Dir, "old-")
	j.fail(err)
	for _, file := range j.draftGit.walk(slices.DeleteFunc(j.draftGit.names("."), func(name string) bool { return name == borrowedDir })...) {
		if file.IsFile() && file.Path != "config" && !strings.HasPrefix(file.Path, "hooks/") { // The user may run git there.
			j.hostFolder(dir).copy(file.Path, j.draftGit, file)
		}
	}
	return dir
}

// borrow lets the draft read the checkout's objects.
func (j *job) borrow() {
	objects, there := j.objects(), j.draftGit.stat(borrowedDir)
	if j.opts.Link && there.Target != objects {
		j.draftGit.link(borrowedDir, objects)
	} else if !j.opts.Link && !there.IsDir() {
		j.draftGit.remove(borrowedDir)
		j.draftGit.mkdir(borrowedDir)
	}
	if j.state.Objects != objects {
		j.state.Objects, j.dirty = objects, true
	}
}

// Withdraw is for a checkout whose repository has gone, or cannot be used. With no reason it has gone: the draft's is removed too, and
// set aside if it has objects. With a reason, the draft keeps the repository that it has. If it has none, it gets a .git file that
// keeps git from finding the checkout's further up.
func (r *Repo) Withdraw(ctx context.Context, reason *UnavailableError) (notes []string, _ error) {
	j := r.newJob(ctx)
	if reason != nil && r.state.Made && j.draftGit.has("HEAD") { // The reason may pass, and the commits must last until then.
		j.notef("Git in this draft does not follow the checkout's for now, and its commits do not land: %s.", reason.Why)
		return j.notes, j.err
	}
	if r.state.Made {
		if len(j.draftGit.objectFiles()) > 0 {
			j.notef("The checkout's repository is gone. What the draft had of its own is kept in %s.", j.setAside())
		}
		j.draftGit.remove(".")
		j.state = state{Version: stateVersion}
		j.save()
	}
	const barrier = "gitdir: /baton: "
	if there := string(j.draftGit.read(".")); reason == nil && strings.HasPrefix(there, barrier) {
		j.draftGit.remove(".")
	} else if reason != nil && !j.draftGit.has(".") {
		j.draftGit.write(".", []byte(barrier+reason.Error()+"\n"))
		j.notef("Git does not work in this draft: %s.", reason.Why)
	}
	return j.notes, j.err
}
