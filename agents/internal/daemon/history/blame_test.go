package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// expectBlame takes each line's text and turn, such as "a:0 b:3".
func (s *shop) expectBlame(name, want string) control.Blame {
	s.t.Helper()
	blame, err := s.Blame(s.t.Context(), name)
	must(s.t, err)
	var got []string
	for _, line := range blame.Lines {
		got = append(got, fmt.Sprintf("%s:%d", line.Text, line.Turn))
	}
	equal(s.t, "the blame", strings.Join(got, " "), want)
	return blame
}

func TestBlameTellsEveryKindOfAuthor(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "README", "a shop\nann")
		s.write("README", "\ufeffa shop\r\nann\r\nmine\r\n")
		s.begin("bob")
		s.write("README", "a shop\r\nann\r\nmine\r\nbob")
		blame := s.expectBlame("README", "a shop:0 ann:1 mine:2 bob:3")
		equal(t, "the agent", blame.Turns[1].Agent, "ann")
		equal(t, "outside", blame.Turns[2].Outside, true)
		equal(t, "in progress", blame.Turns[3].EndedAt.IsZero(), true)
	})
}

func TestBlameSeesThroughUndoAndRestore(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "f", text("a b"))
		s.turn("bob", "f", text("a B"))
		s.turn("eve", "f", text("top a B"))
		_, err := s.revert(control.Undo, wire.Revert{Turn: 2})
		must(t, err)
		s.expectBlame("f", "top:3 a:1 b:1")
		_, err = s.revert(control.Undo, wire.Revert{Turn: 4})
		must(t, err)
		s.expectBlame("f", "top:3 a:1 B:2")

		s.turn("eve", "f", text("b"))
		s.turn("eve", "f", text("z"))
		_, err = s.revert(control.Restore, wire.Revert{Turn: 1})
		must(t, err)
		s.expectBlame("f", "a:1 b:1")
	})
}

func TestBlameAcrossATakeover(t *testing.T) {
	inShop(t, "", func(_ *testing.T, s *shop) {
		s.turn("bob", "f", text("a b c d e"))
		s.takeOver("f", "A b c d e", "A b C d e", "A b C d E")
		s.expectBlame("f", "A:2 b:1 C:3 d:1 E:2")
	})
}

func TestBlameFollowsARename(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "f", text("a b c"))
		s.turn("ann", ".env", text("KEY=1"))
		held := s.begin("bob")
		must(t, os.Remove(filepath.Join(s.root, "f")))
		must(t, os.Rename(filepath.Join(s.root, ".env"), filepath.Join(s.root, "moved")))
		s.write("g", text("a b C"))
		s.write("unlike", text("a x y"))
		s.end(held)
		s.expectBlame("g", "a:1 b:1 C:3")
		s.expectBlame("unlike", "a:3 x:3 y:3")
		_, err := s.Blame(t.Context(), "moved")
		failsWith(t, err, "renamed from the secret .env")
	})
}

func TestBlameOfExpiredTurnsIsUnknown(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "README", "a shop\nold\n")
		must(t, s.opts.Ledger.ExpireTurns("shop", time.Now()))
		s.turn("bob", "README", "a shop\nold\nnew\n")
		s.expectBlame("README", "a shop:0 old:-1 new:2")
	})
}

func TestBlameSaysWhyAPathHasNoLines(t *testing.T) {
	inShop(t, `max_file_size = "1kB"`, func(t *testing.T, s *shop) {
		for _, folder := range []string{"src", "dist"} {
			must(t, os.Mkdir(filepath.Join(s.root, folder), 0o755))
		}
		must(t, os.Symlink("README", filepath.Join(s.root, "link")))
		for name, content := range map[string]string{
			".gitignore": "dist/\n", "dist/a": "a", "logo": "\x00", ".env": "KEY=1", "big": strings.Repeat("a\n", 1000),
		} {
			s.write(name, content)
		}
		for path, cause := range map[string]string{
			"src": "is a folder", ".": "is a folder", "dist/a": "ignored", "logo": "is binary", ".env": "is a secret", "big": "too large",
			"link": "symbolic link", "nothing": "no recorded file", "README/a": "no recorded file", "../a": "outside shop",
		} {
			_, err := s.Blame(t.Context(), path)
			failsWith(t, err, cause)
		}
	})
}
