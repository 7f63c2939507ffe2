package gitdraft

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox/internal/tree"
)

// lockPatience outlasts the `git status` with which an editor or a prompt holds the index.
const lockPatience = 2 * time.Second

// Unlanded counts the draft's commits that the checkout cannot reach, on its HEAD and its branches. It changes nothing.
func (r *Repo) Unlanded(ctx context.Context) (commits int, err error) {
	err = r.inspect(ctx, func(j *job) {
		tips := j.unpublished().tips("")
		if j.away() == "" && j.head.Commit != j.state.Base {
			tips = append(tips, j.head.Commit)
		}
		if len(tips) == 0 {
			return
		}
		known := []string{j.state.Base, j.checkout.Head.Commit}
		if j.away() != "" || !slices.Contains(tips, j.head.Commit) {
			known = slices.Concat(known, refs(j.state.Refs).tips(""), refs(j.state.Published).tips(""))
		}
		if question := revisions(tips, known...); question != r.counted.question {
			var listing string
			if j.try(func() { listing = j.git(question, "rev-list", "--ignore-missing", "--stdin") }) != nil {
				listing = strings.Join(tips, "\n") // A landing says what is wrong with them.
			}
			if count := len(strings.Fields(listing)); j.err == nil {
				r.counted.question, r.counted.commits = question, count
			}
		}
		commits = r.counted.commits
	})
	return commits, err
}

// Land moves the checkout's branch on to the draft's commits, whose files have landed. It leaves the user's staged and unstaged work as it
// is. If it cannot, it keeps them under a ref. Either way the draft is then at the checkout's commit. It can be repeated after a crash.
// The notes are for the user.
func (r *Repo) Land(ctx context.Context, opts FollowOptions) (commits int, notes []string, err error) {
	notes, err = r.do(ctx, func(j *job) {
		defer j.tellUser()
		if j.finishMove(); !j.intact() || j.away() != "" || j.head.Commit == j.state.Base {
			return
		}
		var failure error
		for range 3 { // The user may commit or stage at the same moment.
			if j.followHead(opts); j.state.Stuck != "" {
				failure = errors.New(j.state.Stuck)
				break
			}
			j.save()
			if commits = len(j.commits(j.head.Commit, j.state.Base)); commits == 0 {
				return
			}
			if failure = j.try(j.advance); !errors.Is(failure, errMoved) {
				break
			}
			j.fail(j.findCheckout())
		}
		if failure != nil {
			commits, j.state.Untold, j.notes = 0, nil, nil
			if ref := j.dropCommits(); ref != "" {
				j.notef("%s's files have landed, but not its commits, since %v. Those are kept as %s.", j.opts.Agent, failure, ref)
			}
		}
	})
	return commits, notes, err
}

// tellUser adds the notes that only the model has had so far.
func (j *job) tellUser() {
	for _, note := range j.state.Untold {
		if j.dirty = true; !slices.Contains(j.notes, note) {
			j.notes = append(j.notes, note)
		}
	}
	j.state.Untold = nil
}

var errMoved = errors.New("the checkout's HEAD or index kept changing")

// A move is a change of the checkout's branch and index, which a crash can part.
type move struct {
	// To is the new commit, and Tip the same as the draft has it. IndexSum is the SHA-256 of the new index.
	To, Tip  string
	IndexSum [sha256.Size]byte
}

// advance does what `git commit` does: it writes the new index as the lock of the old, moves the branch, and renames the lock.
func (j *job) advance() {
	theirs := j.checkout.Head
	if theirs.Operation != "" {
		j.fail(fmt.Errorf("the checkout is in the middle of a %s", theirs.Operation))
	}
	to := j.export(j.head.Commit)
	users := j.own.read("index")
	next, staged := j.loadIndex("next", j.own, users), map[string]entry{}
	for _, c := range next.staged(theirs.Commit) {
		if staged[c.path] = c.to; c.unmerged {
			j.fail(fmt.Errorf("the checkout has an unresolved conflict in %q", c.path))
		}
	}
	edits, clashes := j.carry(staged, theirs.Commit, to)
	if len(clashes) > 0 {
		j.fail(fmt.Errorf("other changes to the same lines are staged in the checkout: %s", some(clashes)))
	}
	var blobs []string
	for _, e := range staged {
		if e.regular() {
			blobs = append(blobs, e.ID)
		}
	}
	j.send(append(blobs, to), theirs.Commit)
	if next.apply(edits); users == nil && len(edits) == 0 {
		next = j.indexOf("next", "")
	}
	next.refresh()

	data := next.bytes()
	if j.err != nil {
		return
	}
	j.state.Moving = &move{To: to, Tip: j.head.Commit, IndexSum: sha256.Sum256(data)}
	j.save()
	j.lockIndex(data, j.bench().stat(next.name).ModTime)
	if j.fail(j.findCheckout()); j.checkout.Head != theirs || j.summaryOf(j.own.read("index")).sum != j.summaryOf(users).sum {
		j.fail(errMoved)
	}
	ref := "HEAD"
	if theirs.Branch != "" {
		ref = branches + theirs.Branch
	}
	// From here on an interruption would only leave work for later.
	defer func(ctx context.Context) { j.ctx = ctx }(j.ctx)
	if j.ctx = context.WithoutCancel(j.ctx); j.err == nil {
		j.err = j.checkout.MoveRef(j.ctx, ref, theirs.Commit, to, "baton: land "+j.opts.Agent)
	}
	failure := j.err
	j.err = nil
	j.finishMove()
	j.fail(failure)
}

