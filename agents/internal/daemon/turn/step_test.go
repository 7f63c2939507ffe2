package turn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

// A player is one turn in a world, with what its orders have done so far.
type player struct {
	name     string
	state    State
	operator bool
	// work is in hand, and revoked means that the lock has been asked to end the turn.
	work    Work
	revoked bool
	// gateOpen is as of the last work on its gates, and stopped says whether its programs are.
	gateOpen, stopped, stored, recorded bool
}

// A world plays the workspace's lock, which tells one turn at a time, and waits until that has come to rest.
type world struct {
	t              *testing.T
	random         *rand.Rand
	all, queue     []*player
	holder, paused *player
	// told is the turn that the lock waits for, and notice what it said.
	told   *player
	notice Notice
	story  []string
	seen   map[string]bool
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(w.story, "\n"))
}

func (w *world) tell(p *player, event Event) {
	w.story = append(w.story, fmt.Sprint(p.name, ": ", event))
	was := p.state
	next, orders, err := Step(was, event)
	if err != nil {
		w.failf("%v", err)
	}
	if notice, is := event.(Notice); is {
		_, special := endingMoves[was.stage][notice]
		w.seen[fmt.Sprint(was.stage, notice, special && was.Ending())] = true
	}
	if was.Ending() && (next.Outcome() != was.Outcome() || (next.MayWrite() && !was.MayWrite())) {
		w.failf("%s was ending, and got a new outcome or the right to write", p.name)
	}
	if orders.Then != "" && p.work != "" {
		w.failf("%s is to %s while it has %s in hand", p.name, orders.Then, p.work)
	}
	p.state = next
	if orders.Then != "" {
		p.work = orders.Then
	}
	for _, effect := range orders.Now {
		w.apply(p, effect)
	}
}

func (w *world) apply(p *player, effect Effect) {
	switch effect {
	case StartCommands:
		if p.state.Ending() || !p.gateOpen || !p.stored {
			w.failf("%s starts a command while it is ending, shut or not stored", p.name)
		}
	case ContinuePrograms:
		if p.state.Ending() == p.gateOpen {
			w.failf("%s goes on with ending = %v and an open gate = %v", p.name, p.state.Ending(), p.gateOpen)
		}
		p.stopped = false
	case LeavePaused:
		p.stopped = false
	case Revoke:
		p.revoked = true
		if i := slices.Index(w.queue, p); i >= 0 {
			w.queue = slices.Delete(w.queue, i, i+1)
			w.tell(p, Left)
		}
	case Finish:
		if p.gateOpen || p.stopped || !p.recorded {
			w.failf("%s is over, and open, stopped or unrecorded: %+v", p.name, *p)
		}
	}
}

func (w *world) finishWork(p *player) {
	answer, work := Done, p.work
	p.work = ""
	switch work {
	case Prepare, Begin:
		if w.random.IntN(6) == 0 {
			answer = Failed
		}
		p.stored = work == Begin && answer == Done
	case OpenGates:
		p.gateOpen = true // The order may have gone out before the turn was told to end.
	case CloseGates, ShutPaused:
		p.gateOpen = p.state.MayWrite()
	case StopPrograms:
		p.stopped = true
	case RecordEnd:
		p.recorded = true
	}
	w.tell(p, answer)
	p.revoked = p.revoked || answer == Failed
}

// moveLock reports whether there was a move to make.
func (w *world) moveLock() bool {
	if p := w.told; p != nil {
		switch {
		case p.work != "":
			w.finishWork(p)
			return true
		case w.notice == Suspended:
			w.holder, w.paused = nil, p
		case w.notice == Released && p == w.holder:
			w.holder = nil
		case w.notice == Released:
			w.paused = nil
		}
		w.told = nil
		return true
	}
	takeover := len(w.queue) > 0 && w.queue[0].operator
	switch {
	case w.paused != nil && w.paused.revoked:
		w.told, w.notice = w.paused, Released
	case w.holder != nil && w.holder.revoked:
		w.told, w.notice = w.holder, Released
	case w.holder != nil && !w.holder.operator && takeover:
		w.told, w.notice = w.holder, Suspended
	case w.holder != nil:
		return false
	case w.paused != nil && !takeover:
		w.holder, w.paused = w.paused, nil
		w.told, w.notice = w.holder, Resumed
	case len(w.queue) > 0:
		w.holder, w.queue = w.queue[0], w.queue[1:]
		w.told, w.notice = w.holder, Granted
	default:
		return false
	}
	// The lock has chosen, and the turn may be told to end before it hears of that.
	if w.random.IntN(5) == 0 {
		w.end(w.told)
	}
	if w.notice == Granted && w.told.revoked && w.random.IntN(2) == 0 {
		w.told = nil // The lock has noticed, and grants nothing.
		return true
	}
	if w.notice == Released {
		w.end(w.told)
	}
	w.tell(w.told, w.notice)
	return true
}

