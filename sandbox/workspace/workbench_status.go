package workspace

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/beacon"
)

const (
	// statusEvery is the least time between two statuses for one watcher.
	statusEvery = 50 * time.Millisecond
	// maxShownPaths is how many of a draft's changed paths are shown.
	maxShownPaths = 200
)

// watch sends the workspace's status at once and after each change, until ctx ends or send fails.
// It holds no mutex while it sends, so a watcher that does not read holds up nothing else.
func (w *Workspace) watch(ctx context.Context, sb sandbox.Sandbox, send func(beacon.Reply) error) {
	for ctx.Err() == nil {
		var status beacon.Status
		// Both channels are taken before the rest is read, so that no change is missed.
		boardChanged, state := w.board.describe(&status), w.State()
		w.describe(ctx, sb, state, &status)
		if send(beacon.Reply{Status: &status}) != nil {
			return
		}
		if !w.awaitChange(ctx, &status, state.Changed, boardChanged, send) {
			return
		}
		time.Sleep(statusEvery)
	}
}

// awaitChange returns true once status may be out of date, and false if ctx ends first. Meanwhile it sends signs of life.
func (w *Workspace) awaitChange(
	ctx context.Context, status *beacon.Status, lockChanged, boardChanged <-chan struct{}, send func(beacon.Reply) error,
) bool {
	for {
		select {
		case <-lockChanged:
			return true
		case <-boardChanged:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(beacon.Beat):
		}
		// No channel announces an expiry, or another workspace's turn.
		expired := !status.ExpiresAt.IsZero() && time.Now().After(status.ExpiresAt)
		if expired || !reflect.DeepEqual(status.Elsewhere, w.Elsewhere().describe()) || send(beacon.Reply{}) != nil {
			return true
		}
	}
}

// describe adds what the lock, the sandbox and the drafts know to status.
func (w *Workspace) describe(ctx context.Context, sb sandbox.Sandbox, state State, status *beacon.Status) {
	status.Holder, status.Suspended, status.Elsewhere = state.Holder.describe(), state.Suspended.describe(), w.Elsewhere().describe()
	info, err := sb.Info(ctx)
	if err != nil {
		status.Problem, status.Gone = err.Error(), errors.Is(err, sandbox.ErrNotFound)
	}
	status.ExpiresAt = info.ExpiresAt
	for _, turn := range state.Queue {
		status.Queue = append(status.Queue, *turn.describe())
	}
	for _, agent := range w.lock.attached() {
		if _, mode, err := agent.Workspace(); err == nil {
			status.Agents = append(status.Agents, beacon.Agent{Name: agent.name, Mode: string(mode), Draft: agent.Draft().describe()})
		}
	}
}

// describe returns nil for no turn.
func (t *FolderTurn) describe() *beacon.Turn {
	if t == nil {
		return nil
	}
	return &beacon.Turn{Agent: t.Agent, StartedAt: t.Since.UTC(), Workspace: t.Workspace, Folder: t.Folder, PID: t.PID}
}

// describe returns nil for no turn.
func (t *Turn) describe() *beacon.Turn {
	if t == nil {
		return nil
	}
	info := t.Info()
	return &beacon.Turn{
		Agent: info.Agent, Number: info.Number, QueuedAt: info.QueuedAt, StartedAt: info.StartedAt, Landing: t.lands, Ending: t.Err() != nil,
	}
}

// describe returns nil for no draft.
func (d *Draft) describe() *beacon.Draft {
	if d == nil {
		return nil
	}
	var shown beacon.Draft
	if last := d.shown.Load(); last != nil {
		shown = *last
	}
	policy := d.policy.Load()
	shown.Working, shown.Review, shown.Check = d.State().Holder != nil, policy.Review, policy.Check
	return &shown
}

// showWork scans the draft, and updates what the workbench shows of it. failure is why its latest work did not land, or nil.
func (d *Draft) showWork(ctx context.Context, failure error) {
	if d.workspace.board == nil {
		return
	}
	work, err := d.Work(context.WithoutCancel(ctx))
	shown := &beacon.Draft{Files: len(work.Changes)}
	for _, change := range work.Changes {
		shown.Added, shown.Removed = shown.Added+change.Added, shown.Removed+change.Removed
		if len(shown.Paths) < maxShownPaths {
			shown.Paths = append(shown.Paths, change.Path)
		}
	}
	for _, conflict := range work.Conflicts {
		shown.Conflicts = append(shown.Conflicts, conflict.Path)
	}
	if failure = errors.Join(failure, err); failure != nil && (work.Unlanded() || err != nil) {
		shown.Failure = shorten(failure.Error())
	}
	if check, failed := errors.AsType[*CheckError](failure); failed {
		shown.CheckFailed, shown.CheckOutput = true, check.Output
	}
	d.workspace.board.change(func() { d.shown.Store(shown) })
}
