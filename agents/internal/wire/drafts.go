package wire

// The operations on drafts. Some are another operation with a field for the draft. They have paths of their own,
// since an older supervisor would ignore that field, but refuses an operation that it does not know.
const (
	OpAttachDraft  Op = "/drafts/attach"
	OpDraftLand    Op = "/drafts/land"
	OpDraftDiscard Op = "/drafts/discard"
	OpDraftSides   Op = "/drafts/sides"
	OpDraftDiff    Op = "/drafts/diff"
	OpDraftStat    Op = "/drafts/stat"
	OpDraftRun     Op = "/drafts/run"
	OpDraftPane    Op = "/drafts/pane"
	OpDraftComment Op = "/drafts/comment"
	OpDraftLocate  Op = "/drafts/locate"
	OpDraftAsk     Op = "/drafts/ask"
)

// Land has the fields of control.LandOptions.
type Land struct {
	Paths, KeepDraft, KeepCheckout Words
	NoCheck                        bool
	// Env is the caller's, for the check.
	Env Words
}

// OrInDraft returns op, or inDraft if a draft is named.
func (op Op) OrInDraft(draft string, inDraft Op) Op {
	if draft != "" {
		return inDraft
	}
	return op
}
