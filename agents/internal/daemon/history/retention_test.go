package history

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// undoable has a y or an n for each entry.
func (s *shop) undoable() (marks string) {
	for _, entry := range s.entries() {
		marks += map[bool]string{true: "y", false: "n"}[entry.Undoable]
	}
	return marks
}

// noise returns text that does not compress, and that differs for each seed.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return string(data)
}

func TestOldTurnsExpireButKeepTheirLists(t *testing.T) {
	inShop(t, "keep = '2h'", func(t *testing.T, s *shop) {
		s.turn("ann", "a", noise(0, 100_000))
		s.turn("ann", "a", "small")
		time.Sleep(3 * time.Hour)
		s.turn("bob", "b", "1")
		equal(t, "undoable", s.undoable(), "nny")
		equal(t, "the old content is deleted", s.store.store.Load().Size() < 100_000, true)
		s.expect("ann: a", "ann: a", "bob: b")
		_, err := s.revert(control.Undo, wire.Revert{Turn: 1})
		failsWith(t, err, "they have expired")
		_, err = s.revert(control.Undo, wire.Revert{Turn: 3})
		must(t, err)
	})
}

func TestLastTurnsOutlastTheLimitOnSize(t *testing.T) {
	inShop(t, "max_size = '100kB'", func(t *testing.T, s *shop) {
		for seed := range byte(6) {
			s.turn("ann", "a", noise(seed, 100_000))
		}
		equal(t, "undoable", s.undoable(), "nnnyyy")
		equal(t, "complaints", s.logged("above max_size"), 1)
	})
}

func TestNothingExpiresWhileAForkReadsIt(t *testing.T) {
	inShop(t, "keep = '2h'", func(t *testing.T, s *shop) {
		s.turn("ann", "a", "1")
		must(t, s.Fork(t.Context(), new(1), func(sandbox.FS) {
			time.Sleep(3 * time.Hour)
			s.turn("bob", "a", "22")
			equal(t, "undoable during the fork", s.undoable(), "yy")
		}))
		s.turn("bob", "a", "333")
		equal(t, "undoable", s.undoable(), "nyy")
	})
}

func TestFolderAboveTheLimitIsWarnedOf(t *testing.T) {
	inShop(t, "max_size = '100kB'", func(t *testing.T, s *shop) {
		equal(t, "the warning for a small folder", s.WarnOfSize(t.Context()), "")
		s.write("a", noise(0, 200_000))
		s.entries()
		warning := s.WarnOfSize(t.Context())
		equal(t, warning, strings.Contains(warning, "200 kB, which is above the limit of 100 kB"), true)
		equal(t, "warnings in the log", s.logged(warning), 1)
	})
}

func TestRemovedSandboxLeavesItsNamesakeAlone(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		old, opts := s.Recorder, s.opts
		must(t, opts.Journal.Remove())
		must(t, old.Delete())
		_, err := os.Stat(old.store.dir())
		equal(t, "its checkpoints are deleted", os.IsNotExist(err), true)

		opts.Journal = newJournal(opts.Ledger)
		must(t, opts.Ledger.SaveSandbox(opts.Sandbox))
		s.open(opts)
		s.turn("ann", "a", "1")
		_, err = old.Changes(t.Context(), control.Span{})
		failsWith(t, err, "was removed meanwhile")
		_, _ = old.expireTurns(time.Now()) // As a collection does that was under way.
		equal(t, "undoable", s.undoable(), "y")
	})
}
