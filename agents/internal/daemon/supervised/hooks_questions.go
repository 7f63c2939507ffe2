package supervised

import (
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
)

// A turn can end before its agent is done. Then the agent must not be left with a question for
// permission: no CLI runs a hook between the answer and the command, so that would run with no turn.
const (
	// A CLI can drop a key that comes while it redraws, so Esc is repeated while the question shows.
	cancelTries    = 5
	cancelInterval = time.Second
)

// cutOffFrom cancels a question that was asked in a turn which has been told to end.
func (h *hooks) cutOffFrom(t *liveTurn) {
	p := h.p
	if !p.shown() || p.runsTask() {
		return
	}
	base := p.pane.stored.Base
	// Its prompt began under an earlier supervisor, and nothing has told of an end since.
	inheritedPrompt := p.adopted && !h.heard && !p.status.Yielded && t.keeper == p.Keeper
	switch {
	case base.StopsWithTurn() && (h.atWork() || inheritedPrompt):
		h.setNotice("its turn was ended, so its prompt was cancelled: prompt it again")
		p.s.journal.Logf(control.EventFix, p.Agent, "had its prompt cancelled, since its turn was ended")
		h.pressEscape(1)
	case !base.IsCLI():
	case h.atWork():
		h.cutOff = true
		h.cancelQuestion()
	case inheritedPrompt && !profile.Observable(base):
		// Only the last supervisor knew whether it asks. If it does not, one Esc does nothing.
		h.pressEscape(1)
	}
}

// cancelQuestion presses Esc in a CLI that was cut off from its turn, if it asks for permission.
func (h *hooks) cancelQuestion() {
	// The hook comes a moment before the question shows, and is all that tells for some CLIs.
	asks := h.last.Kind == control.SignalPermission || h.activity() == profile.Asking
	if !h.cutOff || !asks {
		return
	}
	h.assumeEnd()
	// Its screen and its hook may both tell of one question, and two Esc at once read as another key.
	if time.Since(h.escapedAt) < cancelInterval && h.activity() == profile.Asking {
		return
	}
	h.setNotice("its turn was ended, so its question was cancelled: prompt it again")
	h.p.s.journal.Logf(control.EventFix, h.p.Agent, "had its question for permission cancelled, since its turn was ended")
	h.pressEscape(cancelTries)
}

func (h *hooks) pressEscape(tries int) {
	p := h.p
	h.escapedAt = time.Now()
	// It fails only for a program that has ended, or reads no answer either.
	go func() { _ = p.pane.screen.Send(forever, control.SendOptions{Text: []byte("\x1b"), Force: true}) }()
	p.s.after(cancelInterval, func() {
		if tries > 1 && h.cutOff && !p.Over && !p.status.Paused && h.activity() == profile.Asking {
			h.pressEscape(tries - 1)
		}
	})
}
