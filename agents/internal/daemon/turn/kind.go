package turn

// A Kind says what ends a turn. The ledger stores these words.
type Kind string

// The kinds of turn.
const (
	// Command lasts as long as one keeper's command.
	Command Kind = "command"
	// Held was given or taken, and lasts until it is released.
	Held Kind = "held"
	// Prompt lasts until an agent's hooks signal its end.
	Prompt Kind = "prompt"
	// Tools lasts as long as a session of tool calls keeps calling.
	Tools Kind = "tools"
	// Errand is the supervisor's own work for the operator, such as a flush.
	Errand Kind = "errand"
	// Landing brings the work in an agent's draft to the workspace.
	Landing Kind = "landing"
	// Outside is no turn, but what changed while nobody held one.
	Outside Kind = "outside"
)

// OpenEnded reports whether the turn belongs to its agent as a whole, and not to one piece of work.
func (k Kind) OpenEnded() bool { return k != Command && k != Errand && k != Landing }

// EndedByAgent reports whether the agent itself says when the turn is finished.
func (k Kind) EndedByAgent() bool { return k == Prompt || k == Tools }
