package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/gitdraft"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/replica"
)

// draftFiles is a draft's folder, and does all the work on it. Calls use it one at a time, between enter and leave.
//
// The tree is the draft's copy of the files that checkpoints record, and the base is the checkpoint of the workspace that it last
// caught up with. The unlanded work is how the two differ.
type draftFiles struct {
	set      *draftSet
	agent    string
	checkout sandbox.Sandbox
	history  History
	store    *checkpoint.Store
	view     *draftView
	git      *draftGit
	// closed is nil until the draft is removed or its workspace stops, and then says which.
	closed atomic.Pointer[error]
	// synced is closed once the background sync of a new tree has ended, or was not needed.
	synced chan struct{}

	// busy is a lock that a context can give up on. It guards the fields from here to mu.
	busy chan struct{}
	// calls counts the calls that have entered, and surveyedIn is the number of the latest that made a survey. They tell a landing
	// whether the call just before it has scanned the tree already.
	calls, surveyedIn int
	replica           replica.Replica[checkpoint.ID]
	record            draftRecord
	// changedInView lists the ignored files and folders that the agent had changed at the last survey.
	changedInView []string
	// notes are for the next CatchUp to return.
	notes []string

	// mu guards the fields below, which are for calls that must not wait for a check.
	mu          sync.Mutex
	seen        draftScan
	lastLanding Landing
	// landing is closed while a landing is under way, and is replaced when that ends.
	landing chan struct{}
}

func (f *draftFiles) sandbox() sandbox.Sandbox { return f.view.sandbox() }

// openFiles takes up the draft in dir, or makes one.
func (s *draftSet) openFiles(ctx context.Context, dir string, checkout sandbox.Sandbox, agent string) (_ *draftFiles, err error) {
	f := &draftFiles{
		set: s, agent: agent, checkout: checkout,
		busy: make(chan struct{}, 1), landing: make(chan struct{}), synced: make(chan struct{}),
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
	f.replica, err = f.store.Replica(replica.Options{
		Dir: dir, Files: &hostfs.FS{Root: f.view.tree, Use: s.beforeStep}, Original: &hostfs.FS{Root: f.view.root, Use: s.beforeStep},
	})
	if err != nil {
		return nil, err
	}
	if err = f.load(ctx, missing != nil); err != nil {
		return nil, errors.Join(err, f.replica.Close())
	}
	go f.syncNewTree(context.WithoutCancel(ctx))
	return f, nil
}

// load reads the draft's record and finishes what a crash has left half done, or makes a new draft.
func (f *draftFiles) load(ctx context.Context, isNew bool) (err error) {
	if !isNew {
		if err := f.readRecord(ctx); err != nil {
			return fmt.Errorf("%w: copy what you need from %s, and delete %s to start afresh", err, f.view.tree, f.view.dir)
		}
	}
	isNew = f.record.Base == ""
	if isNew {
		if err := f.writeNewTree(ctx); err != nil {
			return err
		}
	}
	if f.git, err = openGit(f.view, f.agent, f.set.opts.Env); err != nil {
		return err
	}
	if isNew {
		return f.followUnrecorded(ctx, gitdraft.FollowOptions{Likeness: f.likeness(ctx)})
	}
	if err := f.recover(ctx); err != nil {
		return err
	}
	if boot := f.record.UnflushedIn; boot != "" && boot != hostfs.BootID() {
		return f.mendTornFiles(ctx)
	}
	return nil
}

var errLandingUnderWay = errors.New("a landing is under way")

// enter waits until no other call uses the draft, and then finishes what a failure has left half done.
// Unless it fails, the caller must call leave.
func (f *draftFiles) enter(ctx context.Context) error { return f.enterUnless(ctx, nil) }

// enterUnless is enter, but gives up with errLandingUnderWay once landing is closed.
func (f *draftFiles) enterUnless(ctx context.Context, landing <-chan struct{}) error {
	select {
	case f.busy <- struct{}{}:
	case <-landing:
		return errLandingUnderWay
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if cause := f.closed.Load(); cause != nil {
		f.leave()
		return *cause
	}
	f.calls++
	f.replica.Release()
	err := f.recover(ctx)
	if err != nil {
		f.leave()
	}
	return err
}

func (f *draftFiles) leave() { <-f.busy }

// recover finishes or takes back whatever the record says is being written.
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
	case <-f.synced:
	case <-ctx.Done():
	}
	f.busy <- struct{}{}
	defer f.leave()
	if !f.closed.CompareAndSwap(nil, &cause) {
		return nil
	}
	return f.replica.Close()
}
