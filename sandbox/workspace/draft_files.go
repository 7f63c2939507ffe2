package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/gitdraft"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/linediff"
	"github.com/baton/baton/sandbox/internal/replica"
)

// draftFiles is a draft's folder.
type draftFiles struct {
	shelf    *draftShelf
	agent    string
	checkout sandbox.Sandbox
	history  History
	store    *checkpoint.Store
	view     *draftView
	git      *draftGit
	// closed is why it can no longer be used.
	closed atomic.Pointer[error]
	// flushed is closed once a new tree is on the disk.
	flushed chan struct{}

	// busy has room for the one call that may use the fields below.
	busy chan struct{}
	// calls counts those that have entered, and surveyedIn is the number of the latest that made a survey.
	calls, surveyedIn int
	tree              replica.Replica[checkpoint.ID]
	record            draftRecord
	// changedInView is what the agent had changed of all that checkpoints leave out, when that was last looked at.
	changedInView []string
	// notes are for the next CatchUp to return.
	notes []string

	// mu guards the fields below, which are for calls that must not wait for a check.
	mu   sync.Mutex
	seen sight
	last Landing
	// landing is closed for as long as one is under way.
	landing chan struct{}
}

// A draftRecord is all that is stored of a draft but its files. Each change is stored before it is acted on.
type draftRecord struct {
	// Base is the workspace as the draft last caught up with it. The work is how the tree differs from that.
	// It is empty until a new tree is whole.
	Base checkpoint.ID
	// UnflushedIn is the machine's boot in which the tree was written, until that is known to be on the disk.
	UnflushedIn string
	// Rewrite and Delivery are what is being written to the tree and to the workspace.
	Rewrite  *rewrite
	Delivery *delivery

	Markers linediff.Markers
	// Marked means that markers have been written, so that any changed file may have some.
	Marked    bool
	Conflicts []conflictRecord
	// Guarded is the ignored files that were changed. They stay private whatever becomes of the rules that ignored them.
	Guarded []string
	// Scratch means that what is in the draft is a read-only agent's.
	Scratch bool

	// Changed is what others have changed, and the agent has not been told of.
	Changed []string
	// Tag and Landed are of the latest landing. Committing means that its commits are still to follow.
	Tag        string
	Landed     checkpoint.Step
	Committing bool
}

// checkpoints lists those that the record needs.
func (r draftRecord) checkpoints() []checkpoint.ID {
	ids := []checkpoint.ID{r.Base, r.Landed.Before, r.Landed.After}
	if w := r.Rewrite; w != nil {
		ids = append(ids, w.Before, w.After, w.OldBase)
	}
	if d := r.Delivery; d != nil {
		ids = append(ids, d.Step.Before, d.Step.After, d.Base, d.Write.Before, d.Write.After)
	}
	for _, c := range r.Conflicts {
		ids = append(ids, c.Base, c.Own, c.Other, c.Merged)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id checkpoint.ID) bool { return id == "" })
}

func (f *draftFiles) sandbox() sandbox.Sandbox { return f.view.sandbox() }

// openFiles takes up the draft in dir, or makes one.
func (s *draftShelf) openFiles(ctx context.Context, dir string, checkout sandbox.Sandbox, agent string) (_ *draftFiles, err error) {
	f := &draftFiles{
		shelf: s, agent: agent, checkout: checkout,
		busy: make(chan struct{}, 1), landing: make(chan struct{}), flushed: make(chan struct{}),
	}
	if f.history, err = s.history(); err != nil {
		return nil, err
	}
	if f.store, err = f.history.Store(); err != nil {
		return nil, err
	}
	_, missing := os.Lstat(filepath.Join(dir, "tree"))
	if f.view, err = openView(ctx, dir, checkout, s.opts); err != nil {
		return nil, err
	}
	f.tree, err = f.store.Replica(replica.Options{
		Dir: dir, Files: &hostfs.FS{Root: f.view.tree, Use: s.beforeStep}, Original: &hostfs.FS{Root: f.view.root, Use: s.beforeStep},
	})
	if err != nil {
		return nil, err
	}
	if err = f.load(ctx, missing != nil); err != nil {
		return nil, errors.Join(err, f.tree.Close())
	}
	go f.flush(context.WithoutCancel(ctx))
	return f, nil
}

func (f *draftFiles) load(ctx context.Context, isNew bool) (err error) {
	if !isNew {
		if err := f.readRecord(ctx); err != nil {
			return fmt.Errorf("%w: copy what you need from %s, and delete %s to start afresh", err, f.view.tree, f.view.dir)
		}
	}
	if isNew = f.record.Base == ""; isNew {
		if err := f.fill(ctx); err != nil {
			return err
		}
	}
	if f.git, err = openGit(ctx, f.view, f.agent, f.shelf.opts.Env); err != nil {
		return err
	}
	if isNew {
		return f.follow(ctx, gitdraft.FollowOptions{Likeness: f.likeness(ctx)})
	}
	if err := f.recover(ctx); err != nil || f.record.UnflushedIn == "" || f.record.UnflushedIn == hostfs.BootID() {
		return err
	}
	return f.mendTornFiles(ctx)
}

