package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/sandbox/internal/folderlock"
)

// A FolderTurn is the turn of another workspace, most often in another process, that works in place on the same
// host folder, or on one inside or around it.
type FolderTurn struct {
	Folder string
	// Workspace is empty for a call that has none, and Agent for the operator.
	Workspace, Agent string
	PID              int
	Since            time.Time
}

// folderTurnOf returns nil for no owner.
func folderTurnOf(owner *folderlock.Owner) *FolderTurn {
	if owner == nil {
		return nil
	}
	return &FolderTurn{Folder: owner.Folder, Workspace: owner.Workspace, Agent: owner.Agent, PID: owner.PID, Since: owner.Since}
}

// Elsewhere returns the turn that another workspace has on this one's folder, or nil.
// Unlike State.Elsewhere, it also tells while nobody here is waiting, and no channel says when it changes.
func (w *Workspace) Elsewhere() *FolderTurn {
	w.lock.mu.Lock()
	path, claimed := w.lock.folder.path, w.lock.folder.claim != nil
	w.lock.mu.Unlock()
	if path == "" || claimed {
		return w.State().Elsewhere
	}
	other := folderlock.Holder(path)
	if w.State().Holder != nil { // A turn has begun here meanwhile, so the claim that was found is this workspace's own.
		return nil
	}
	return folderTurnOf(other)
}

// folderTurns makes a lock's turns wait for those that others have on its folder. The lock's mutex guards it.
type folderTurns struct {
	// path is empty unless the workspace works in place.
	path string
	// claim is the lock's place in line for the folder. It belongs first to asking, the head of the queue, while that waits. Once it
	// is held, it belongs to whoever holds the lock, a takeover included.
	claim  *folderlock.Claim
	asking *Turn
	// ahead is the other workspace's turn that asking waits for, and recheck the timer for the next try.
	ahead   *FolderTurn
	recheck *time.Timer
}

func (l *turnLock) setFolder(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.folder.path = path
}

// claimFolderLocked reports whether the head of the queue may have the folder. If it must wait, a timer tries again.
func (l *turnLock) claimFolderLocked() (free bool, err error) {
	f := &l.folder
	if f.path == "" || l.suspended != nil {
		return true, nil
	}
	// A turn inside one that has the folder goes first, since the others wait for that.
	if i := slices.IndexFunc(l.queue, func(t *Turn) bool { return t.isInsideTurnOn(f.path) }); i > 0 {
		inner := l.queue[i]
		l.queue = slices.Insert(slices.Delete(l.queue, i, i+1), 0, inner)
	}
	turn := l.queue[0]
	if f.asking != turn { // A turn that takes another's place at the head takes its place at the folder too.
		f.asking = turn
		f.claim, err = f.claim.Pass(l.folderRequest(turn))
	}
	var owner *folderlock.Owner
	if err == nil {
		owner, err = f.claim.Try()
	}
	if errors.Is(err, folderlock.ErrCircle) {
		err = fmt.Errorf("%w: %w; ask once the caller's own turn has ended", ErrDeadlock, err)
	}
	turn.info.WaitedForFolder = turn.info.WaitedForFolder || owner != nil || f.ahead != nil
	if owner == nil {
		f.asking, f.ahead = nil, nil
		return err == nil, err
	}
	if f.ahead == nil || !f.ahead.Since.Equal(owner.Since) || f.ahead.PID != owner.PID {
		f.ahead = folderTurnOf(owner)
		l.announceLocked()
	}
	if f.recheck == nil {
		f.recheck = time.AfterFunc(folderlock.Recheck, l.recheckFolder)
	}
	return false, nil
}

func (l *turnLock) recheckFolder() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.folder.recheck = nil
	l.driveLocked()
	if l.driving {
		l.announceLocked()
	}
}

func (l *turnLock) folderRequest(turn *Turn) folderlock.Request {
	return folderlock.Request{Folder: l.folder.path, Workspace: l.workspaceID, Agent: turn.info.Agent, Inside: turn.outerClaims}
}

// claimsAround returns the claims of a turn and of those that it is inside of. The caller holds no lock's mutex.
func claimsAround(turn *Turn) (claims []*folderlock.Claim) {
	for ; turn != nil; turn = turn.outer {
		if claim := turn.folderClaim(); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (t *Turn) isInsideTurnOn(folder string) bool {
	return slices.ContainsFunc(t.outerClaims, func(claim *folderlock.Claim) bool { return claim.Covers(folder) })
}

// leaveFolderLocked lets others have the folder, unless a turn still holds the lock or is suspended.
func (l *turnLock) leaveFolderLocked() {
	if f := &l.folder; l.holder == nil && l.suspended == nil {
		f.claim.Leave()
		f.claim, f.asking, f.ahead = nil, nil, nil
	}
}

// restoreFolderLocked takes the folder back from the earlier process, for the turn that it had begun, if any.
func (l *turnLock) restoreFolderLocked(holder, suspended *Turn) (err error) {
	if l.folder.path == "" {
		return nil
	}
	if begun := cmp.Or(suspended, holder); begun != nil {
		claim, err := folderlock.Join(l.folderRequest(begun))
		if err = cmp.Or(err, claim.Seize()); err != nil {
			claim.Leave()
			return err
		}
		l.folder.claim = claim
	}
	folderlock.DropAbandoned(l.folder.path)
	return nil
}

// Include is for a caller that starts a turn's commands itself, as processes that may outlive it. On a folder that
// is worked on in place, other programs then wait for the process even if the caller dies, until [Workspace.Restore].
// Programs that the process starts join the turn. Include does nothing unless the turn is held.
func (t *Turn) Include(pid int) { t.folderClaim().Include(pid, true) }

// folderClaim returns nil unless the turn has the folder.
func (t *Turn) folderClaim() *folderlock.Claim {
	l := t.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains([]*Turn{l.holder, l.suspended}, t) {
		return nil
	}
	return l.folder.claim
}
