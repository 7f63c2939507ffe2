// Package gitdraft gives a draft a repository of its own, which borrows the checkout's objects and follows its refs, index and settings,
// and brings the draft's commits back.
//
// The draft's .git is an agent's work, and baton runs outside that agent's sandbox. So it is only ever read and written as files, by calls
// that cannot leave the draft. Git itself runs in a stand-in, which has copies of the draft's objects and index, and names no program.
package gitdraft

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// Options names a repository of a workspace, and a draft of it.
type Options struct {
	// Root is the workspace's host folder, and Tree the draft's. At is the path in both of the folder with the .git.
	// If it is ".", the repository may also be above the workspace.
	Root, Tree, At string
	// Dir keeps what baton knows of this pair. The agent must not be able to write it.
	Dir   string
	Agent string
	// Env says where git and the user's settings are. Nil is this process's environment.
	Env []string
	// Link makes a link to the checkout's objects, for a draft in which nobody shows them at [Repo.Loan].
	Link bool
}

// A Repo is a checkout's repository and a draft's. It is not safe for concurrent use.
type Repo struct {
	opts  Options
	state state
	// saved is the state as it is on the disk.
	saved []byte
	// counted spares Unlanded from asking git the same twice.
	counted struct {
		question string
		commits  int
	}
	// ownIndex is of the checkout's index, and privateIndex of the draft's.
	ownIndex, privateIndex indexSummary
}

const stateVersion = 1

// state is what the draft had of the checkout when it last followed that.
type state struct {
	Version int
	// Made means that the draft has its .git. Objects is the host folder that it borrows from.
	Made    bool
	Objects string

	// Branch and Source are where the checkout's HEAD was. Base is the commit on which the draft's own stand: Source, or its
	// projection for a subfolder. Up to Tip, those are known to hold nobody else's uncommitted work.
	Branch, Source, Base, Tip string
	// Rewritten leads from commits of the draft to those that took their places, for the repository around this one.
	Rewritten map[string]string
	// Stuck is why the draft's commits cannot go on top of the checkout's, and StuckAt what was tried.
	Stuck, StuckAt string

	IndexSum string
	// Staged is what the draft's index got from the user's.
	Staged map[string]entry

	RefsStamp string
	Refs      map[string]string
	// Published has the last tip of each of the draft's branches that the checkout was given. Exported has the refs that were made for those.
	Published, Exported map[string]string

	Settings []gitrepo.Setting
	// Copied has a stamp for each file that was copied, such as a hook.
	Copied map[string]string

	Seen trail
	// Untold has the notes for the next landing.
	Untold []string
	// Pristine is a stamp of the draft's .git after a reset.
	Pristine string
	// Moving is set while the checkout's branch and index are being changed.
	Moving *move
}

// Open reads what is known of a pair, which is nothing until its first [Repo.Follow].
func Open(opts Options) (*Repo, error) {
	if opts.Root = hostfs.RealPath(opts.Root); opts.Env == nil {
		opts.Env = os.Environ()
	}
	r := &Repo{opts: opts, state: state{Version: stateVersion}}
	data, err := os.ReadFile(r.file("state"))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&r.state)
	}
	if err == nil && r.state.Version != stateVersion {
		err = fmt.Errorf("it has version %d, which this baton does not know", r.state.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.file("state"), err)
	}
	r.saved = data
	return r, nil
}

func (r *Repo) file(name string) string { return filepath.Join(r.opts.Dir, name) }

// borrowed is the folder in the draft's .git at which the checkout's objects are seen.
const borrowed = "borrowed"

// Loan returns the host folder that the draft's programs must see, read-only, at a host path in the draft. Both are empty if there is none.
func (r *Repo) Loan() (host, at string) {
	at = filepath.Join(r.opts.Tree, r.opts.At, ".git", borrowed)
	if info, err := os.Lstat(at); err != nil || (!info.IsDir() && !r.opts.Link) || !r.state.Made {
		return "", ""
	}
	return r.state.Objects, at
}

// Rewritten leads from each commit of the draft that has been made anew to its successor.
func (r *Repo) Rewritten() map[string]string { return r.state.Rewritten }

// A pair is the two repositories during one call. It keeps its first failure, after which it reads nothing and changes nothing.
type pair struct {
	*Repo
	ctx context.Context
	err error

	checkout *gitrepo.Repo
	// top is the checkout's working tree, and prefix the workspace's path in it, with a slash at the end unless it is empty.
	top, prefix string
	// own and common are the checkout's folders of git, and private is the draft's.
	own, common, private folder
}

// A job is one call's work on a pair.
type job struct {
	*standIn
	// head is the draft's.
	head gitrepo.Head

	likeness Likeness
	// dirty means that the state is to be stored.
	dirty bool
	notes []string
}

// ErrNoRepository means that the checkout has no repository at that place.
var ErrNoRepository = errors.New("no repository")

// An UnavailableError says why the draft cannot have git although the checkout has.
type UnavailableError struct{ Why string }

func (e *UnavailableError) Error() string { return "git does not work in this draft: " + e.Why }

func (r *Repo) newJob(ctx context.Context) *job {
	j := &job{standIn: &standIn{pair: &pair{Repo: r, ctx: ctx}}}
	j.private = folder{pair: j.pair, files: &hostfs.FS{Root: r.opts.Tree}, at: path.Join(r.opts.At, ".git")}
	return j
}

