package supervised

import (
	"context"
	"slices"

	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
)

// Shutdown ends every pane and command, once [Shared.Closing] is set. The sandbox stays running, and turns
// that were given or taken stay held.
func (s *Sandbox) Shutdown(ctx context.Context) error {
	defer s.lock()()
	return s.awaitEnded(ctx, s.Programs.endAll(wire.ErrClosing.Error()))
}

// Close releases what is left of the live state.
func (s *Sandbox) Close() {
	defer s.lock()()
	if s.live != nil {
		s.live.end()
	}
	s.launcher.CloseSockets()
	s.journal.Report(s.unlocked(s.recorder.Close))
	s.Panes.closeScreens()
}

// Freeze keeps the sandbox from changing until thaw is called. If it is busy with something that no
// keeper would carry on after a restart, Freeze only says what that is.
func (s *Sandbox) Freeze() (busy string, thaw func()) {
	if !s.changing.TryLock() {
		return s.Name, nil
	}
	defer s.changing.Unlock()
	unlock := s.lock()
	if t := s.Turns.line().holder; t != nil && t.kind == turn.Errand {
		busy = t.command
	} else if t != nil && t.kind == turn.Landing {
		busy = "landing the draft of " + t.agent
	} else if s.Prompts.typing() || slices.ContainsFunc(s.Panes.all, func(pn *Pane) bool { return pn.screen.Typing() }) {
		busy = "typing into a pane of " + s.Name
	}
	if busy != "" {
		unlock()
		return busy, nil
	}
	thawRecorder := s.recorder.Freeze()
	return "", func() {
		thawRecorder()
		unlock()
	}
}
