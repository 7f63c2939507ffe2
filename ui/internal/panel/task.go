package panel

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// taskFeed follows the selected sandbox's slow work, whoever has asked for that.
type taskFeed struct {
	control.Task
	feed feed
}

func (t *taskFeed) follow(s *Scene) tea.Cmd {
	begin := t.feed.follow(s, s.Sandbox.Name != "", fmt.Sprint(identify(s.Sandbox)), func(ctx context.Context, deliver func(Step)) {
		for task := range s.Client.Tasks.Watch(ctx, s.Sandbox.Name) { // A failure comes with no task, and the watch reports it.
			deliver(does(func() { t.Task = task }))
		}
	})
	if begin != nil || !t.feed.running() {
		t.Task = control.Task{}
	}
	return begin
}
