// Package replica is what a draft needs of a checkpoint store. Package checkpoint implements it, and it
// stands here so that none of it is a promise. ID is always checkpoint.ID.
package replica

import (
	"context"
	"io"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/linediff"
)

// Options says where a [Replica] is.
type Options struct {
	// Dir is a host folder for its record and its stat cache. Deleting that frees what the record keeps in the store.
	Dir string
	// Files is the replica, and Original the workspace.
	Files, Original *hostfs.FS
}

// A Replica is a second tree of a workspace's files, which is recorded in the workspace's store. It takes one call at a time.
// A collection keeps every checkpoint that it has returned or been given, until the second Release after that.
type Replica[ID ~string] interface {
	// Save replaces the record, durably. Collections keep its checkpoints from then on, in any process.
	Save(ctx context.Context, record []byte, keep ...ID) error
	// Load returns the record, or nil if there is none.
	Load() ([]byte, error)
	// Release begins a new call of the owner's. It frees the checkpoints that have not been used since the Release before the last.
	Release()
	Close() error

	// Take records the replica. It sees what base sees: what that records is recorded, and what that leaves out is left out.
	// New names follow the replica's own .gitignore files. If nothing has changed, the result is base.
	Take(ctx context.Context, base ID) (ID, error)
	// Outline returns what a checkpoint knows of and does not hold.
	Outline(ctx context.Context, id ID) (Outline, error)
	// Differences lists, in order, how the replica as own records it differs from base.
	Differences(ctx context.Context, base, own ID) ([]Difference, error)
	// Same reports whether two checkpoints have the same at a path.
	Same(ctx context.Context, a, b ID, path string) (bool, error)
	// Text returns a file that is short enough to have been merged by line, and otherwise nil.
	Text(ctx context.Context, id ID, path string) ([]byte, error)
	// Open reads a file of any size. One that is neither stored nor stowed comes from the replica.
	Open(ctx context.Context, id ID, path string) (io.ReadCloser, error)

	// Merge returns own with the changes from base to other.
	Merge(ctx context.Context, base, own, other ID, opts MergeOptions) (ID, []Clash, error)
	// Pick returns into with some of its differences from another checkpoint, named as in a [Difference].
	Pick(ctx context.Context, into, from ID, paths []string) (ID, error)
	// Graft returns into with all that is at or under some paths as another checkpoint has it.
	Graft(ctx context.Context, into, from ID, paths []string) (ID, error)
	// Rewrite returns a checkpoint with another content for one of its files.
	Rewrite(ctx context.Context, id ID, path string, content []byte) (ID, error)
	// Stow stores the large files that differ, base's from the original and own's from the replica, so that either can be written
	// and taken back. It returns the paths of those that are too large even for that.
	Stow(ctx context.Context, base, own ID) (tooLarge []string, _ error)

	// Fill writes a checkpoint to an empty replica, and returns what that then holds: large files come from the original,
	// and are left out if they have changed there. It waits for the disk only if there are few files.
	Fill(ctx context.Context, id ID) (held ID, flushed bool, _ error)
	// Write is a durable restore of the replica. It leaves a large file that is not stowed, and has changed in the original.
	Write(ctx context.Context, from, to ID) (left []string, _ error)
	// Deliver is a durable restore of the original, which others may be writing. If it can tell beforehand that a path is not as
	// from records it, it writes nothing. left has those paths, or those that turn out so later.
	// reached is from with what was written, and is set even with an error.
	Deliver(ctx context.Context, from, to ID) (reached ID, left []string, _ error)
}

// An Outline has paths, in order.
type Outline struct {
	// Folders and Files are left out, mostly for being ignored.
	Folders, Files []string
	// Repositories are the folders that have a .git.
	Repositories []string
}

// A Difference is a changed file or link, or with a slash at its end a folder that is empty or has another mode.
type Difference struct {
	Path string
	// Ignored means that it is no part of the project. Unrecorded means that, and that it is new and no checkpoint holds it.
	Ignored, Unrecorded bool
	// Guarded means that the original's rules ignore it, and that it is a secret or a file that the base has. No edit of the replica's
	// rules makes it part of the project.
	Guarded bool
}

// MergeOptions says what a merge makes of a conflict.
type MergeOptions struct {
	Markers linediff.Markers
	// KeepsOwn reports whether a path in conflict stays as own has it.
	KeepsOwn func(path string) bool
}

// A Clash is a path in conflict.
type Clash struct {
	Path string
	Kind ClashKind
}

// A ClashKind says what the merge has at a path in conflict.
type ClashKind int

// The kinds of clash.
const (
	// Marked has both sides, between markers.
	Marked ClashKind = iota
	// Replaced has the other side's version, or own's if that could not be brought back.
	Replaced
	// DeletedInOwn and DeletedInOther have the version of the side that did not delete it.
	DeletedInOwn
	DeletedInOther
	// Kept is one that KeepsOwn chose.
	Kept
)
