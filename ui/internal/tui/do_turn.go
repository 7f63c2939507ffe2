package tui

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

func (m *model) runTurn() tea.Cmd {
	agent := m.agent().Name
	command := &panel.Field{Label: "Command", Example: "such as: make test", Help: "A shell line. It waits for the turn, runs in a pane, and releases the turn when it exits."}
	form := panel.NewForm("Run a command as "+agent+"'s turn", "queue it", "", command)
	return m.ask(form, func() tea.Cmd {
		if command.Value() == "" {
			form.Problem = "type a command to run"
			return nil
		}
		opts := control.OpenPaneOptions{Agent: agent, Launch: m.launch(command.Value())}
		return m.withConsent(func() tea.Cmd { return m.open(m.freePane(agent, agent), opts, m.panes.Select) })
	})
}

func (m *model) give() tea.Cmd {
	agent, success := m.agent().Name, " has the turn until you press "+m.key("release")
	if m.sandbox().Turn != nil {
		success = " is in line for the turn"
	}
	return m.request(agent+success, func(ctx context.Context, sandbox string) error {
		_, err := m.client.Give(ctx, sandbox, agent)
		return err
	})
}

func (m *model) take() tea.Cmd {
	success := "you have the turn until you press " + m.key("release")
	if m.sandbox().Turn != nil {
		success = "you are next in line"
	}
	return m.request(success, func(ctx context.Context, sandbox string) error {
		return m.client.Take(ctx, sandbox, control.TakeOptions{NoWait: true})
	})
}

func (m *model) takeNow() tea.Cmd {
	name := m.sandboxes.Selected()
	return m.begin(operation{
		sandbox: name, done: m.tookOver,
		call: func(ctx context.Context) error { return m.client.Take(ctx, name, control.TakeOptions{Now: true}) },
	})
}

// tookOver says who is paused, and names the files that keep their gate open.
func (m *model) tookOver() tea.Cmd {
	paused := m.sandbox().Paused
	if paused == nil {
		m.inform("you have the turn until you press " + m.key("release"))
		return nil
	}
	if m.inform(paused.Holder + " is paused until you press " + m.key("release")); len(paused.OpenWriters) == 0 {
		return nil
	}
	alert := &panel.Alert{Title: "You have the turn", Text: paused.Holder + " is paused, but its gate cannot close. When it goes on, it may write over your edits to these files."}
	for _, writer := range paused.OpenWriters {
		alert.Details = append(alert.Details, plain.Writer(writer))
	}
	return m.ask(alert, nil)
}

func (m *model) release() tea.Cmd {
	turn := *m.sandbox().Turn
	return m.unlessTurnIsBusy(func() tea.Cmd {
		return m.request(fmt.Sprintf("turn %d is over", turn.Number), func(ctx context.Context, sandbox string) error {
			_, err := m.client.Release(ctx, sandbox, control.ReleaseOptions{Number: turn.Number, Force: turn.Command != "" || len(turn.OpenWriters) > 0})
			return err
		})
	})
}

// unlessTurnIsBusy ends the turn, after asking if a program would end with it.
func (m *model) unlessTurnIsBusy(end func() tea.Cmd) tea.Cmd {
	turn := m.sandbox().Turn
	if turn != nil && len(turn.OpenWriters) > 0 {
		return m.confirm(panel.Confirm{
			Question: "End what keeps " + turn.Holder + "'s gate open?", Yes: "end it", No: "wait",
			Paragraphs: []string{plain.Writer(turn.OpenWriters[0]) + ", so the turn cannot pass on.", "This ends that program and all that it started, with whatever they have not saved."},
		}, end)
	}
	if turn == nil || turn.Command == "" {
		return end()
	}
	return m.confirm(panel.Confirm{
		Question: "End " + turn.Holder + "'s turn now?", Yes: "end it", No: "let it finish", Paragraphs: []string{stake(m.sandbox(), turn.Holder)},
	}, end)
}

func (m *model) withdraw() tea.Cmd {
	waiter := m.waiter()
	leave := func() tea.Cmd {
		return m.request(waiter+" left the line", func(ctx context.Context, sandbox string) error {
			_, err := m.client.Withdraw(ctx, sandbox, waiter)
			return err
		})
	}
	if waiter == control.Operator {
		return leave()
	}
	return m.confirm(panel.Confirm{
		Question: "Take " + waiter + " out of the line?", Yes: "cancel its wait", No: "let it wait",
		Paragraphs: []string{"It loses every place that it has in line, and what it was waiting to run does not run."},
	}, leave)
}
