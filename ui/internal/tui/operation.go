package tui

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// An operation is a request to the supervisor. Keys typed while it is under way
// wait until the screen shows its effect, so that a fast typist's "o", "ls" goes
// to the new shell and never to the action table.
type operation struct {
	sandbox string
	call    func(ctx context.Context) error
	// done runs on success, once the model has caught up.
	done func() tea.Cmd

	// cancel, status and aside are for one that takes a while. One that waits for a
	// turn steps aside, and reports its end in the footer.
	cancel context.CancelFunc
	status string
	aside  bool

	typed  []tea.Msg
	result *doneMsg
}

type doneMsg struct {
	operation *operation
	err       error
	// revision is the sandbox's after the call, or -1 if it is gone.
	revision int
}

func (m *model) begin(op operation) tea.Cmd {
	ctx, cancel := context.WithCancel(context.WithValue(m.ctx, operationKey{}, &op))
	m.pending, op.cancel = &op, cancel
	return func() tea.Msg {
		defer cancel()
		result := doneMsg{operation: &op, err: op.call(ctx)}
		if sb, err := m.client.Show(m.ctx, op.sandbox); errors.Is(err, control.ErrNotFound) {
			result.revision = -1
		} else {
			result.revision = sb.Revision
		}
		return result
	}
}

func (m *model) holdOrCancel(msg tea.Msg, key string) {
	if key == "ctrl+c" || (key == "esc" && m.pending.status != "") {
		m.pending.cancel()
		m.pending = nil
	} else {
		m.pending.typed = append(m.pending.typed, msg)
	}
}

type operationKey struct{}

type statusMsg struct {
	operation *operation
	text      string
	aside     bool
}

// tell is for an operation's call, whose context ctx is.
func (m *model) tell(ctx context.Context, status statusMsg) {
	status.operation, _ = ctx.Value(operationKey{}).(*operation)
	m.send(status)
}

func (m *model) stepAside(ctx context.Context, what string) func(control.Place) {
	return func(place control.Place) {
		m.tell(ctx, statusMsg{text: what + " waits for " + place.Holder + ", who has the turn in that folder", aside: true})
	}
}

func (m *model) applyStatus(msg statusMsg) tea.Cmd {
	op := msg.operation
	if op != m.pending {
		return nil
	}
	if op.status, op.aside = msg.text, msg.aside; !op.aside {
		return nil
	}
	m.pending, m.dialog = nil, nil
	m.inform(msg.text)
	return m.replay(op.typed)
}

func (m *model) applyDone(msg doneMsg) tea.Cmd {
	switch op := msg.operation; {
	case !op.aside:
		op.result = &msg
	case msg.err != nil:
		m.complain(msg.err.Error())
	default:
		return op.done()
	}
	return nil
}

// request is an operation on the selected sandbox that ends with a notice.
func (m *model) request(success string, call func(ctx context.Context, sandbox string) error) tea.Cmd {
	name := m.sandboxes.Selected()
	return m.begin(operation{
		sandbox: name,
		call:    func(ctx context.Context) error { return call(ctx, name) },
		done:    func() tea.Cmd { m.inform(success); return nil },
	})
}

func (m *model) finishOperation() tea.Cmd {
	op := m.pending
	if op == nil || op.result == nil {
		return nil
	}
	if err := op.result.err; err != nil {
		m.pending = nil
		m.fail(err)
		return nil
	}
	if sb, known := m.all[op.sandbox]; known == (op.result.revision < 0) || (known && sb.Revision < op.result.revision) {
		return nil
	}
	m.pending, m.dialog = nil, nil
	return tea.Batch(op.done(), m.follow(), m.replay(op.typed))
}

// fail shows an error in full: in the form that led to it, or else in a dialog.
func (m *model) fail(err error) {
	if m.dialog != nil {
		if form, ok := m.dialog.Dialog.(*panel.Form); ok {
			form.Problem = err.Error()
			return
		}
	}
	m.dialog = &dialog{Dialog: &panel.Alert{Text: err.Error()}}
}

// load is an operation on the selected sandbox that fetches something to show.
func (m *model) load(status string, fetch func(ctx context.Context, sandbox string) error, show func() tea.Cmd) tea.Cmd {
	name := m.sandboxes.Selected()
	return m.begin(operation{
		sandbox: name, status: status,
		call: func(ctx context.Context) error { return fetch(ctx, name) },
		done: func() tea.Cmd {
			if m.sandboxes.Selected() != name { // It has gone meanwhile.
				return nil
			}
			return show()
		},
	})
}