// do runs work as a job, and returns its notes.
func (r *Repo) do(ctx context.Context, work func(*job)) ([]string, error) {
	j := r.newJob(ctx)
	if j.err = j.findCheckout(); j.err != nil {
		return nil, j.err
	}
	j.head = j.readHead()
	work(j)
	if j.dir != "" {
		_ = os.RemoveAll(j.dir)
	}
	if j.dirty {
		j.save()
	}
	if j.err != nil { // What was not stored did not happen.
		r.state = state{Version: stateVersion}
		_ = gob.NewDecoder(bytes.NewReader(r.saved)).Decode(&r.state)
	}
	return j.notes, j.err
}

// inspect is do for work that has no point unless the draft has the repository that it was given.
func (r *Repo) inspect(ctx context.Context, work func(*job)) error {
	if !r.state.Made {
		return nil
	}
	_, err := r.do(ctx, func(j *job) {
		if j.intact() {
			work(j)
		}
	})
	return err
}

func (p *pair) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// try runs work, and returns its failure without keeping it, unless the call has been cancelled.
func (p *pair) try(work func()) error {
	if p.err != nil {
		return p.err
	}
	work()
	err := p.err
	p.err = context.Cause(p.ctx)
	return err
}

func (j *job) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if j.opts.At != "." {
		note = fmt.Sprintf("In the repository at %q: %s", j.opts.At, note)
	}
	j.notes = append(j.notes, note)
}

// noteForBoth is notef for what the next landing tells the user too.
func (j *job) noteForBoth(format string, args ...any) {
	j.notef(format, args...)
	if note := j.notes[len(j.notes)-1]; !slices.Contains(j.state.Untold, note) {
		j.state.Untold = append(j.state.Untold, note)
	}
}

func (j *job) save() {
	var data bytes.Buffer
	j.fail(gob.NewEncoder(&data).Encode(j.state))
	if j.err == nil {
		j.err = hostfs.WritePrivate(j.ctx, j.file("state"), bytes.NewReader(data.Bytes()))
	}
	if j.err == nil {
		j.saved, j.dirty = data.Bytes(), false
	}
}

func (p *pair) findCheckout() (err error) {
	finder, dir := gitrepo.Finder{Env: p.opts.Env}, filepath.Join(p.opts.Root, p.opts.At)
	if p.checkout, err = finder.Open(p.ctx, gitrepo.Host{}, dir); err != nil {
		return err
	}
	_, own, _ := p.checkout.Folders()
	if _, err := os.Lstat(filepath.Join(own, "HEAD")); err != nil {
		if p.opts.At != "." {
			return ErrNoRepository
		}
		above, err := finder.Enclosing(p.ctx, dir)
		if err != nil {
			return err
		} else if above.Repo == nil {
			return ErrNoRepository
		}
		p.checkout, p.prefix = above.Repo, above.Path("")
	}
	top, own, common := p.checkout.Folders()
	p.top, p.own, p.common = top, p.hostFolder(own), p.hostFolder(common)
	if _, err := p.checkout.Program(); err != nil {
		return &UnavailableError{"git is not installed, or not on baton's PATH"}
	}
	if p.checkout.Head == (gitrepo.Head{}) {
		return &UnavailableError{"the checkout's HEAD cannot be read"}
	}
	if !p.belongs() {
		return &UnavailableError{"the checkout's .git leads to a repository outside the workspace that does not name it as its working tree"}
	}
	return nil
}

// belongs guards against a .git that another agent has made lead elsewhere, which would show this one a repository that it may not read.
func (p *pair) belongs() bool {
	within := func(dir, outer string) bool { return tree.Within(hostfs.RealPath(dir), outer) }
	if p.prefix != "" || (within(p.objects(), p.opts.Root) && within(p.own.host(""), p.opts.Root) && within(p.common.host(""), p.opts.Root)) {
		return true
	}
	back := path.Dir(strings.TrimSpace(string(p.own.read("gitdir")))) // That is a linked worktree's, and the other a submodule's.
	for _, s := range gitrepo.ParseConfig(string(p.own.read("config"))) {
		if s.Key() == "core.worktree" {
			back = s.Value
		}
	}
	if !path.IsAbs(back) {
		back = p.own.host(back)
	}
	return !within(p.own.host(""), p.opts.Root) && hostfs.RealPath(back) == hostfs.RealPath(p.top)
}

func (p *pair) objects() string { return hostfs.RealPath(p.common.host("objects")) }

// readHead reads the draft's HEAD. It follows no .git file or commondir, as the checkout's reader would.
func (j *job) readHead() (head gitrepo.Head) {
	value := strings.TrimSpace(string(j.private.read("HEAD")))
	if branch, onBranch := strings.CutPrefix(value, "ref: "+branches); onBranch {
		head.Branch, value = branch, j.private.ref(branches+branch)
	}
	if gitrepo.IsObjectID(value) {
		head.Commit = value
	}
	for _, operation := range operations {
		if head.Operation == "" && j.private.has(operation.file) {
			head.Operation = operation.name
		}
	}
	return head
}

// operations are what git can be stopped in, each with the file that says so.
var operations = []struct{ file, name string }{
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"}, {"BISECT_START", "bisect"},
}

// intact reports whether the draft still has the .git that it was given.
func (j *job) intact() bool {
	return j.state.Made && j.head != (gitrepo.Head{}) && bytes.Contains(j.private.read(alternatesFile), []byte(alternate))
}
