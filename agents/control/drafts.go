package control

import (
	"context"
	"time"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// Drafts groups the requests about agents' drafts. A draft is an agent's private view of the workspace, whose changes
// reach the workspace when they land. [Client.Attach] gives an agent one, and [Span.Draft] selects its unlanded work for a diff.
type Drafts struct{ rpc *rpcClient }

// DraftSettings is how an agent with a draft is set up.
type DraftSettings struct {
	Land LandPolicy `json:"land,omitempty"`
	// Check is a shell line that must exit 0 in the draft, within CheckTimeout, before the draft lands.
	Check        string        `json:"check,omitempty"`
	CheckTimeout time.Duration `json:"-"`
	// Port is the first of ten TCP ports that are set aside for the agent. Its programs find it in BATON_PORT.
	Port int `json:"port,omitempty"`
}

// DefaultCheckTimeout is how long a check may take unless the agent's settings say otherwise.
const DefaultCheckTimeout = workspace.DefaultCheckTimeout

// LandPolicy says when finished work lands.
type LandPolicy string

// The policies.
const (
	// LandAuto lands work as soon as the agent has finished it.
	LandAuto LandPolicy = "auto"
	// LandReview keeps finished work in the draft until [Drafts.Land] is called.
	LandReview LandPolicy = "review"
)

// A Draft is an agent's private view of the workspace, at one moment.
type Draft struct {
	State DraftState `json:"state"`
	// Files counts the files with unlanded changes.
	Files int `json:"files"`
	// Conflicts are the files whose changes conflict with the workspace's.
	Conflicts []string `json:"conflicts"`
	// Added and Removed count the unlanded lines, and Paths names the first 200 of the files.
	Added   int      `json:"added,omitempty"`
	Removed int      `json:"removed,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	// Private lists the ignored files and folders that the agent has changed. They land only if
	// [LandOptions.Paths] names them. A folder ends in a slash.
	Private []string `json:"private,omitempty"`
	// Overlaps are the files that another draft has changed too.
	Overlaps []Overlap `json:"overlaps,omitempty"`

	// Since is when the work or the landing began, and About is its prompt or command. A clean draft has neither.
	Since time.Time `json:"since,omitzero"`
	About string    `json:"about,omitempty"`
	// Review means that the work is finished, and waits for the user. Reason says why any other unlanded work has not landed.
	Review bool   `json:"review,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Checking means that the landing's check is running. CheckOutput is the end of what one that failed has printed.
	Checking    bool   `json:"checking,omitempty"`
	CheckOutput string `json:"check_output,omitempty"`
	// Folder is the draft's own path, if it could not be mounted at the workspace's. Otherwise it is empty.
	Folder string `json:"folder,omitempty"`
	// Version differs whenever the unlanded work does. It is empty if there is none.
	Version string `json:"version,omitempty"`
}

// An Overlap is a file that the draft of another agent has changed too.
type Overlap struct {
	Path  string `json:"path"`
	Agent string `json:"agent"`
}

// DraftState says how far a draft's work has come.
type DraftState string

// The states of a draft.
const (
	DraftClean   DraftState = "clean"
	DraftWorking DraftState = "working"
	// DraftUnlanded has work that waits for a review, or for the agent's next prompt.
	DraftUnlanded DraftState = "unlanded"
	// DraftLanding waits for the turn, or has it.
	DraftLanding     DraftState = "landing"
	DraftConflict    DraftState = "conflict"
	DraftCheckFailed DraftState = "check_failed"
)

// LandOptions adjusts [Drafts.Land].
type LandOptions struct {
	// Paths limits the landing to what is at or under them. An ignored file lands only if it is named.
	Paths []string
	// KeepDraft and KeepCheckout settle the conflicts at or under these paths, by keeping the draft's version or the workspace's.
	KeepDraft, KeepCheckout []string
	// NoCheck lands without running the agent's check.
	NoCheck bool
	// Env is the check's whole environment. Without it, the check gets that of the agent's latest program.
	Env []string
	// OnWait is told the place in line whenever it changes.
	OnWait func(Place)
}

// Landed is how a landing went.
type Landed struct {
	// Turn is the number of the turn in which the work landed. It is zero if there was nothing to land, or a conflict.
	Turn    int                 `json:"turn,omitempty"`
	Changes []checkpoint.Change `json:"changes"`
	// Conflicts or CheckOutput say why nothing has landed.
	Conflicts   []workspace.DraftConflict `json:"conflicts"`
	CheckOutput string                    `json:"check_output,omitempty"`
	// Notes are sentences on what else the user should know, such as commits that have landed and ignored files that have not.
	Notes []string `json:"notes"`
}

// Land lands an agent's work, or part of it, as a turn of that agent's. It is refused while the agent
// is at work. With [ErrConflict] or [ErrCheckFailed] nothing has landed, and the result says more.
func (d Drafts) Land(ctx context.Context, sandbox, agent string, opts LandOptions) (Landed, error) {
	asked := wire.Land{Paths: opts.Paths, KeepDraft: opts.KeepDraft, KeepCheckout: opts.KeepCheckout, NoCheck: opts.NoCheck, Env: opts.Env}
	return askQueued[Landed](ctx, d.rpc, request{op: wire.OpDraftLand, sandbox: sandbox, name: agent}, asked, opts.OnWait)
}

// Discard drops an agent's unlanded work at or under paths, or all of it if there are none. It is refused while the agent is at work.
func (d Drafts) Discard(ctx context.Context, sandbox, agent string, paths ...string) (workspace.Discarded, error) {
	return ask[workspace.Discarded](ctx, d.rpc, request{op: wire.OpDraftDiscard, sandbox: sandbox, name: agent}, wire.Words(paths))
}

// Sides returns what the draft and the workspace have each done to a file that is in conflict.
func (d Drafts) Sides(ctx context.Context, sandbox, agent, path string) (workspace.Sides, error) {
	return ask[workspace.Sides](ctx, d.rpc, request{op: wire.OpDraftSides, sandbox: sandbox, name: agent}, wire.Words{path})
}
