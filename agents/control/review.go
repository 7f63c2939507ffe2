package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Review groups the requests for reviewing agents' work: comments on lines, reviews by another agent, and which turns have been seen.
type Review struct{ rpc *rpcClient }

// MaxExcerpt is the most lines that an [Excerpt] may have.
const MaxExcerpt = 200

// An Excerpt is some lines of a file.
type Excerpt struct {
	// Turn selects the file as it was after that turn. Zero selects the file as it is at the time of the request.
	Turn int `json:"turn"`
	// Draft names an agent, and selects the file in that agent's draft instead.
	Draft string               `json:"draft,omitempty"`
	Path  string               `json:"path"`
	Lines checkpoint.LineRange `json:"lines"`
	// Removed means that the diff removes these lines. Lines then counts in the file as it was before Turn,
	// or for turn zero as the sandbox began.
	Removed bool `json:"removed"`
	// Quote has the text of the lines, each after its sign in a patch: ' ', '+' or '-'. A request may give the lines that
	// the user saw, even if the file has changed since. If it gives none, the supervisor reads them from the file.
	// The Quote of a file that may hold secrets is always empty.
	Quote []string `json:"quote"`
}

// Whereabouts says what has become of an excerpt.
type Whereabouts struct {
	State LineState `json:"state"`
	// Line is where the excerpt begins now. For [LinesChanged] it is an estimate, and it is zero if it is not known.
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
	// Agent is whose work the comment is on: the agent that has the draft, that held the turn, or
	// that last changed the file. It is empty if there is none.
	Agent string      `json:"agent"`
	Now   Whereabouts `json:"now"`
}

// Add stores a comment on an excerpt, until [Review.Send] or [Review.Drop].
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

// Send queues the comments as one prompt. Comments on another agent's unlanded work stay behind.
// The others are deleted in the same write, so none is lost or sent twice.
func (r Review) Send(ctx context.Context, sandbox string, opts SendCommentsOptions) (Prompt, error) {
	return ask[Prompt](ctx, r.rpc, request{op: wire.OpCommentSend, sandbox: sandbox}, opts)
}

// Locate finds an excerpt in its file as that is now.
func (r Review) Locate(ctx context.Context, sandbox string, lines Excerpt) (Whereabouts, error) {
	op := wire.OpLocate.OrInDraft(lines.Draft, wire.OpDraftLocate)
	return ask[Whereabouts](ctx, r.rpc, request{op: op, sandbox: sandbox, name: lines.Path}, lines)
}

// AskOptions says which patch [Review.Ask] sends for review, and to whom.
type AskOptions struct {
	// Turn is the turn whose changes are reviewed. Zero is everything since the sandbox began.
	Turn int
	// Draft names an agent, whose unlanded work is reviewed instead.
	Draft string `json:",omitempty"`
	// Agent is the reviewer. If it is empty, a read-only agent is chosen.
	Agent string
	// Note goes before the patch, such as what to look for.
	Note string
}

// Asked is the prompt that [Review.Ask] has queued.
type Asked struct {
	Prompt
	// LeftOut are the files whose changes did not fit in the prompt, which names them.
	LeftOut []string `json:"left_out"`
}

// Ask queues a prompt that asks an agent to review a patch. For a turn, it quotes that turn's prompts too.
func (r Review) Ask(ctx context.Context, sandbox string, opts AskOptions) (Asked, error) {
	return ask[Asked](ctx, r.rpc, request{op: wire.OpReviewAsk.OrInDraft(opts.Draft, wire.OpDraftAsk), sandbox: sandbox}, opts)
}

// MarkSeen clears [TurnRecord.Unseen] for these turns, or for all if none is given. It returns those that had the mark.
func (r Review) MarkSeen(ctx context.Context, sandbox string, turns ...int) ([]int, error) {
	return ask[[]int](ctx, r.rpc, request{op: wire.OpTurnsSeen, sandbox: sandbox}, turns)
}
