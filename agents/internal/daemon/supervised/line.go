package supervised

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/workspace"
)

// maxWaiters stops a script that has run away, long before the machine would.
const maxWaiters = 500

// Turns is a sandbox's turns, from their joining the line to their end.
type Turns struct {
	s    *Sandbox
	open map[*workspace.Turn]*liveTurn
}

// A line is the workspace's lock at one moment.
type line struct {
	holder, paused *liveTurn
	queue          []*liveTurn
	// elsewhere is another program's turn on the folder, if the queue waits for that.
	elsewhere *control.Elsewhere
}

func (ts *Turns) line() line {
	if ts.s.live == nil {
		return line{}
	}
	return ts.lineAt(ts.s.live.workspace.State())
}

// lineOf returns the line in which an agent's work waits: its draft's, or else the workspace's.
func (ts *Turns) lineOf(agent string) line {
	if d := ts.s.Drafts.of(agent); d != nil {
		return d.line()
	}
	return ts.line()
}

// every returns the turns at the workspace's lock, and then those in drafts, each in their order of service.
func (ts *Turns) every() []*liveTurn {
	turns := ts.line().all()
	for _, d := range ts.s.Drafts.all() {
		turns = append(turns, d.line().all()...)
	}
	return turns
}

// around returns the turn within which the caller acts, or nil.
func (ts *Turns) around(caller Caller) *liveTurn {
	for _, holder := range []*liveTurn{ts.line().holder, ts.lineOf(caller.agent).holder} {
		if caller.inside(holder) {
			return holder
		}
	}
	return nil
}

func (ts *Turns) lineAt(lock workspace.State) (l line) {
	l.holder, l.paused = ts.open[lock.Holder], ts.open[lock.Suspended]
	l.elsewhere = phrase.Elsewhere(lock.Elsewhere)
	for _, waiting := range lock.Queue {
		l.queue = append(l.queue, ts.open[waiting])
	}
	return l
}

// all returns the turns in the order of service.
func (l line) all() []*liveTurn {
	return slices.DeleteFunc(append([]*liveTurn{l.holder, l.paused}, l.queue...), func(t *liveTurn) bool { return t == nil })
}

// find returns the first turn that matches and has not been told to end, or nil.
func (l line) find(match func(*liveTurn) bool) *liveTurn {
	for _, t := range l.all() {
		if !t.Ending() && match(t) {
			return t
		}
	}
	return nil
}

// place returns t's position, which is zero unless it waits, and who has the turn. While the turn
// passes on, the head of the line counts as the holder. t may be nil.
func (l line) place(t *liveTurn) control.Place {
	all := l.all()
	if len(all) == 0 {
		return control.Place{}
	}
	place := control.Place{Position: slices.Index(l.queue, t) + 1, Holder: all[0].agent}
	if l.elsewhere != nil {
		place.Holder = l.elsewhere.Holder
	} else if l.holder == nil && l.paused == nil && place.Position > 0 {
		place.Position--
	}
	return place
}

// ownedBy returns the turn that an agent holds or awaits as a whole, and not for one command. It may be nil.
func (ts *Turns) ownedBy(agent string) *liveTurn {
	return ts.lineOf(agent).find(func(t *liveTurn) bool { return t.agent == agent && t.kind.OpenEnded() })
}

// join puts a turn of an agent's in line.
func (ts *Turns) join(ctx context.Context, a *agent, asked request) (*liveTurn, error) {
	waiters := len(ts.open) - 1 // One of them has the turn.
	fix := "see what holds them up with `baton why " + ts.s.Name + "`"
	if err := phrase.CheckRoom(waiters, maxWaiters, "in line", fix); err != nil {
		return nil, err
	}
	asked.agent, asked.draft = a.Name, a.draft
	return ts.enqueue(asked, func() (*workspace.Turn, error) { return a.handle.Enqueue(ctx) })
}

// joinAsOperator puts a turn ahead of every agent's. No limit keeps the operator from stepping in.
func (ts *Turns) joinAsOperator(asked request, opts workspace.TakeOptions) (*liveTurn, error) {
	asked.agent = control.Operator
	return ts.enqueue(asked, func() (*workspace.Turn, error) { return ts.s.live.workspace.Take(forever, opts) })
}

// enqueue stores a turn and has it join the lock's line. The grant waits for the mutex, so the caller can finish its own part first.
func (ts *Turns) enqueue(asked request, join func() (*workspace.Turn, error)) (*liveTurn, error) {
	s := ts.s
	asked.queuedAt = time.Now()
	record, err := s.recorder.Queue(asked.row())
	if err != nil {
		return nil, err
	}
	ticket, err := join()
	if err != nil {
		record.Forget()
		return nil, err
	}
	t := &liveTurn{s: s, request: asked, State: turn.New(asked.kind), ticket: ticket, record: record}
	ts.open[ticket] = t
	if place := t.place(); place.Position > 0 {
		s.journal.Logf(control.EventTurnQueued, t.agent, "waits for %s, number %d in line", place.Holder, place.Position)
	}
	s.gates.tendStuck()
	return t, nil
}

// revoke ends the turns that match, and returns a channel for each that is closed when it is over.
// The holder goes last, or the turn could pass to one that is about to end.
func (ts *Turns) revoke(reason string, match func(*liveTurn) bool) (endings []<-chan struct{}) {
	for _, t := range slices.Backward(ts.every()) {
		if match(t) {
			t.end(control.OutcomeRevoked, reason)
			endings = append(endings, t.ticket.Done())
		}
	}
	return endings
}

// follow sends t's place at once and whenever it changes, until done holds. t may be nil.
func (ts *Turns) follow(ctx context.Context, t *liveTurn, send func(control.Place) error, done func() bool) error {
	current := func() control.Place {
		if place := t.place(); place.Position > 0 {
			return place
		}
		return control.Place{}
	}
	for {
		place := current()
		if err := ts.s.unlocked(func() error { return send(place) }); err != nil {
			return err
		}
		if !ts.s.await(ctx, func() bool { return done() || current() != place }) {
			return context.Cause(ctx)
		}
		if done() {
			return nil
		}
	}
}

// lockHooks tells each turn what the workspace's lock does with it. The lock waits until that turn has come to rest.
func (ts *Turns) lockHooks() workspace.Hooks {
	s := ts.s
	tell := func(notice turn.Notice) func(*workspace.Turn) {
		return func(ticket *workspace.Turn) {
			defer s.lock()()
			t := ts.open[ticket]
			if notice == turn.Released && !t.Ending() { // The lock itself has ended it, because its grant failed.
				t.end(control.OutcomeFailed, s.explain(ticket.Err()).Error())
			}
			s.journal.Report(t.tell(forever, notice))
		}
	}
	return workspace.Hooks{
		Grant: func(ctx context.Context, ticket *workspace.Turn) error {
			defer s.lock()()
			return ts.open[ticket].tell(ctx, turn.Granted)
		},
		Release: tell(turn.Released), Suspend: tell(turn.Suspended), Resume: tell(turn.Resumed),
	}
}
