package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// commentsChanged goes to every page after the user has changed a comment.
type commentsChanged []control.Comment

// commentFeed keeps a page's comments up to date, also with what scripts and other workbenches do.
type commentFeed struct{ feed }

// update calls set with the comments whenever they may have changed.
func (f *commentFeed) update(s *Scene, msg tea.Msg, set func([]control.Comment)) tea.Cmd {
	switch msg := msg.(type) {
	case Closed:
		f.end()
	case commentsChanged:
		f.end() // An earlier answer might still come.
		set(msg)
	case Follow: // Any revision counts: the number of comments stays the same when one is edited, or a turn moves its lines.
		return f.follow(s, true, fmt.Sprint(s.Sandbox.Revision), func(ctx context.Context, deliver func(Step)) {
			if comments, err := fetchComments(ctx, s); err == nil { // The watch reports whatever is wrong.
				deliver(does(func() { set(comments) }))
			}
		})
	}
	return nil
}

func fetchComments(ctx context.Context, s *Scene) ([]control.Comment, error) {
	if s.Sandbox.Comments == 0 {
		return nil, nil
	}
	return s.Client.Review.Comments(ctx, s.Sandbox.Name)
}

// changeComments is an operation after which the pages show the comments as they then are.
func changeComments(s *Scene, done tea.Msg, call func(ctx context.Context, sandbox string) error) Operation {
	var fresh tea.Msg
	return change(s, func(*Scene) tea.Msg { return Batch{fresh, done} }, func(ctx context.Context, sandbox string) error {
		if err := call(ctx, sandbox); err != nil {
			return err
		}
		if comments, err := s.Client.Review.Comments(ctx, sandbox); err == nil { // A failure here must not have the user repeat the call.
			fresh = commentsChanged(comments)
		}
		return nil
	})
}

func addComment(s *Scene, on control.Excerpt, done tea.Msg) tea.Msg {
	if len(on.Quote) > control.MaxExcerpt {
		return Complain(fmt.Sprintf("a comment takes up to %d lines: select fewer", control.MaxExcerpt))
	}
	dialog := newCommentDialog(on, "")
	return ask(s, dialog, func(s *Scene) tea.Msg {
		text := dialog.text.Value()
		return changeComments(s, done, func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.Review.Add(ctx, sandbox, on, text))
		})
	})
}

// commentActions returns the actions that edit and delete the comment under the cursor. pointed returns that comment, or the zero
// value.
func commentActions(pointed func() control.Comment) (edit, drop Action) {
	needComment := func(*Scene) string { return unless(pointed().ID != 0, "the cursor is on no comment") }
	edit = act("", "c", "Edit the comment", func(s *Scene) tea.Msg { return editComment(s, pointed()) })
	drop = act("", "x", "Delete the comment", func(s *Scene) tea.Msg { return dropComment(s, pointed()) })
	return edit.needs(needServer, needComment).urgentHint("edit", OnPage), drop.needs(needServer, needComment).urgentHint("delete", OnPage)
}

func editComment(s *Scene, c control.Comment) tea.Msg {
	dialog := newCommentDialog(c.Excerpt, c.Text)
	return ask(s, dialog, func(s *Scene) tea.Msg {
		text := dialog.text.Value()
		return changeComments(s, nil, func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.Review.Edit(ctx, sandbox, c.ID, text))
		})
	})
}

func dropComment(s *Scene, c control.Comment) tea.Msg {
	drop := changeComments(s, Inform("deleted the comment"), func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Review.Drop(ctx, sandbox, c.ID))
	})
	return confirm(s, drop, "Delete the comment on "+plain.Place(c)+"?", "delete it", "keep it", firstLine(c.Text))
}

func firstLine(text string) string {
	if first, _, more := strings.Cut(text, "\n"); more {
		return first + " …"
	}
	return text
}

func needComments(s *Scene) string {
	return unless(s.Sandbox.Comments > 0, "there is no unsent comment: press c on a line of a diff or a file to make one")
}

func needRecipient(s *Scene) string {
	return unless(len(s.Sandbox.Agents) > 0, "no agent is attached: "+s.press("attach")+" to attach one")
}

func sendAction() Action {
	ask := func(s *Scene) tea.Msg { return load(s, "Reading the comments…", s.Client.Review.Comments, askToSend) }
	return act("", "S", "Send the comments", ask).needs(needSandbox, needComments, needRunning, needRecipient).urgentHint("send", OnPage)
}

// askToSend opens the dialog that sends comments as one prompt. It proposes the agent whose draft is on view if that has comments, or
// else the agent whose work the newest comment is on.
func askToSend(s *Scene, comments []control.Comment) tea.Msg {
	if reason := cmp.Or(needRecipient(s), unless(len(comments) > 0, "the comments have been sent or dropped meanwhile")); reason != "" {
		return Complain(reason)
	}
	newestFirst := slices.SortedFunc(slices.Values(comments), func(a, b control.Comment) int { return b.ID - a.ID })
	author := find(newestFirst, func(c control.Comment) bool { return findAgent(s.Sandbox, c.Agent).Name != "" }).Agent
	if slices.ContainsFunc(comments, func(c control.Comment) bool { return c.Draft != "" && c.Draft == s.Draft }) {
		author = s.Draft
	}
	count := plain.Count(len(comments), "comment")
	dialog := newComposer(s.Sandbox, "Send "+count+" as one prompt", "A note to go with them, if you like", cmp.Or(author, s.Agent.Name))
	dialog.Single = true
	for _, c := range comments[:min(len(comments), maxNamed)] {
		dialog.Above = append(dialog.Above, fmt.Sprintf("%.70s", plain.Place(c)+plain.Since(c)+"  "+firstLine(c.Text)))
	}
	if more := len(comments) - maxNamed; more > 0 {
		dialog.Above = append(dialog.Above, fmt.Sprintf("and %d more", more))
	}
	return ask(s, dialog, func(s *Scene) tea.Msg {
		opts := control.SendCommentsOptions{Agent: dialog.To()[0], Note: dialog.Text.Value()}
		done := func(s *Scene) tea.Msg {
			kept := min(s.Sandbox.Comments, len(comments))
			did := "queued " + plain.Count(len(comments)-kept, "comment") + " as a prompt for " + opts.Agent
			if kept > 0 {
				did += fmt.Sprintf("; kept %d on other drafts", kept)
			}
			return Batch{ClosePages(isA[*commentsPage]), Inform(did)}
		}
		return changeComments(s, done, func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.Review.Send(ctx, sandbox, opts))
		})
	})
}
