package panel

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// turnReasons finds out why turns did not succeed, which their records do not say.
type turnReasons struct {
	feed   feed
	byTurn map[int]string
}

// follow looks up the reason of the turn under the cursor, if that needs one.
func (r *turnReasons) follow(s *Scene, t control.TurnRecord) tea.Cmd {
	wanted := t.Number > 0 && !t.Outside && t.Outcome != control.OutcomeOK && r.byTurn[t.Number] == ""
	return r.feed.follow(s, wanted, strconv.Itoa(t.Number), func(ctx context.Context, deliver func(Step)) {
		reason := fetchReason(ctx, s, t.Number)
		deliver(does(func() { r.set(t.Number, reason) }))
	})
}

func (r *turnReasons) set(turn int, reason string) {
	if r.byTurn == nil {
		r.byTurn = map[int]string{}
	}
	r.byTurn[turn] = reason
}

// fetchReason prefers the log to the turn's prompts, since a prompt whose check failed may have succeeded in a later turn. It returns ""
// if neither has a reason. Errors are left to the watch to report.
func fetchReason(ctx context.Context, s *Scene, turn int) string {
	for events := range s.Client.Events(ctx, s.Sandbox.Name, control.EventsOptions{Last: KeptEvents}) {
		if reason := loggedReason(events, turn); reason != "" {
			return reason
		}
	}
	prompts, _ := s.Client.Prompts.List(ctx, s.Sandbox.Name, control.PromptsOptions{Turn: turn})
	return find(prompts, func(p control.Prompt) bool { return p.Reason != "" }).Reason
}

// loggedReason returns the end of the event that says "ended turn 6 after 3s: its check exited 1", or "" if events lack it.
func loggedReason(events []control.Event, turn int) string {
	start := fmt.Sprintf("ended turn %d ", turn)
	ended := find(events, func(e control.Event) bool {
		return e.Kind == control.EventTurnEnded && strings.HasPrefix(e.Message, start)
	})
	_, reason, _ := strings.Cut(ended.Message, ": ")
	return reason
}
