package track

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// An unmount takes all marks away with no event, as a flush does.
func TestATreeThatHasLostItsMarksIsNotUnchanged(t *testing.T) {
	top, err := (&hostfs.FS{Root: t.TempDir()}).OpenFolder(t.Context(), ".")
	if err != nil {
		t.Fatal(err)
	}
	defer top.Close()
	var tracker Tracker
	defer tracker.Close()
	tracker.Begin(top, 0)
	look, _, err := tracker.List(t.Context(), top)
	if err != nil {
		t.Fatal(err)
	} else if !look.Followed() {
		t.Skip(tracker.Shortfall())
	}
	inode := tracker.place.inode
	if tracker.Begin(top, 0); !tracker.Unchanged(look, inode) {
		t.Fatal("a folder counts as changed, although nothing has happened")
	}
	if err := unix.FanotifyMark(tracker.queue.fd, unix.FAN_MARK_FLUSH, 0, unix.AT_FDCWD, "."); err != nil {
		t.Fatal(err)
	}
	if tracker.Begin(top, 0); tracker.Unchanged(look, inode) {
		t.Error("a folder counts as unchanged, although no event could tell")
	}
}
