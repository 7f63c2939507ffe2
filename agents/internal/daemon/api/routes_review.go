package api

import (
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// reviewRoutes take an excerpt's path from the query, since JSON would change one that is not UTF-8.
func (s *server) reviewRoutes() {
	commenting := operator("change or send comments")
	add := answer(func(c call, asked control.Comment) (control.Comment, error) {
		asked.Path = c.name
		return c.Comments.Add(c, asked.Excerpt, asked.Text)
	})
	s.inSandbox(wire.OpCommentAdd, commenting, add)
	s.inSandbox(wire.OpDraftComment, commenting, add)
	s.inSandbox(wire.OpCommentEdit, commenting, answer(func(c call, asked control.Comment) (control.Comment, error) {
		return c.Comments.Edit(c, asked.ID, asked.Text)
	}))
	s.inSandbox(wire.OpCommentDrop, commenting, answer(func(c call, ids []int) ([]control.Comment, error) { return c.Comments.Drop(c, ids) }))
	s.inSandbox(wire.OpCommentSend, commenting, answer(func(c call, opts control.SendCommentsOptions) (control.Prompt, error) {
		return c.Comments.Send(c, opts)
	}))
	s.inSandbox(wire.OpCommentList, anyone, answer(func(c call, _ none) ([]control.Comment, error) { return c.Comments.List(c) }))
	locate := answer(func(c call, lines control.Excerpt) (control.Whereabouts, error) {
		lines.Path = c.name
		return c.Comments.Locate(c, lines)
	})
	s.inSandbox(wire.OpLocate, anyone, locate)
	s.inSandbox(wire.OpDraftLocate, anyone, locate)
	ask := answer(func(c call, opts control.AskOptions) (control.Asked, error) { return c.History.AskForReview(c, opts) })
	s.inSandbox(wire.OpReviewAsk, operator("ask for a review"), ask)
	s.inSandbox(wire.OpDraftAsk, operator("ask for a review"), ask)
	s.inSandbox(wire.OpTurnsSeen, operator("mark a turn as seen"), answer(func(c call, turns []int) ([]int, error) {
		return c.History.MarkSeen(turns)
	}))
}
