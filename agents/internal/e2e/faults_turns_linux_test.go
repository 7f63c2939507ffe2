package e2e

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
)

// turnScript fails to get the lock if another turn's script is alive. $1 names the
// turn, and the last word of its file says that it ran to its end. It lingers for as long as a file beside the lock has that name.
// Its sleep starts before the lock is opened: a killed holder's child rightly lives on, and must not have it.
const turnScript = `{ while [ -e "$LOCK.$1" ]; do sleep 0.02; done; exec sleep 0.015; } &
exec 9>>"$LOCK"; flock -n 9 || [ $? != 1 ] || echo "$1" >>"$LOCK.overlaps"
echo $$ >"$LOCK.holder"; echo begun >"$1"; wait; echo whole >"$1"`

var turnTakers = []string{"a0", "a1", "a2"}

// askInPlace starts what works on the checkout itself: an undo, a flush, three turns and perhaps a commit.
func (o *ordeal) askInPlace(commits bool) (errands []errand) {
	flushed := fmt.Sprint("flushed-", o.round.number)
	o.start("whole\n", "file", "put", "spike", flushed).exits(0)
	undone, turns := o.spend(1)
	if commits && len(o.unspent) > 0 {
		errands = append(errands, o.askCommit())
	}
	for i, file := range undone {
		delete(o.files, file) // Until the undo is acknowledged, either is right.
		errands = append(errands, errand{o.start("", "undo", "api", turns[i], "--force"), func() {
			o.files[file] = false
			o.totals["acknowledged undos"]++
		}})
	}
	errands = append(errands, errand{o.start("", "flush", "spike"), func() {
		o.files[flushed] = true
		o.totals["acknowledged flushes"]++
	}})
	for _, agent := range turnTakers {
		errands = append(errands, o.askTurn(agent))
	}
	return errands
}

func (o *ordeal) fileOf(agent string) string { return fmt.Sprintf("turn-%d-%s", o.round.number, agent) }

// prolong has an agent's turn last until release is called. Any other is over before a new supervisor is up.
func (o *ordeal) prolong(agent string) (release func()) {
	mark := o.lock + "." + o.fileOf(agent)
	o.must(os.WriteFile(mark, nil, 0o644))
	return func() {
		if !o.round.hard {
			_ = o.command("ls").Run() // It starts a supervisor if need be, unless the killed one still listens.
		}
		o.must(os.Remove(mark))
	}
}

func (o *ordeal) askTurn(agent string) errand {
	file := o.fileOf(agent)
	return errand{o.start("", "turn", "api", agent, "--", "sh", "-c", turnScript, "sh", file), func() { o.turnMade(file) }}
}

func (o *ordeal) turnMade(file string) {
	o.files[file], o.turns, o.unspent = true, append(o.turns, file), append(o.unspent, file)
	o.totals["acknowledged turns"]++
}

// spend draws up to so many acknowledged turns to undo or commit, and returns their files and their numbers.
func (o *ordeal) spend(most int) (files, numbers []string) {
	for len(files) < most && len(o.unspent) > 0 {
		i := o.random.IntN(len(o.unspent))
		file := o.unspent[i]
		o.unspent = slices.Delete(o.unspent, i, i+1)
		turns, err := o.observer.Turns(o.Context(), "api", control.TurnsOptions{Path: file})
		if err != nil || len(turns) == 0 {
			o.Fatalf("no turn made %s: %v", file, err)
		}
		files, numbers = append(files, file), append(numbers, fmt.Sprint(turns[0].Number))
	}
	return files, numbers
}

func (o *ordeal) checkFiles() {
	if overlaps, _ := os.ReadFile(o.lock + ".overlaps"); len(overlaps) > 0 {
		o.Errorf("%s began while another turn's process lived", overlaps)
	}
	entries, err := os.ReadDir(o.project)
	o.must(err)
	for _, entry := range entries {
		name := entry.Name()
		// A flush and an undo are atomic for each file, and nobody else may write.
		exempt := strings.HasPrefix(name, "turn-") || slices.Contains([]string{".env", ".git", ".gitignore", "a", "b", "poem"}, name)
		if !exempt && o.read(name) != "whole\n" {
			o.Errorf("%s holds %q", name, o.read(name))
		}
	}
	for file, there := range o.files {
		if got := o.read(file); (got == "whole\n") != there {
			o.Errorf("%s holds %q, although it was acknowledged to be there: %v", file, got, there)
		}
	}
	o.checkNoTurnWasCutShort()
}

// checkNoTurnWasCutShort wants each command that has begun to have run to its end, unless a blow may have been at it.
func (o *ordeal) checkNoTurnWasCutShort() {
	ends := func(fault string) bool { return fault == "keeper" || fault == "holder" || fault == "client" }
	if slices.ContainsFunc(o.round.faults, ends) || o.round.forgotten { // With no ledger, every gate is closed.
		return
	}
	for _, agent := range turnTakers {
		if file := o.fileOf(agent); o.read(file) == "begun\n" {
			o.Errorf("the command that wrote %s was ended, although nobody struck it", file)
		}
	}
}

// makerOf returns whose change one is. Each file's name ends with that.
func makerOf(change string, deleted bool) string {
	name := path.Base(change)
	switch maker := name[strings.LastIndex(name, "-")+1:]; {
	case deleted, strings.HasPrefix(name, "flushed-"), strings.HasPrefix(name, ".baton-"):
		return control.Operator
	case maker == "user":
		return ""
	default:
		return maker
	}
}

// checkHistory wants every acknowledged turn on record, and every change counted as its maker's.
func (o *ordeal) checkHistory() {
	var last control.TurnRecord
	made := map[string]control.TurnRecord{}
	for _, turn := range o.user.turns() {
		if turn.Number <= last.Number || (!turn.Outside && turn.StartedAt.Before(last.EndedAt)) {
			o.Errorf("turn %d overlaps turn %d", turn.Number, last.Number)
		}
		if last.Number = turn.Number; !turn.Outside { // The user saves at any time.
			last = turn
		}
		for _, change := range turn.Changes {
			maker := makerOf(change.Path, change.Kind == "deleted")
			if change.Path == "poem" && !turn.DraftedAt.IsZero() {
				maker = turn.Agent // Every landing changes it.
			}
			if turn.Agent != maker {
				o.Errorf("%s %s is %q's change, and is on record in %+v", change.Kind, change.Path, maker, turn)
			}
			if change.Kind == "added" {
				made[change.Path] = turn
			}
		}
	}
	for _, file := range o.turns {
		if turn := made[file]; turn.Agent != makerOf(file, false) || len(turn.Changes) != 1 {
			o.Errorf("%s is on record as %+v", file, turn)
		}
	}
}
