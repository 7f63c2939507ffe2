package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// applyCaption shows what a caption speaks of, unless the viewer is busy.
func (m *model) applyCaption(caption Caption) tea.Cmd {
	m.close(m.captionPage)
	if m.caption = caption; m.inPane() {
		return nil
	}
	m.panes.Select(caption.Pane)
	m.agents.Select(caption.Pane)
	if (caption.Undo == 0 && !caption.Why) || m.pending != nil || m.dialog != nil || m.filter != nil || m.front() != nil || m.sandboxes.Selected() != m.opts.Sandbox {
		return nil
	}
	if m.captionPage = (&page{}); caption.Why {
		return m.showWhy(m.captionPage)
	}
	return m.previewRevert(revertChoice{Span: control.Span{Turn: caption.Undo, Of: control.Undo}}, m.captionPage)
}

func (m *model) nextCaption() tea.Cmd {
	if m.opts.Captions == nil {
		return nil
	}
	return func() tea.Msg {
		select {
		case caption := <-m.opts.Captions:
			return caption
		case <-m.ctx.Done():
			return nil
		}
	}
}

func (m *model) captionLines() []string {
	if m.opts.Captions == nil {
		return nil
	}
	c, lines := m.canvas, make([]string, captionRows)
	badge := c.Badge.Render(fmt.Sprintf(" demo %d/%d ", m.caption.Step, m.caption.Steps))
	copy(lines, c.Wrap(plain.Line(m.caption.Text), m.width-c.Width(badge)-2, c.Strong))
	for i, line := range lines {
		lines[i], badge = c.Fit(badge+" "+line, m.width), c.Fit("", c.Width(badge))
	}
	return lines
}
