package wire

// The operations on drafts. Some only repeat another with a field added, which an older supervisor would ignore.
const (
	OpAttachDraft  Op = "/drafts/attach"
	OpDraftLand    Op = "/drafts/land"
	OpDraftDiscard Op = "/drafts/discard"
	OpDraftSides   Op = "/drafts/sides"
)

// Land has the fields of control.LandOptions.
type Land struct {
	Paths, KeepDraft, KeepCheckout Words
	NoCheck                        bool
	// Env is the caller's, for the check.
	Env Words
}
