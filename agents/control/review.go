package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Review is the requests for reviewing agents' work: comments on lines, reviews by another agent, and which turns have been seen.
type Review struct{ rpc *rpcClient }

// MaxExcerpt is the most lines that an [Excerpt] may have.
const MaxExcerpt = 200

// An Excerpt is some lines of a file.
type Excerpt struct {
	// Turn is the turn after which the file has these lines. With zero, it is the file as it is at the time.
	Turn int `json:"turn"`
	// Draft, in place of Turn, is the agent in whose draft the file has them.
	Draft string               `json:"draft,omitempty"`
	Path  string               `json:"path"`
	Lines checkpoint.LineRange `json:"lines"`
	// Removed means that they were removed, so they have their numbers from before Turn, or from the sandbox's beginning.
	Removed bool `json:"removed"`
	// Quote has the lines, each after its sign in a patch: ' ', '+' or '-'. In a request it is what was on view, which the
	// file may no longer have; if it is empty, the supervisor reads the lines. A secret file's is always empty.
	Quote []string `json:"quote"`
}

// Whereabouts says what has become of an excerpt.
type Whereabouts struct {
	State LineState `json:"state"`
	// Line is where it begins now, or for [LinesChanged] about where it would. It is zero if that is not known.
	Line int `json:"line"`
}

// LineState compares an excerpt with its file as that is now.
type LineState string

// The states of an excerpt.
const (
	LinesInPlace LineState = "in_place"
	LinesMoved   LineState = "moved"
	// LinesChanged have since been edited or removed.
	LinesChanged  LineState = "changed"
	LinesFileGone LineState = "file_gone"
	// LinesUnknown is for removed lines, a secret, and a file that cannot be read.
	LinesUnknown LineState = "unknown"
)

// A Comment is a remark on an excerpt. It is kept until it is sent or dropped.
type Comment struct {
	ID int `json:"id"`
	Excerpt
	Text string `json:"text"`
	// Agent has the draft or made the turn, or else was the last to change the file. It is empty if none has.
	Agent string      `json:"agent"`
	Now   Whereabouts `json:"now"`
}

// Add stores a comment.
func (r Review) Add(ctx context.Context, sandbox string, on Excerpt, text string) (Comment, error) {
	op := wire.OpCommentAdd.OrInDraft(on.Draft, wire.OpDraftComment)
	return ask[Comment](ctx, r.rpc, request{op: op, sandbox: sandbox, name: on.Path}, Comment{Excerpt: on, Text: text})
}

// Edit replaces a comment's text.
func (r Review) Edit(ctx context.Context, sandbox string, id int, text string) (Comment, error) {
	return ask[Comment](ctx, r.rpc, request{op: wire.OpCommentEdit, sandbox: sandbox}, Comment{ID: id, Text: text})
}

// Drop deletes comments, and returns them. If one of them is not there, all stay.
func (r Review) Drop(ctx context.Context, sandbox string, ids ...int) ([]Comment, error) {
	return ask[[]Comment](ctx, r.rpc, request{op: wire.OpCommentDrop, sandbox: sandbox}, ids)
}

// Comments returns the unsent comments, in the order of their paths and lines.
func (r Review) Comments(ctx context.Context, sandbox string) ([]Comment, error) {
	return ask[[]Comment](ctx, r.rpc, request{op: wire.OpCommentList, sandbox: sandbox}, wire.None{})
}

// SendCommentsOptions adjusts [Review.Send].
type SendCommentsOptions struct {
	// Agent gets the prompt. It may be left out if the comments are all on one agent's work.
	Agent string
	// Note goes before the comments.
	Note string
}

// Send queues the comments as one prompt, but for those on another agent's unlanded work.
// They are deleted in the same write, so none is lost or sent twice.
func (r Review) Send(ctx context.Context, sandbox string, opts SendCommentsOptions) (Prompt, error) {
	return ask[Prompt](ctx, r.rpc, request{op: wire.OpCommentSend, sandbox: sandbox}, opts)
}

// Locate finds an excerpt in its file as that is now.
func (r Review) Locate(ctx context.Context, sandbox string, lines Excerpt) (Whereabouts, error) {
	op := wire.OpLocate.OrInDraft(lines.Draft, wire.OpDraftLocate)
	return ask[Whereabouts](ctx, r.rpc, request{op: op, sandbox: sandbox, name: lines.Path}, lines)
}

// AskOptions says what [Review.Ask] has reviewed, and by whom.
type AskOptions struct {
	// Turn is the turn whose patch it is. Zero is everything since the sandbox began.
	Turn int
	// Draft, in place of Turn, is the agent whose unlanded work it is.
	Draft string `json:",omitempty"`
	// Agent is the reviewer. If it is empty, a read-only agent is chosen.
	Agent string
	// Note goes before the patch, such as what to look for.
	Note string
}

// Asked is a request for a review.
type Asked struct {
	Prompt
	// LeftOut are the files whose changes did not fit in the prompt, which names them.
	LeftOut []string `json:"left_out"`
}

// Ask queues a prompt that has an agent review a patch. For a turn, it also has that turn's prompts.
func (r Review) Ask(ctx context.Context, sandbox string, opts AskOptions) (Asked, error) {
	return ask[Asked](ctx, r.rpc, request{op: wire.OpReviewAsk.OrInDraft(opts.Draft, wire.OpDraftAsk), sandbox: sandbox}, opts)
}

// MarkSeen clears [TurnRecord.Unseen] for some turns, or with none for all. It returns those that had the mark.
func (r Review) MarkSeen(ctx context.Context, sandbox string, turns ...int) ([]int, error) {
	return ask[[]int](ctx, r.rpc, request{op: wire.OpTurnsSeen, sandbox: sandbox}, turns)
}
