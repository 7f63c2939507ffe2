package workspace

import (
	"context"
	"errors"

	"github.com/baton/baton/sandbox/checkpoint"
)

// The classes of failure that only drafts have. A landing's conflict is an [ErrConflict].
var (
	// ErrCheckFailed means that nothing has landed, since the check failed.
	ErrCheckFailed = errors.New("the check failed")
	// ErrUnlanded means that work which has not landed would be lost.
	ErrUnlanded = errors.New("work has not landed")
	// ErrOtherBranch means that a draft is on another branch than the workspace, and so does not land by itself.
	ErrOtherBranch = errors.New("on another branch")
	// ErrNotInDraft means that a path has no unlanded work, or no conflict, although the call needs that.
	ErrNotInDraft = errors.New("nothing there in the draft")
)

// Work is what a draft holds that the workspace does not.
type Work struct {
	// Step is the unlanded changes, as checkpoints of the drafts' store. They are kept until the draft is next looked at or changed.
	Step    checkpoint.Step
	Changes []checkpoint.Change
	// Commits counts those that have not landed.
	Commits   int
	Conflicts []DraftConflict
	// Private is the ignored files and folders that were changed, which do not land by themselves. A folder ends in a slash.
	Private []string
}

// Unlanded reports whether dropping the draft would lose work. Ignored files do not count.
func (w Work) Unlanded() bool { return len(w.Changes) > 0 || w.Commits > 0 || len(w.Conflicts) > 0 }

// A DraftConflict is a path that the draft and the workspace have changed in ways that do not merge.
type DraftConflict struct {
	Path string       `json:"path"`
	Kind ConflictKind `json:"kind"`
	// With names who changed it in the workspace, such as "tester's turn 4", if that is known.
	With string `json:"with,omitempty"`
}

// ConflictKind says what the draft has at a path in conflict.
type ConflictKind string

// The kinds of conflict.
const (
	// ConflictMarked has both sides, between git's usual markers. It is settled once those are gone.
	ConflictMarked ConflictKind = "marked"
	// The others are settled once the path is changed again, or a side is kept.
	ConflictBinary            ConflictKind = "binary"
	ConflictDeletedInDraft    ConflictKind = "deleted_in_draft"
	ConflictDeletedInCheckout ConflictKind = "deleted_in_checkout"
	// ConflictIgnored is an ignored file, which keeps the draft's version. It counts only for a landing that names the file.
	ConflictIgnored ConflictKind = "ignored"
)

// A ConflictError is an [ErrConflict] that kept a draft from landing.
type ConflictError struct{ Conflicts []DraftConflict }

// A CheckError is an [ErrCheckFailed].
type CheckError struct {
	// Line is the check, and Result completes "it", as in "exited 1". Output is the end of what it printed.
	Line, Result, Output string
}

// Sides is a conflict, as two patches from the version that both sides began with.
type Sides struct {
	DraftConflict
	Draft    []byte `json:"draft"`
	Checkout []byte `json:"checkout"`
}

// CatchUpOptions adjusts [Draft.CatchUp].
type CatchUpOptions struct {
	// Reset first drops all that was done in the draft, to ignored files and to git too, and keeps no copy of a read-only agent's.
	Reset bool
}

// News is what a draft has caught up with.
type News struct {
	// Changed is the paths that others have changed since the previous CatchUp, those that a landing has brought in included.
	Changed []string
	// Conflicts are all that are not settled yet.
	Conflicts []DraftConflict
	// Notes are sentences for the model on how the draft differs from an ordinary folder. Each comes once.
	Notes []string
}

// LandOptions adjusts [Draft.Land].
type LandOptions struct {
	// Paths limits the landing to what is at or under them. An ignored file lands only if it is named.
	Paths []string
	// KeepDraft and KeepCheckout settle the conflicts at or under these paths for that side.
	KeepDraft, KeepCheckout []string
	// AnyBranch lands the files of a draft that is on another branch than the workspace.
	AnyBranch bool
	// Check replaces the policy's check. It runs once there is something to land and no conflict, while the draft holds exactly
	// what will land, and before anything is written. If it fails, nothing lands.
	Check func(ctx context.Context, planned Landing) error
	// AsSeen lands the files as [Draft.Work] found them, if that was the draft's previous call, and so saves a scan.
	// Later changes stay in the draft. A check would see those, so it does not go with one.
	AsSeen bool
	// Tag is stored with the landing, for [Draft.LastLanding].
	Tag string
}

// A Landing is work that has landed, or is about to.
type Landing struct {
	Tag string
	// Step leads from the workspace as the draft last caught up with it to that and the agent's changes, and no others.
	// Whatever the user saves during the landing counts as having come after it.
	Step    checkpoint.Step
	Changes []checkpoint.Change
	// Commits counts those that have landed as commits.
	Commits int
	// Notes are sentences for the user, such as where commits are kept that could not land.
	Notes []string
}

// Empty reports whether there was nothing to land.
func (l Landing) Empty() bool { return l.Step == checkpoint.Step{} }

// Discarded is work that was dropped from a draft.
type Discarded struct {
	Changes []checkpoint.Change `json:"changes"`
	// Patch is a host file with which `git apply` brings the changes back. Copies is a host folder
	// with the files that no patch can hold, such as secrets. Either is empty if there was no need for it.
	Patch  string `json:"patch,omitempty"`
	Copies string `json:"copies,omitempty"`
	// Commits is a ref of the workspace's repository that keeps the dropped commits, if there were any.
	Commits string `json:"commits,omitempty"`
	// Reset is the ignored folders and files that are like the workspace's again. No copy of them is kept.
	Reset []string `json:"reset,omitempty"`
}
