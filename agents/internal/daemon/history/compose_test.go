package history

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// patch returns a diff's notes and changed lines, with spaces between them.
func (s *shop) patch(asked wire.Diff) (string, error) {
	var out strings.Builder
	err := s.Diff(s.t.Context(), asked, &out)
	var kept []string
	for line := range strings.Lines(out.String()) {
		if strings.ContainsAny(line[:1], "+-#") && !strings.HasPrefix(line, "+++") && !strings.HasPrefix(line, "---") {
			kept = append(kept, strings.TrimSpace(line))
		}
	}
	return strings.Join(kept, " "), err
}

func (s *shop) expectPatch(asked wire.Diff, want string) {
	s.t.Helper()
	got, err := s.patch(asked)
	must(s.t, err)
	equal(s.t, "the patch", got, want)
}

// takeOver has ann write before and after a turn of the operator's.
func (s *shop) takeOver(name, first, operators, last string) {
	held := s.begin("ann")
	s.write(name, text(first))
	pause(held)
	s.turn(control.Operator, name, text(operators))
	resume(held)
	s.write(name, text(last))
	s.end(held)
}

func TestDiffOfARangeAndOfAnAgent(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.write("f", text("a b c d e"))
		s.turn("ann", "f", text("A b c d e"))
		s.turn("bob", "f", text("A b C d e"))
		s.turn("ann", "f", text("AA b C d E"))
		s.begin("ann")
		s.write("g", text("live"))
		s.expectPatch(wire.Diff{Turn: 2, Through: 3}, "-a +A -c +C")
		s.expectPatch(wire.Diff{Turn: 4, Through: 5}, "-A +AA -e +E +live")
		s.expectPatch(wire.Diff{Agent: "ann"}, "-a +AA -e +E +live")
		s.expectPatch(wire.Diff{Agent: "ann", Turn: 3, Through: 4}, "-A +AA -e +E")
		changes, err := s.Stat(t.Context(), wire.Diff{Agent: "ann", Paths: []string{"g"}})
		must(t, err)
		equal(t, "the files", pathsOf(changes), "g")

		_, err = s.patch(wire.Diff{Agent: "eve"})
		failsWith(t, err, `none of those turns is "eve"'s`)
		_, err = s.patch(wire.Diff{Turn: 2, Through: 6})
		failsWith(t, err, "has no turn 6")
	})
}

func TestDiffOfAnAgentSaysWhatItCannotSeparate(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "f", text("one"))
		s.turn("bob", "f", text("two"))
		s.turn("bob", "g", text("a b"))
		s.turn("ann", "g", text("a B"))
		s.turn("ann", "f", text("three"))
		_, err := s.patch(wire.Diff{Agent: "ann"})
		failsWith(t, err, "changes to f cannot be told from")
		const dependent = "# g: builds on changes by others, and applies only on top of those -b +B"
		s.expectPatch(wire.Diff{Agent: "ann", Except: []string{"f"}}, dependent)
		s.expectPatch(wire.Diff{Agent: "ann", Partial: true}, "# f: left out, since other turns changed the same lines in between "+dependent)
	})
}

func TestDiffOfARangeWithATakeover(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("bob", "f", text("a b c d e"))
		s.takeOver("f", "A b c d e", "A b C d e", "A b C d E")
		s.turn("bob", "g", text("later"))
		s.expectPatch(wire.Diff{Turn: 2, Through: 3}, "-a +A -c +C -e +E")
		s.expectPatch(wire.Diff{Turn: 3, Through: 4}, "-c +C +later")
		_, err := s.patch(wire.Diff{Turn: 1, Through: 2}) // Turn 3 is in the middle of turn 2, and changed a line of turn 1.
		failsWith(t, err, "changes to f cannot be told from")
	})
}

func TestDiffOfExpiredTurnsNamesTheRangeThatIsLeft(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "f", text("a"))
		must(t, s.opts.Ledger.ExpireTurns("shop", time.Now()))
		s.turn("ann", "f", text("b"))
		s.turn("bob", "g", text("c"))
		_, err := s.patch(wire.Diff{Agent: "ann"})
		failsWith(t, err, "the range 2..3 leaves it out")
	})
}