func (j *job) lockIndex(data []byte, written time.Time) {
	name := j.own.host("index.lock")
	for began := time.Now(); j.err == nil; time.Sleep(50 * time.Millisecond) {
		lock, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			if j.fail(context.Cause(j.ctx)); time.Since(began) > lockPatience {
				j.fail(fmt.Errorf("another git holds %s", name))
			}
			continue
		} else if err != nil {
			j.fail(err)
			return
		}
		_, err = lock.Write(data)
		if old := j.own.stat("index"); old.IsFile() { // A shared repository has its own permissions.
			_ = lock.Chmod(old.Mode)
		}
		if err = errors.Join(err, lock.Sync(), lock.Close(), os.Chtimes(name, time.Time{}, written)); err != nil {
			j.fail(errors.Join(err, os.Remove(name)))
		}
		return
	}
}

// finishMove completes a move whose branch has moved, and takes back any other.
func (j *job) finishMove() {
	m := j.state.Moving
	if m == nil {
		return
	}
	j.fail(j.findCheckout())
	moved, lock := j.checkout.Head.Commit == m.To, j.own.host("index.lock")
	if sha256.Sum256(j.own.read("index.lock")) == m.IndexSum && j.err == nil {
		if moved {
			j.fail(os.Rename(lock, j.own.host("index")))
		} else {
			j.fail(os.Remove(lock))
		}
	}
	if j.state.Moving, j.dirty = nil, true; moved {
		j.siftOwn(m.Tip)
		j.state.Source, j.state.Base = m.To, m.Tip
		if branch := j.checkout.Head.Branch; branch != "" && j.prefix == "" {
			put(&j.state.Refs, branches+branch, m.To)
		}
	}
	j.save()
}

// send gives the checkout the objects that some lead to. Git names and checks each anew, whatever the draft called it.
func (j *job) send(objects []string, known ...string) {
	name := j.bench().host("pack")
	if j.err != nil {
		return
	}
	pack, err := os.Create(name)
	if j.fail(err); err != nil {
		return
	}
	defer pack.Close()
	wanted := revisions(objects, append(j.checkoutRefs().tips(""), known...)...)
	j.run(call{args: []string{"pack-objects", "--revs", "--stdout", "-q", "--window=0"}, input: strings.NewReader(wanted), output: pack})
	_, err = pack.Seek(0, io.SeekStart)
	j.fail(err)
	unpack := []string{"unpack-objects", "-q", "--strict"}
	if slices.ContainsFunc(j.common.names("objects/pack"), func(name string) bool { return path.Ext(name) == ".promisor" }) {
		unpack = unpack[:2] // A partial clone has a right to lack what its trees name.
	}
	j.run(call{
		args: unpack, input: pack,
		env: []string{"GIT_OBJECT_DIRECTORY=" + j.objects(), "GIT_ALTERNATE_OBJECT_DIRECTORIES="},
	})
	j.sendLargeFiles()
}

// sendLargeFiles copies what LFS has stored in the draft, which commits only point to.
func (j *job) sendLargeFiles() {
	for _, file := range j.private.walk("lfs/objects") {
		if !file.IsFile() || j.common.has(file.Path) {
			continue
		}
		if content, err := j.private.files.Open(j.ctx, j.private.path(file.Path)); j.private.found(err) {
			sum := sha256.New()
			_, err = io.Copy(sum, content)
			if j.fail(errors.Join(err, content.Close())); hex.EncodeToString(sum.Sum(nil)) == path.Base(file.Path) {
				j.common.copy(file.Path, j.private, file)
			}
		}
	}
}

// dropCommits puts the draft at the checkout's commit, and returns the checkout's ref that keeps the draft's own, if it had any.
func (j *job) dropCommits() (ref string) {
	if err := j.try(func() {
		published := ""
		if j.away() != "" {
			published = j.state.Published[branches+j.head.Branch]
		}
		if len(j.commits(j.head.Commit, j.state.Base, j.checkout.Head.Commit, published)) > 0 {
			ref = j.keep("", j.head.Commit)
		}
	}); err != nil {
		const format = "%s's commits up to %.12s cannot be copied to the checkout, and are only in its draft's reflog: %v."
		j.notef(format, j.opts.Agent, j.head.Commit, err)
	}
	j.moveTo(j.project(), "", false)
	j.followRefs()
	return ref
}

// Discard drops the draft's commits, and returns the checkout's ref that keeps them. With no paths it also leaves another branch, or an
// operation that git has stopped in. With paths in the repository, it does so only if the commits change something at or under them.
func (r *Repo) Discard(ctx context.Context, paths ...string) (ref string, err error) {
	err = r.inspect(ctx, func(j *job) {
		j.finishMove()
		if len(paths) > 0 && (j.away() != "" || !slices.ContainsFunc(j.diff(j.state.Base, j.head.Commit), func(c change) bool {
			return slices.ContainsFunc(paths, func(at string) bool { return tree.Within(c.path, at) })
		})) {
			return
		}
		j.publish()
		for _, operation := range operations {
			j.private.remove(operation.file)
		}
		j.private.remove("sequencer")
		ref = j.dropCommits()
		j.state.Untold = nil
	})
	return ref, err
}
