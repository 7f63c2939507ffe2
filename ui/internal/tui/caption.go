package tui

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

const captionRows = 2

// narrator shows the captions of a demo. Without one it has no captions, and takes no room.
type narrator struct {
	captions <-chan Caption
	caption  Caption
	// page is what the caption has opened, if anything.
	page panel.Page
}

func (n *narrator) rows() int {
	if n.captions == nil {
		return 0
	}
	return captionRows
}

func (n *narrator) next(ctx context.Context) tea.Cmd {
	if n.captions == nil {
		return nil
	}
	return func() tea.Msg {
		select {
		case caption := <-n.captions:
			return caption
		case <-ctx.Done():
			return nil
		}
	}
}

// show brings up what a caption speaks of. It opens no page if the viewer is busy, and leaves one who is in a pane alone.
func (n *narrator) show(s *panel.Scene, caption Caption, busy bool) tea.Msg {
	n.caption = caption
	asked := panel.Batch{panel.Close(n.page), n.next(s.Context)}
	if s.KeyMode != panel.Steering {
		return asked
	}
	return append(asked, panel.SelectPane(caption.Pane), panel.SelectAgent(caption.Pane), func(s *panel.Scene) tea.Msg {
		if busy || s.Dialog != nil || s.Page != nil || (!caption.Why && caption.Undo == 0) {
			return nil
		}
		page, open := panel.WhyOrUndo(caption.Why, caption.Undo)
		n.page = page
		return open
	})
}

func (n *narrator) view(c panel.Canvas, width int) []string {
	if n.captions == nil {
		return nil
	}
	badge := c.Badge.Render(fmt.Sprintf(" demo %d/%d ", n.caption.Step, n.caption.Steps)) + " "
	lines := c.Hang(badge, append(c.Wrap(n.caption.Text, width-c.Width(badge)-1, c.Strong), ""))
	return []string{c.Fit(lines[0], width), c.Fit(lines[1], width)}
}
