package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// Flush writes a copy's changes back. Conflicts are in the result, and no error.
func (e *Engine) Flush(ctx context.Context, name string, asked wire.Flush, send func(control.Place) error) (result workspace.FlushResult, err error) {
	b, err := e.find(name)
	if err != nil {
		return result, err
	}
	if b.Kind != control.SandboxCopy {
		return result, wire.Refused.With(fmt.Sprintf("%s is not a copy, so it has nothing to flush: its files are those in %s", name, b.Root))
	}
	flush := func(ctx context.Context) error {
		return e.change(name, func(b *box) (err error) {
			if err := e.checkPreview(ctx, b, asked.Previewed); err != nil {
				return err
			}
			result, err = e.flushCopy(ctx, b, workspace.FlushOptions{DryRun: asked.DryRun, KeepHost: asked.KeepHost, KeepSandbox: asked.KeepSandbox})
			return err
		})
	}
	if asked.DryRun {
		return result, flush(ctx)
	}
	// Every flush asks for its turns in the same order, so two cannot deadlock.
	for _, target := range e.runningOn(b.Source) {
		inner := flush
		flush = func(ctx context.Context) error { return e.errand(ctx, target, "flush "+name, send, inner) }
	}
	err = flush(ctx)
	e.logFlush(b, result, err)
	return result, err
}

func (e *Engine) checkPreview(ctx context.Context, b *box, previewed *workspace.FlushResult) error {
	if previewed == nil {
		return nil
	}
	now, err := e.flushCopy(ctx, b, workspace.FlushOptions{DryRun: true})
	// The preview has been through JSON, which changes names that are not UTF-8.
	same := func(a, b string) bool { return slices.Equal([]rune(a), []rune(b)) }
	if err == nil && (!slices.EqualFunc(now.Changes, previewed.Changes, func(a, b workspace.Change) bool { return a.Kind == b.Kind && same(a.Path, b.Path) }) ||
		!slices.EqualFunc(now.Conflicts, previewed.Conflicts, func(a, b workspace.Conflict) bool { return same(a.Path, b.Path) })) {
		return wire.Refused.With("other paths have changed since the preview, so nothing was flushed: look again")
	}
	return err
}

// runningOn returns the sandboxes whose lock covers some of a folder.
func (e *Engine) runningOn(folder string) []*box {
	e.mu.Lock()
	running := slices.DeleteFunc(slices.Clone(e.boxes), func(b *box) bool { return b.live == nil })
	e.mu.Unlock()
	return slices.DeleteFunc(running, func(b *box) bool { return !overlap(b.Root, folder) })
}

// flushCopy needs b.ops. It wakes a stopped copy for as long as it takes.
func (e *Engine) flushCopy(ctx context.Context, b *box, opts workspace.FlushOptions) (result workspace.FlushResult, err error) {
	if err := e.letGo(ctx, b); err != nil {
		return result, err
	}
	e.mu.Lock()
	live, stored := b.live, b.Sandbox
	e.mu.Unlock()
	var ws *workspace.Workspace
	if live != nil {
		ws = live.workspace
	} else {
		if ws, err = e.wake(ctx, stored, len(opts.KeepHost) > 0); err != nil {
			return result, b.explain(err)
		}
		defer func() {
			err = errors.Join(err, ws.Stop(context.WithoutCancel(ctx), workspace.StopOptions{NoFlush: true}))
		}()
	}
	if result, err = ws.Flush(ctx, opts); errors.Is(err, workspace.ErrConflict) {
		return result, nil
	}
	return result, err
}

// A shelver has the files of a stopped copy on this host, and can read them without a container.
type shelver interface {
	Shelved(ctx context.Context, id string) (sandbox.Sandbox, error)
}

// A shelf serves one such copy to a workspace.
type shelf struct {
	sandbox.Provider
	copy sandbox.Sandbox
}

func (s shelf) Connect(context.Context, string) (sandbox.Sandbox, error) { return s.copy, nil }

func (shelf) Kill(context.Context, string) error { return nil }

func (e *Engine) wake(ctx context.Context, stored ledger.Sandbox, toWrite bool) (*workspace.Workspace, error) {
	stored.TTL = time.Hour // Its own may be too short to get started in.
	opts, err := e.workspaceOptions(stored)
	if err != nil {
		return nil, err
	}
	var shelved sandbox.Sandbox
	if provider, can := opts.Provider.(shelver); can && !toWrite {
		shelved, _ = provider.Shelved(ctx, stored.ProviderID) // Reviving it says what is wrong, if anything is.
	}
	if shelved != nil {
		opts.Provider = shelf{opts.Provider, shelved}
	} else if _, err := revive(ctx, opts.Provider, stored); err != nil {
		return nil, err
	}
	ws, err := workspace.New(opts)
	if err != nil {
		return nil, err
	}
	return ws, ws.Start(context.WithoutCancel(ctx))
}

func (e *Engine) logFlush(b *box, result workspace.FlushResult, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	event := control.Event{Kind: control.EventFlushed, Outcome: control.OutcomeOK}
	event.Message = fmt.Sprintf("flushed %s to %s", count(len(result.Changes), "change"), b.Source)
	if stranded := result.Stranded(); len(stranded) > 0 {
		event.Message += " (never flushed: " + describeSkips(stranded) + ")"
	}
	if err = cmp.Or(err, result.Err()); err != nil {
		event.Outcome, event.Message = control.OutcomeFailed, fmt.Sprintf("%s, and left some: %v", event.Message, err)
	}
	e.recordLocked(b, event)
}

// checkFlushed needs b.ops.
func (e *Engine) checkFlushed(ctx context.Context, b *box) error {
	if _, err := os.Lstat(b.Root); b.Root != "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	result, err := e.flushCopy(ctx, b, workspace.FlushOptions{DryRun: true})
	if unflushed := len(result.Changes) + len(result.Conflicts); err == nil && unflushed > 0 {
		return wire.Refused.With(fmt.Sprintf("%s has unflushed work in %s: keep it with `baton flush %[1]s`, or drop it with --force", b.Name, count(unflushed, "path")))
	}
	if stranded := result.Stranded(); len(stranded) > 0 {
		return wire.Refused.With(fmt.Sprintf("%s has files that no flush writes (%s): copy them out of %s, or drop them with --force", b.Name, describeSkips(stranded), cmp.Or(b.Root, "it with `baton file get`")))
	}
	if err = cmp.Or(err, result.Err()); err != nil {
		return wire.Refused.With(fmt.Sprintf("%s may have unflushed work in %s, which --force would drop: %v", b.Name, cmp.Or(b.Root, "its container"), err))
	}
	return nil
}