func (f *draftFiles) readRecord(ctx context.Context) error {
	data, err := f.tree.Load()
	if err != nil {
		return err
	} else if data == nil {
		if inside, err := os.ReadDir(f.view.tree); err != nil || len(inside) > 0 {
			return cmp.Or(err, errors.New("the draft's record is missing"))
		}
		return nil
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&f.record); err != nil || f.record.Base == "" {
		return err
	}
	f.last = Landing{Tag: f.record.Tag, Step: f.record.Landed}
	if _, err := f.tree.Outline(ctx, f.record.Base); err != nil {
		return fmt.Errorf("the checkpoint that the draft began from cannot be read: %w", err)
	}
	return nil
}

// save replaces the record. If it fails, the old one stays.
func (f *draftFiles) save(ctx context.Context, next draftRecord) error {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(next)
	if step := f.shelf.beforeStep; err == nil && step != nil {
		err = step()
	}
	if err == nil {
		err = f.tree.Save(ctx, data.Bytes(), next.checkpoints()...)
	}
	if err != nil {
		return fmt.Errorf("store the state of %q's draft: %w", f.agent, err)
	}
	f.record = next
	return nil
}

// fill writes a new tree, in place of whatever an attempt that was cut short has left.
func (f *draftFiles) fill(ctx context.Context) error {
	base, err := f.history.Settled(ctx)
	if err != nil {
		return err
	}
	if err := f.save(ctx, draftRecord{}); err != nil {
		return err
	}
	leftovers, err := os.ReadDir(f.view.tree)
	for _, entry := range leftovers {
		err = errors.Join(err, hostfs.RemoveTree(filepath.Join(f.view.tree, entry.Name())))
	}
	if err != nil {
		return err
	}
	base, flushed, err := f.tree.Fill(ctx, base)
	if err != nil {
		return err
	}
	// The random part tells these markers from any that a file has a right to.
	mark := strings.ToLower(rand.Text()[:6])
	next := draftRecord{Base: base, Markers: linediff.Markers{
		Left: fmt.Sprintf("%s's draft (baton %s)", quotePath(f.agent), mark), Right: fmt.Sprintf("the checkout (baton %s)", mark),
	}}
	if !flushed {
		next.UnflushedIn = hostfs.BootID()
	}
	return f.save(ctx, next)
}

// flush waits for the disk, so that whoever made the draft need not.
func (f *draftFiles) flush(ctx context.Context) {
	defer close(f.flushed)
	f.busy <- struct{}{}
	needed := f.record.UnflushedIn != ""
	<-f.busy
	if needed && hostfs.SyncAll(f.view.tree) == nil && f.enter(ctx, nil) == nil {
		defer f.leave()
		next := f.record
		next.UnflushedIn = ""
		_ = f.save(ctx, next) // It only spares the next boot a check.
	}
}

// mendTornFiles writes again what a power cut may have taken from a new tree, which would otherwise land as the agent's work.
func (f *draftFiles) mendTornFiles(ctx context.Context) error {
	seen, err := f.look(ctx)
	if err != nil {
		return err
	}
	var torn []string
	for _, difference := range seen.differences {
		whole, err := f.tree.Text(ctx, f.record.Base, difference.Path)
		if err != nil {
			return err
		}
		now, err := f.tree.Text(ctx, seen.own, difference.Path)
		if err != nil {
			return err
		}
		_, gone := os.Lstat(filepath.Join(f.view.tree, difference.Path))
		if gone != nil || (len(whole) > 0 && !bytes.Equal(whole, now) && bytes.HasPrefix(whole, bytes.TrimRight(now, "\x00"))) {
			torn = append(torn, difference.Path)
		}
	}
	mended, err := f.tree.Pick(ctx, seen.own, f.record.Base, torn)
	if err != nil {
		return err
	}
	next := f.record
	next.UnflushedIn = ""
	return f.rewrite(ctx, next, seen.own, mended)
}

var errLandingUnderWay = errors.New("a landing is under way")

// enter waits until no other call uses the draft, or until unless is closed. Then it finishes what a failure has left half done.
func (f *draftFiles) enter(ctx context.Context, unless <-chan struct{}) error {
	select {
	case f.busy <- struct{}{}:
	case <-unless:
		return errLandingUnderWay
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if cause := f.closed.Load(); cause != nil {
		f.leave()
		return *cause
	}
	f.calls++
	f.tree.Release()
	err := f.recover(ctx)
	if err != nil {
		f.leave()
	}
	return err
}

func (f *draftFiles) leave() { <-f.busy }

func (f *draftFiles) recover(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if err := f.finishRewrite(ctx); err != nil {
		return err
	}
	if err := f.recoverDelivery(ctx); err != nil {
		return err
	}
	if f.record.Committing {
		landed := Landing{Tag: f.record.Tag, Step: f.record.Landed}
		landed.Changes, _ = f.store.Changes(ctx, landed.Step.Before, landed.Step.After)
		return f.landCommits(ctx, &landed)
	}
	return nil
}

// close waits for the call in progress. Later ones fail with cause.
func (f *draftFiles) close(ctx context.Context, cause error) error {
	select {
	case <-f.flushed:
	case <-ctx.Done():
	}
	f.busy <- struct{}{}
	defer f.leave()
	if !f.closed.CompareAndSwap(nil, &cause) {
		return nil
	}
	return f.tree.Close()
}
