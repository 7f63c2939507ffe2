package history

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// revert runs in an errand of its own.
func (s *shop) revert(action control.Action, asked wire.Revert) (control.Reverted, error) {
	defer s.end(s.grant(s.queue(control.Operator, turn.Errand)))
	asked.Of = string(action)
	return s.Revert(s.t.Context(), asked)
}

func TestUndoKeepsLaterWorkAndIsATurn(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "README", "ann\n")
		s.turn("bob", "b", "bob\n")
		preview, err := s.Revert(t.Context(), wire.Revert{Turn: 1, Of: string(control.Undo), DryRun: true})
		must(t, err)
		equal(t, "the preview", pathsOf(preview.Changes), "README")
		equal(t, "the file after a preview", s.read("README"), "ann\n")

		result, err := s.revert(control.Undo, wire.Revert{Turn: 1})
		must(t, err)
		equal(t, "the files", s.read("README")+s.read("b"), "a shop\nbob\n")
		equal(t, "its turn", result.Turn, 3)
		equal(t, "joined", result.Joined, false)
		s.expect("ann: README", "bob: b", "operator: README")
	})
}

func TestSecondUndoOfATurnNeedsForce(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "a", "1")
		_, err := s.revert(control.Undo, wire.Revert{Turn: 1})
		must(t, err)
		s.turn("bob", "a", "1")
		_, err = s.revert(control.Undo, wire.Revert{Turn: 1})
		failsWith(t, err, "turn 1 was undone already, in turn 2")
		equal(t, "the file after a refusal", s.read("a"), "1")
		_, err = s.revert(control.Undo, wire.Revert{Turn: 1, Force: true})
		must(t, err)
		equal(t, "the file", s.read("a"), "")
	})
}

func TestConflictNamesTheLaterTurns(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "README", "first\n")
		s.turn("ann", "README", "the second\n")
		s.turn("bob", "b", "1")
		s.turn("bob", "README", "and the third\n")
		result, err := s.revert(control.Undo, wire.Revert{Turn: 2})
		must(t, err)
		equal(t, "the conflicts", fmt.Sprint(result.Conflicts), "[{README [4]}]")
		equal(t, "the file", s.read("README"), "and the third\n")
	})
}

func TestUndoOfSomeFiles(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		held := s.begin("ann")
		s.write("a", "a")
		s.write("b", "b")
		s.end(held)
		_, err := s.revert(control.Undo, wire.Revert{Turn: 1, Except: []string{"typo"}})
		equal(t, "an unknown exception is not found", errors.Is(err, wire.NotFound), true)
		_, err = s.revert(control.Undo, wire.Revert{Turn: 1, Except: []string{"/workspace/b"}})
		must(t, err)
		equal(t, "the files", s.read("a")+s.read("b"), "b")
	})
}

func TestTurnInProgressHasADiffButNoUndo(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.begin("ann")
		s.write("README", "ann\n")
		var patch strings.Builder
		must(t, s.Diff(t.Context(), wire.Diff{Turn: 1}, &patch))
		equal(t, "the patch has the edit", strings.HasSuffix(patch.String(), "-a shop\n+ann\n"), true)
		_, err := s.Revert(t.Context(), wire.Revert{Turn: 1, Of: string(control.Undo), DryRun: true})
		failsWith(t, err, "turn 1 is still going on")
	})
}

func TestRestoreDropsLaterWork(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "a", "a")
		s.turn("bob", "b", "b")
		s.write("c", "c")
		_, err := s.revert(control.Restore, wire.Revert{Turn: 1})
		must(t, err)
		equal(t, "the files", s.read("a")+s.read("b")+s.read("c"), "a")
	})
}

func TestRestoreOfADeletedFolderCanBePreviewed(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "a", "a")
		must(t, os.RemoveAll(s.root))
		preview, err := s.Revert(t.Context(), wire.Revert{Turn: 1, Of: string(control.Restore), DryRun: true})
		must(t, err)
		equal(t, "the preview", pathsOf(preview.Changes), "README a")
		_, err = os.Stat(s.root)
		equal(t, "the folder is still gone", os.IsNotExist(err), true)
	})
}

func TestForkNeverHasHalfOfATurn(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		forked := func(after *int) string {
			var names []string
			must(t, s.Fork(t.Context(), after, func(files sandbox.FS) {
				infos, err := files.ReadDir(t.Context(), ".")
				must(t, err)
				for _, info := range infos {
					names = append(names, info.Name)
				}
			}))
			return strings.Join(names, " ")
		}
		s.turn("ann", "a", "1")
		s.write("b", "1")
		equal(t, "between turns", forked(nil), "README a b")

		held := s.begin("ann")
		s.write("half", "1")
		equal(t, "during a turn", forked(nil), "README a b")
		pause(held)
		operator := s.begin(control.Operator)
		equal(t, "during a pause", forked(nil), "README a b")
		s.end(operator)
		s.end(held)
		equal(t, "after the turn", forked(nil), "README a b half")
		equal(t, "after turn 1", forked(new(1)), "README a")
		equal(t, "at the beginning", forked(new(0)), "README")
	})
}
