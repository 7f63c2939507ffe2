package gitdraft

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// lockPatience outlasts the `git status` with which an editor or a prompt holds the index.
const lockPatience = 2 * time.Second

var errMoved = errors.New("the checkout's HEAD or index kept changing")

// A move is a change of the checkout's branch and index. A crash can come between the two, so it is stored first, for finishMove.
type move struct {
	// To is the checkout's new commit, and Tip the draft's commit that it was made from. They differ only for a subfolder. IndexSum is
	// the SHA-256 of the new index, by which its lock file is known as baton's own.
	To, Tip  string
	IndexSum [sha256.Size]byte
}

// moveCheckout does what `git commit` does: it writes the new index as the lock of the old, moves the branch, and renames the lock.
func (j *job) moveCheckout() {
	theirs := j.checkout.Head
	if theirs.Operation != "" {
		j.fail(fmt.Errorf("the checkout is in the middle of a %s", theirs.Operation))
	}
	to := j.export(j.head.Commit)
	users := j.checkoutGit.read("index")
	next, staged := j.loadIndex("next", j.checkoutGit, users), map[string]entry{}
	for _, c := range next.staged(theirs.Commit) {
		staged[c.path] = c.to
		if c.unmerged {
			j.fail(fmt.Errorf("the checkout has an unresolved conflict in %q", c.path))
		}
	}
	edits, clashes := j.carryStaged(staged, theirs.Commit, to)
	if len(clashes) > 0 {
		j.fail(fmt.Errorf("other changes to the same lines are staged in the checkout: %s", quoteSome(clashes)))
	}
	var blobs []string
	for _, e := range staged {
		if e.regular() {
			blobs = append(blobs, e.ID)
		}
	}
	j.sendObjects(append(blobs, to), theirs.Commit)
	next.apply(edits)
	if users == nil && len(edits) == 0 {
		next = j.indexOf("next", "")
	}
	next.refresh()

	data := next.bytes()
	if j.err != nil {
		return
	}
	j.state.Moving = &move{To: to, Tip: j.head.Commit, IndexSum: sha256.Sum256(data)}
	j.save()
	j.lockIndex(data, j.gitDir().stat(next.name).ModTime)
	j.fail(j.findCheckout()) // The user may have committed or staged before the lock was taken.
	if j.checkout.Head != theirs || j.summaryOf(j.checkoutGit.read("index")).sum != j.summaryOf(users).sum {
		j.fail(errMoved)
	}
	ref := "HEAD"
	if theirs.Branch != "" {
		ref = branches + theirs.Branch
	}
	// From here on a cancellation is ignored, since it would leave the user's index locked until the next call.
	defer func(ctx context.Context) { j.ctx = ctx }(j.ctx)
	j.ctx = context.WithoutCancel(j.ctx)
	if j.err == nil {
		j.err = j.checkout.MoveRef(j.ctx, ref, theirs.Commit, to, "baton: land "+j.opts.Agent)
	}
	// finishMove must run after a failure too, and does nothing while the job holds one.
	failure := j.err
	j.err = nil
	j.finishMove()
	j.fail(failure)
}

// lockIndex writes the new index as the checkout's index.lock, with the time written. It waits a moment for another git that has the
// lock.
func (j *job) lockIndex(data []byte, written time.Time) {
	name := j.checkoutGit.host("index.lock")
	for began := time.Now(); j.err == nil; time.Sleep(50 * time.Millisecond) {
		lock, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			j.fail(context.Cause(j.ctx))
			if time.Since(began) > lockPatience {
				j.fail(fmt.Errorf("another git holds %s", name))
			}
			continue
		} else if err != nil {
			j.fail(err)
			return
		}
		_, err = lock.Write(data)
		if old := j.checkoutGit.stat("index"); old.IsFile() { // A shared repository has its own permissions.
			_ = lock.Chmod(old.Mode)
		}
		if err = errors.Join(err, lock.Sync(), lock.Close(), os.Chtimes(name, time.Time{}, written)); err != nil {
			j.fail(errors.Join(err, os.Remove(name)))
		}
		return
	}
}

// finishMove ends the stored move, if there is one. If the branch has moved, the lock file becomes the index. Otherwise it is deleted.
func (j *job) finishMove() {
	m := j.state.Moving
	if m == nil {
		return
	}
	j.fail(j.findCheckout())
	moved, lock := j.checkout.Head.Commit == m.To, j.checkoutGit.host("index.lock")
	if sha256.Sum256(j.checkoutGit.read("index.lock")) == m.IndexSum && j.err == nil {
		if moved {
			j.fail(os.Rename(lock, j.checkoutGit.host("index")))
		} else {
			j.fail(os.Remove(lock))
		}
	}
	j.state.Moving, j.dirty = nil, true
	if moved {
		j.forgetCommittedEdits(m.Tip)
		j.state.Source, j.state.Base = m.To, m.Tip
		if branch := j.checkout.Head.Branch; branch != "" && j.prefix == "" {
			setOrDelete(&j.state.Refs, branches+branch, m.To)
		}
	}
	j.save()
}
