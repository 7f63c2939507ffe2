package supervised

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/sandbox/workspace"
)

// The kernel tells nobody when a gate refuses a write, and no CLI runs a hook for the user's own
// `!command`. So after an Enter behind a closed gate, the screen is watched for the error.
// The same watch finds the dialog of a CLI's own undo.
const (
	refusalPoll  = 200 * time.Millisecond
	refusalWatch = time.Minute
)

// onEnter returns what to call when Enter is typed at a pane's program, or nil.
func (h *hooks) onEnter() func() {
	p := h.p
	if p.Agent == "" || p.pane.stored.Task != "" {
		return nil
	}
	expectsHooks := p.pane.stored.Base != ""
	return p.s.locked(func() {
		if expectsHooks {
			expectsHooks = false
			p.s.after(hookPatience, func() {
				// That Enter may have been for a dialog, in which case the next one starts the wait again.
				expectsHooks = profile.MayBeUnprompted(p.pane.stored.Base, h.activity())
				if !expectsHooks {
					h.warnIfSilent()
				}
			})
		}
		if h.undoShown && !p.barredFromWriting() && !p.writesInDraft() { // It has been given a turn, in which its undo works.
			h.undoShown = false
			h.setNotice("")
		}
		if h.refusalWatch != nil {
			h.refusalWatch.Stop()
		}
		h.watchScreen(0, time.Now().Add(refusalWatch)) // At once, since the Enter may close a dialog.
	})
}

// watchScreen looks for a refused write or an undo dialog after wait, and then every refusalPoll up to until.
func (h *hooks) watchScreen(wait time.Duration, until time.Time) {
	s, p := h.p.s, h.p
	mayUndo := p.writesInDraft() && profile.HasUndo(p.pane.stored.Base) && s.Turns.ownedBy(p.Agent) == nil
	if (!p.barredFromWriting() && !mayUndo) || time.Now().After(until) {
		return
	}
	var timer *time.Timer
	timer = s.after(wait, func() {
		var refused, undoes bool
		base := p.pane.stored.Base
		s.aside(func() {
			screen := p.pane.screen.Text(control.ReadPaneOptions{Unwrap: true})
			refused, undoes = showsRefusal(screen), profile.OffersUndo(base, screen)
		})
		if h.refusalWatch != timer || s.shared.Closing.Load() {
			return
		}
		if undoes {
			h.explainUndo()
		} else {
			h.explainRefusal(refused && p.barredFromWriting())
		}
		h.watchScreen(refusalPoll, until)
	})
	h.refusalWatch = timer
}

// barredFromWriting reports whether a pane's program is running, and cannot write just now.
func (p *program) barredFromWriting() bool {
	return p.shown() && !p.Over && (p.ReadOnly || (p.Gated && !p.gate.wantOpen))
}

// showsRefusal reports whether a screen has the error "Read-only file system". It compares letters only,
// since a CLI wraps that anywhere, inside borders of its own.
func showsRefusal(screen string) bool {
	letters := strings.FieldsFunc(strings.ToLower(screen), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.Contains(strings.Join(letters, ""), "readonlyfilesystem")
}

// explainRefusal shows or removes the notice that says why a write failed.
func (h *hooks) explainRefusal(refused bool) {
	s, a := h.p.s, h.agent()
	switch {
	case !refused && h.refusalShown:
		h.setNotice("")
	case !refused || a.Detached:
	case s.Turns.ownedBy(a.Name) != nil: // Its turn is on the way, and a waiting hook has its own notice.
	case a.Mode == workspace.ReadOnly:
		h.setNotice(fmt.Sprintf("%s is read-only: `baton attach %s %[1]s --mode read_write` lets it take turns", a.Name, s.Name))
		h.refusalShown = true
	default:
		h.setNotice(fmt.Sprintf("%s can write only in its turn: `baton give %s %[1]s` gives it one", a.Name, s.Name))
		h.refusalShown = true
	}
}
