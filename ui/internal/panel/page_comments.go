package panel

import (
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// commentsPage lists the unsent comments, above the one under the cursor in full.
type commentsPage struct {
	// list names the comments by their ids.
	list List
	byID map[string]control.Comment
	feed commentFeed
}

func showComments(s *Scene) tea.Msg {
	return load(s, "Reading the comments…", s.Client.Review.Comments, func(_ *Scene, comments []control.Comment) tea.Msg {
		p := &commentsPage{}
		p.set(comments)
		return Batch{ClosePages(isA[*commentsPage]), Push{Page: p}}
	})
}

func (p *commentsPage) set(comments []control.Comment) {
	p.byID, p.list.words = map[string]control.Comment{}, map[string]string{}
	p.list.SetNames(each(comments, func(c control.Comment) string {
		id := strconv.Itoa(c.ID)
		p.byID[id], p.list.words[id] = c, fmt.Sprintln(plain.Place(c), c.Agent, c.Text)
		return id
	}))
}

func (p *commentsPage) pointed() control.Comment { return p.byID[p.list.selected] }

func (p *commentsPage) Actions() []Action {
	edit, drop := commentActions(p.pointed)
	return []Action{
		sendAction(),
		act("", "enter", "Go to its lines", p.visit).looks().needs(edit.Needs...).urgentHint("go to", OnPage),
		edit, drop, filterAction("Filter by words", "filter"),
	}
}

// visit opens the diff or the file that a comment was made on.
func (p *commentsPage) visit(s *Scene) tea.Msg {
	c := p.pointed()
	if findDrafter(s.Sandbox, c.Draft).Name != "" {
		return showDraft(s, c.Draft, func(r *Reader) { r.showComment(c) })
	}
	open := showFile(s, c.Path)
	if c.Turn > 0 || c.Removed {
		open = showDiff(s, c.Turn, c.Path)
	}
	return thenInReader(open, func(page *readerPage) { page.showComment(c) })
}

func (p *commentsPage) Update(s *Scene, msg tea.Msg) tea.Msg {
	if cmd := p.feed.update(s, msg, p.set); cmd != nil {
		return cmd
	}
	return p.list.update(msg)
}

func (p *commentsPage) Rows() int { return p.list.height }

func (p *commentsPage) View(c Canvas, at Place, _ *Scene) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render(plain.Count(len(p.byID), "unsent comment"))}
	if p.list.selected == "" {
		return p.list.draw(c, at, frame, []string{c.Muted.Render("None is left."), c.Hint("esc", "goes back")}, nil)
	}
	list, details := at.SplitTop(min(len(p.byID)+2, at.H/2))
	at.Rect = list
	lines := p.list.draw(c, at, frame, nil, func(id string) (string, string) {
		comment := p.byID[id]
		return c.Path(plain.Place(comment), at.W/3) + "  " + plain.Line(firstLine(comment.Text)), c.Muted.Render(plain.Line(comment.Agent))
	})

	comment := p.pointed()
	frame = Frame{Title: c.Strong.Render(c.Tail(plain.Line(plain.Place(comment)+plain.Since(comment)), at.W-24))}
	if comment.Turn > 0 {
		frame.Note = c.Muted.Render(fmt.Sprint("turn ", comment.Turn))
	} else if comment.Draft != "" {
		frame.Note = c.Muted.Render("draft")
	}
	body := append(drawQuote(c, comment.Quote, details.H/2), "")
	return append(lines, c.Box(details, frame, append(body, c.wrapAll(strings.Split(comment.Text, "\n"), at.W-4, c.Waiting)...))...)
}
