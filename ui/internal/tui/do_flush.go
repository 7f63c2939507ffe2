package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

func (m *model) previewFlush(ctx context.Context, name string) (workspace.FlushResult, error) {
	m.tell(ctx, statusMsg{text: "Comparing the copy with its folder…"})
	return m.client.Flush(ctx, name, control.FlushOptions{FlushOptions: workspace.FlushOptions{DryRun: true}})
}

func (m *model) flush() tea.Cmd {
	sb := m.sandbox()
	var preview workspace.FlushResult
	return m.begin(operation{
		sandbox: sb.Name,
		call: func(ctx context.Context) (err error) {
			preview, err = m.previewFlush(ctx, sb.Name)
			return err
		},
		done: func() tea.Cmd {
			if len(preview.Changes)+len(preview.Conflicts) == 0 {
				if m.inform(sb.Name + " has nothing to flush"); len(preview.Stranded()) > 0 {
					m.complain("nothing to flush; these never are: " + plain.Skips(preview.Stranded()))
				}
				return nil
			}
			choices := panel.NewFlush(sb, preview)
			return m.ask(choices, func() tea.Cmd {
				return m.writeBack(sb.Name, control.FlushOptions{FlushOptions: choices.Options(), Previewed: &preview})
			})
		},
	})
}

func (m *model) writeBack(name string, opts control.FlushOptions) tea.Cmd {
	var result workspace.FlushResult
	return m.begin(operation{
		sandbox: name,
		call: func(ctx context.Context) (err error) {
			m.tell(ctx, statusMsg{text: "Flushing…"})
			opts.OnWait = m.stepAside(ctx, "the flush")
			result, err = m.client.Flush(ctx, name, opts)
			return err
		},
		done: func() tea.Cmd {
			flushed := "flushed " + plain.Count(len(result.Changes), "change")
			if m.inform(flushed); len(result.Conflicts) > 0 {
				m.complain(flushed + ", and left " + plain.Count(len(result.Conflicts), "conflict") + ": press " + m.key("flush") + " to settle")
			}
			return nil
		},
	})
}
