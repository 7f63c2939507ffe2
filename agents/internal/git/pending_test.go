package git

import (
	"fmt"
	"testing"
)

func TestTurnsThatWereTakenBackAreNotPending(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		after         func(d *desk)
		pending, want string
	}{
		"an undo":                 {func(d *desk) { d.undo(2, "edit poem nine 9") }, "[1]", "-1|+one"},
		"an undo of an older one": {func(d *desk) { d.undo(1, "edit poem one 1") }, "[2]", "-9|+nine"},
		"a restore":               {func(d *desk) { d.restore(1, "edit poem nine 9") }, "[1]", "-1|+one"},
		"a staged turn":           {func(d *desk) { d.sh("git add poem"); d.undo(2, "edit poem nine 9") }, "[1]", "-1|+one"},
		"an undo that was undone": {func(d *desk) {
			d.undo(1, "edit poem one 1")
			d.undo(3, "edit poem 1 one")
		}, "[1 2]", "-1|+one|-9|+nine"},
		"a stash that was popped": {func(d *desk) {
			d.turn("git stash").ByUser = true
			d.turn("git stash pop").ByUser = true
		}, "[1 2]", "-1|+one|-9|+nine"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, poem)
			d.turn("edit poem 1 one", "edit poem 9 nine")
			c.after(d)
			d.is("pending", d.pending(), c.pending)
			d.commit(1, 2)
			d.prints(shown+"; git diff HEAD", c.want)
			d.is("pending afterwards", d.pending(), "[]")
		})
	}
}

func TestTakingBackWhatIsCommittedIsAChange(t *testing.T) {
	t.Parallel()
	for _, commit := range []func(*desk){func(d *desk) { d.commit(1) }, func(d *desk) { d.sh("save") }} {
		d := newDesk(t, poem)
		d.turn("edit poem 1 one")
		commit(d)
		d.turn("edit poem 9 nine")
		d.restore(0, "seq 9 >poem")
		d.is("needs", d.plan([]int{2}).Needs, "[3]")
		d.commit(2, 3)
		d.prints(shown+"; "+status, "-one|+1")
	}
}

func TestAnAmendedCommitStillHasTurnsThatBuildOnEachOther(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem)
	d.turn("edit poem 1 one", "edit poem 5 five", "edit poem one I")
	d.commit(1, 3)
	d.sh("git commit -q --amend -m reworded")
	d.is("pending", d.pending(), "[2]")
}

func TestGitCommitsInTheMiddleOfATurn(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem)
	d.turn("edit poem 9 nine", "edit poem 1 one; save; edit poem one I")
	d.is("pending", d.pending(), "[2]")
	d.commit(2)
	d.prints(shown+"; "+status, "-one|+I")

	for name, turns := range map[string][]string{
		"an earlier turn is left": {"edit poem 9 nine", "edit poem 1 one; edit poem nine 9; save; edit poem 9 nine; edit poem one I"},
		"a reset":                 {"git reset -q HEAD~; edit poem five V"},
	} {
		d := newDesk(t, poem+"edit poem 5 five; save")
		p := d.plan([]int{d.turn(turns...).Number})
		d.is(name, fmt.Sprint(p.Conflicts), "[poem]")
	}
}
