package prompt

import (
	"fmt"
	"time"

	"github.com/baton/baton/agents/internal/adapter/profile"
)

const (
	// Settle is how long an agent must look ready. One that starts shows its input box between other things.
	Settle = 250 * time.Millisecond
	// ConfirmPatience is how long an agent that is not at work gets to confirm a prompt.
	ConfirmPatience = 20 * time.Second
	// StrandedPatience is enough for a prompt whose Enter may have died with the last supervisor, while its text still shows.
	StrandedPatience = 3 * time.Second
	// IdleProof is how long an agent must look idle, with no signal, for its prompt to count as interrupted.
	IdleProof = 1500 * time.Millisecond

	// ObstaclePatience is how long a lasting obstacle stands before the operator is alerted.
	ObstaclePatience = 5 * time.Second
	// StartPatience is the same for an agent that has not finished starting, which looks like one that asks for a login.
	StartPatience = 30 * time.Second
	// TypistPatience is how long after a key in the pane somebody counts as being there, and so needs no alert.
	TypistPatience = 20 * time.Second
)

// Facts is what is known of one agent at one moment.
type Facts struct {
	Sandbox, Agent string

	// Sent means that a prompt has been typed and is not confirmed, and Inherited that an earlier supervisor typed it.
	Sent, Inherited bool
	// Running is the id of a prompt that it works on, and Unconfirmed that of one which nobody has looked into. Either may be zero.
	Running, Unconfirmed int
	// Turnless means that no turn's end will end the running prompt.
	Turnless bool

	// Gone means that it has no program that takes prompts, and NoPane that it has none to restart either.
	Gone, NoPane bool
	// Paused means that the operator has taken its turn over.
	Paused bool
	// Greeted means that it has finished starting.
	Greeted bool
	// Shown is what its title or status file says, and Signalled what its hooks said last, at SignalledAt.
	Shown, Signalled profile.Activity
	SignalledAt      time.Time
	Input            profile.Input
	// Typing means that input is on its way to it, and KeyedAt is when somebody last typed there.
	Typing  bool
	KeyedAt time.Time
}

// activity trusts what a CLI shows over its hooks, which may send no end.
func (f Facts) activity() profile.Activity {
	if f.Shown != profile.Unknown {
		return f.Shown
	}
	return f.Signalled
}

// An Obstacle is what keeps a queued prompt from its agent.
type Obstacle struct {
	Reason string
	// Lasting means that it will not pass until the operator does something.
	Lasting bool
	// Patience is how long it may stand before the operator is alerted. It is zero for one that is sure to pass.
	Patience time.Duration
}

// Lasting returns an obstacle that only the operator can remove.
func Lasting(reason string) Obstacle {
	return Obstacle{Reason: reason, Lasting: true, Patience: ObstaclePatience}
}

// Obstacle returns the zero value if a prompt could be typed now.
func (f Facts) Obstacle() Obstacle {
	passing := func(format string, args ...any) Obstacle { return Obstacle{Reason: fmt.Sprintf(format, args...)} }
	lasting := func(format string, args ...any) Obstacle { return Lasting(fmt.Sprintf(format, args...)) }
	switch {
	case f.NoPane:
		return lasting("%s has no pane that takes prompts: start one with `baton attach %s %[1]s --profile PROFILE`", f.Agent, f.Sandbox)
	case f.Gone:
		return lasting("the program of %s has ended: run it again with `baton pane restart %s %[1]s`", f.Agent, f.Sandbox)
	case f.Paused:
		return passing("%s is paused until you release the turn", f.Agent)
	case f.Unconfirmed != 0:
		return lasting("%s did not confirm prompt %d: look at its pane and press a key there, or run `baton prompts %s --cancel %[2]d`",
			f.Agent, f.Unconfirmed, f.Sandbox)
	case f.Sent:
		return passing("%s has yet to confirm the prompt before", f.Agent)
	case f.activity() == profile.Asking:
		return lasting("%s waits for your answer in its pane", f.Agent)
	case f.Running != 0:
		return passing("%s is still on prompt %d", f.Agent, f.Running)
	case !f.Greeted && f.Input != profile.Draft:
		reason := f.Agent + " is still starting, or asks something in its pane, such as a login or your trust"
		return Obstacle{Reason: reason, Patience: StartPatience}
	case f.activity() == profile.Busy:
		return passing("%s is at work", f.Agent)
	case f.Input == profile.Draft:
		return lasting("there is text in the input of %s: send it or clear it", f.Agent)
	case f.Typing:
		return passing("somebody is typing in the pane of %s", f.Agent)
	case f.Input == profile.NoInput:
		return lasting("%s shows a dialog, a menu or a shell in place of its input: close that", f.Agent)
	}
	return Obstacle{}
}

// A Step is what to do about an agent's prompts.
type Step int

// The steps.
const (
	Wait Step = iota
	// Type is for the first queued prompt, if there is one.
	Type
	// GiveUp fails the prompt that was sent. It is never typed again, since the agent may have it after all.
	GiveUp
	// Interrupt ends the running prompt of an agent that has gone idle and signalled no end.
	Interrupt
)

// A Courier times one agent's deliveries. The zero value is ready for use.
type Courier struct {
	// due has been the step to take ever since then.
	due   Step
	since time.Time
}

// Next returns the step to take now. A step is taken only once the facts have called for it for a while, so ask again soon.
func (c *Courier) Next(f Facts, now time.Time) Step {
	step, patience := f.calledFor()
	if step != c.due || (step == Interrupt && f.SignalledAt.After(c.since)) {
		c.due, c.since = step, now
	}
	if now.Sub(c.since) < patience {
		return Wait
	}
	c.due = Wait
	return step
}

// SeesIdle reports whether the agent looked idle in the middle of a prompt, as of the last facts.
func (c *Courier) SeesIdle() bool { return c.due == Interrupt }

func (f Facts) calledFor() (_ Step, patience time.Duration) {
	switch {
	case f.Gone || f.Paused:
		return Wait, 0
	case f.Running != 0 && f.Turnless && f.Shown == profile.Idle:
		return Interrupt, IdleProof
	case f.Sent && f.activity().Working(): // It may have begun something by itself, and take the prompt next.
		return Wait, 0
	case f.Sent && f.Inherited && f.Input == profile.Draft:
		return GiveUp, StrandedPatience
	case f.Sent:
		return GiveUp, ConfirmPatience
	case f.Obstacle() == Obstacle{}:
		return Type, Settle
	}
	return Wait, 0
}