func (w *world) end(p *player) {
	outcomes := []control.Outcome{control.OutcomeOK, control.OutcomeRevoked, control.OutcomeFailed}
	w.tell(p, End{Outcome: outcomes[w.random.IntN(len(outcomes))]})
}

func (w *world) join() {
	kinds := []Kind{Command, Held, Prompt, Tools}
	p := &player{name: fmt.Sprint("turn ", len(w.all)), state: New(kinds[w.random.IntN(len(kinds))]), operator: w.random.IntN(3) == 0}
	w.all = append(w.all, p)
	if p.operator {
		w.queue = slices.Insert(w.queue, 0, p)
	} else {
		w.queue = append(w.queue, p)
	}
}

// checkOneWriter allows only the holder to write, and only once it is stored.
func (w *world) checkOneWriter() {
	for _, p := range w.all {
		if (p.state.MayWrite() || p.gateOpen) && (p != w.holder || !p.stored) {
			w.failf("%s can write, and does not hold the lock or is not stored", p.name)
		}
	}
}

func TestRandomEventsLeaveOneWriterAndEveryTurnEnds(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(2000) {
		w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), seen: seen, story: []string{fmt.Sprint("seed ", seed)}}
		for range 100 {
			switch roll := w.random.IntN(12); {
			case roll == 0 || len(w.all) == 0:
				w.join()
			case roll == 1:
				w.end(w.all[w.random.IntN(len(w.all))])
			case roll == 2 && w.holder != nil:
				w.end(w.holder)
			default:
				w.moveLock()
			}
			w.checkOneWriter()
		}
		for _, p := range w.all {
			w.end(p)
		}
		for w.moveLock() {
			w.checkOneWriter()
		}
		for _, p := range w.all {
			if p.state.stage != over {
				w.failf("%s cannot end: %+v", p.name, *p)
			}
		}
	}
	for ending, table := range map[bool]map[stage]map[Notice]move{false: moves, true: endingMoves} {
		for from, notices := range table {
			for notice := range notices {
				if !seen[fmt.Sprint(from, notice, ending)] {
					t.Errorf("no sequence was %s at stage %d, with ending = %v", notice, from, ending)
				}
			}
		}
	}
}

func after(t *testing.T, s State, events ...Event) (_ State, last Orders) {
	t.Helper()
	for _, event := range events {
		var err error
		if s, last, err = Step(s, event); err != nil {
			t.Fatal(err)
		}
	}
	return s, last
}

func TestATurnThatEndsWhileItResumesStaysShut(t *testing.T) {
	s, orders := after(t, Restore(Prompt, Stored{Begun: true, Paused: true}), Resumed, End{Outcome: control.OutcomeRevoked}, Done)
	if s.MayWrite() || orders.Then == OpenGates || slices.Contains(orders.Now, ContinuePrograms) {
		t.Errorf("may write = %v, with the orders %v", s.MayWrite(), orders)
	}
}

func TestAnIllegalEventChangesNothing(t *testing.T) {
	running := Restore(Held, Stored{Begun: true})
	for _, event := range []Event{Granted, Left, Resumed, Released, Done, Failed, End{}} {
		if next, _, err := Step(running, event); err == nil || next != running {
			t.Errorf("%v led to %+v, %v", event, next, err)
		}
	}
}

func TestForceOverrulesOnlyAnOutcomeOfOK(t *testing.T) {
	force := Overrule{Outcome: control.OutcomeRevoked, Reason: "force"}
	for first, want := range map[control.Outcome]control.Outcome{
		control.OutcomeOK: control.OutcomeRevoked, control.OutcomeFailed: control.OutcomeFailed,
	} {
		if s, _ := after(t, Restore(Held, Stored{Begun: true}), End{Outcome: first}, force); s.Outcome() != want {
			t.Errorf("after %s and force the outcome is %s", first, s.Outcome())
		}
	}
}

func TestATurnThatWasEndingBeforeARestartMayNotWrite(t *testing.T) {
	s := Restore(Command, Stored{Begun: true, Ending: true})
	if ended, _ := after(t, s, End{Outcome: control.OutcomeOK}, Released); s.MayWrite() || ended.MayWrite() {
		t.Error("it may write")
	}
}
