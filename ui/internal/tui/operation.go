package tui

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// An operation is a [panel.Operation] that has begun.
type operation struct {
	panel.Operation
	ctx    context.Context
	cancel context.CancelFunc
	// aside means that it has given the keys back to the user.
	aside bool
	// typed is the input that waits for its end.
	typed  []tea.Msg
	result *doneMsg
}

type doneMsg struct {
	operation *operation
	err       error
	// These are the sandbox's state after the call.
	gone     bool
	revision int
}

func (m *model) begin(asked panel.Operation) tea.Cmd {
	op, setup := &operation{Operation: asked}, m.setup
	op.ctx, op.cancel = context.WithCancel(setup.Context)
	m.pending = op
	return func() tea.Msg {
		defer op.cancel()
		err := op.Call(op.ctx)
		sb, showErr := setup.Client.Show(setup.Context, op.Sandbox)
		return doneMsg{operation: op, err: err, gone: errors.Is(showErr, control.ErrNotFound), revision: sb.Revision}
	}
}

// holdOrCancel keeps input for after the pending operation, unless it is a key that cancels that.
func (m *model) holdOrCancel(msg tea.Msg) {
	if key := panel.KeyName(msg); key == "ctrl+c" || (key == "esc" && m.pending.Status != "") {
		m.pending.cancel()
		m.pending = nil
	} else {
		m.pending.typed = append(m.pending.typed, msg)
	}
}

func (m *model) applyStatus(status panel.Status) tea.Cmd {
	op := m.pending
	if op == nil || op.ctx != status.Of {
		return nil
	}
	op.Status, op.aside = status.Text, status.Aside
	if !op.aside {
		return nil
	}
	m.pending, m.dialog = nil, nil
	m.footer.inform(status.Text)
	return m.replay(op.typed)
}

func (m *model) applyDone(msg doneMsg) tea.Cmd {
	switch op := msg.operation; {
	case !op.aside:
		op.result = &msg
	case msg.err != nil:
		m.footer.complain(msg.err.Error())
	default:
		return m.apply(op.Done)
	}
	return nil
}

// finishOperation ends the pending operation once it has failed, or once the watch shows what it has done.
func (m *model) finishOperation() tea.Cmd {
	op := m.pending
	if op == nil || op.result == nil {
		return nil
	}
	if err := op.result.err; err != nil {
		m.pending, m.dialog = nil, m.dialog.Failed(err)
		return nil
	}
	sb, known := m.watch.Sandboxes[op.Sandbox]
	exists := !op.result.gone
	if known != exists || sb.Revision < op.result.revision { // The watch is still behind.
		return nil
	}
	m.pending, m.dialog = nil, nil
	return tea.Batch(m.apply(op.Done), m.follow(), m.replay(op.typed))
}
