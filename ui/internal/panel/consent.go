package panel

import (
	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

func allow(s *Scene) tea.Msg {
	return withConsent(s, Inform("commands in "+s.Sandbox.Name+" now run on this host"))
}

// withConsent acts on then once the sandbox may run commands, and first asks for that consent if it has not been given. A form that
// led here comes back whatever the answer.
func withConsent(s *Scene, then tea.Msg) tea.Msg {
	if s.Sandbox.RunsCommands() || isExternal(s.Sandbox) { // All that runs in an external one is what the user types.
		return then
	}
	allow := change(s, Batch{s.Dialog, then}, s.Client.UnsafeAllowHostCommands)
	question := confirm(s, allow, "Let "+s.Sandbox.Name+" run commands on this host?", "allow", "not now",
		"This sandbox is not isolated. Its commands and agents run as you: "+
			"they can read, change and send anything that you can, also outside "+plain.Path(s.Sandbox.Root)+".",
		"Once you allow it, baton does not ask again for this sandbox.")
	question.Under = s.Dialog
	question.Sudden = true // The y of "python", typed ahead, is no consent.
	return question
}
