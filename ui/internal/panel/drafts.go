package panel

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// overlapGlyph marks a file that two drafts have changed, and their agents.
const overlapGlyph = "⇄"

func canDraft(sb control.Sandbox) bool {
	return !config.ProviderCan(sb.Provider).Remote && sb.Kind != control.SandboxCall && sb.Kind != control.SandboxExternal
}

func findDrafter(sb control.Sandbox, name string) control.Agent {
	return find(plain.Drafters(sb), func(a control.Agent) bool { return a.Name == name })
}

// draftOf returns an agent's draft, or the zero value if it has none.
func draftOf(agent control.Agent) control.Draft {
	if agent.Draft == nil {
		return control.Draft{}
	}
	return *agent.Draft
}

// AtWork returns the agents that are working in their drafts.
func AtWork(sb control.Sandbox) []control.Agent {
	return only(plain.Drafters(sb), func(a control.Agent) bool { return a.Draft.State == control.DraftWorking })
}

// hasUnlanded reports whether an agent's draft has work to land. A reader's never has, since its changes are not meant to land.
func hasUnlanded(agent control.Agent) bool {
	d := draftOf(agent)
	return agent.Mode != workspace.ReadOnly && (d.Version != "" || d.Files > 0 || len(d.Conflicts) > 0)
}

func isStuck(agent control.Agent) bool { return plain.Stuck(draftOf(agent)) }

// isCooperative reports whether nothing but its good will keeps an agent from writing to the checkout.
func isCooperative(agent control.Agent) bool {
	return agent.Enforcement != control.Kernel || draftOf(agent).Folder != ""
}

// draftLook returns a draft's glyph and its state in a word or two. A clean one has neither.
func draftLook(c Canvas, d control.Draft) (glyph, word string, style lipgloss.Style) {
	switch {
	case d.State == control.DraftWorking:
		return "»", plain.DraftState(d), c.Holding
	case d.State == control.DraftLanding:
		return "◆", plain.DraftState(d), c.Holding
	case d.State == control.DraftConflict:
		return "✗", "conflict", c.Failure
	case d.State == control.DraftCheckFailed:
		return "✗", plain.DraftState(d), c.Failure
	case d.State == control.DraftUnlanded && d.Review:
		return "●", "review", c.Waiting
	case d.State == control.DraftUnlanded:
		return "○", plain.DraftState(d), c.Waiting
	}
	return "", "", c.Muted
}

// draftSize writes a draft's files and lines as fully as width allows.
func draftSize(c Canvas, d control.Draft, width int) string {
	long, short := c.Muted.Render(plain.Count(d.Files, "file")), c.Muted.Render(fmt.Sprint(d.Files, "f"))
	lines := lineCounts(c, d.Added, d.Removed)
	if lines != "" {
		lines = " " + lines
	}
	return find([]string{long + lines, short + lines, short}, func(size string) bool { return c.Width(size) <= width })
}

// overlapWarning names a file that several drafts have changed, and their agents, or returns "". It prefers a file of the agent first.
func overlapWarning(sb control.Sandbox, first control.Agent) string {
	agent := find(append([]control.Agent{first}, plain.Drafters(sb)...), func(a control.Agent) bool { return len(draftOf(a).Overlaps) > 0 })
	if agent.Draft == nil {
		return ""
	}
	path := agent.Draft.Overlaps[0].Path
	name := path[strings.LastIndexByte(path, '/')+1:]
	if slices.ContainsFunc(agent.Draft.Overlaps, func(o control.Overlap) bool { return o.Path != path }) {
		name += ", …"
	}
	return overlapGlyph + " " + name + ": " + strings.Join(append([]string{agent.Name}, alsoChanging(*agent.Draft, path)...), ", ")
}

// alsoChanging returns the other agents whose drafts have changed a file.
func alsoChanging(d control.Draft, path string) (agents []string) {
	for _, overlap := range d.Overlaps {
		if overlap.Path == path {
			agents = append(agents, overlap.Agent)
		}
	}
	return agents
}

// unlandedWork names the work that only drafts hold, or returns "".
func unlandedWork(sb control.Sandbox) string {
	var all []string
	for _, agent := range plain.Drafters(sb) {
		switch {
		case !hasUnlanded(agent):
		case len(agent.Draft.Paths) == 0:
			all = append(all, agent.Name+"'s")
		default:
			all = append(all, fmt.Sprintf("%s's %s (%s)", agent.Name, plain.DraftSize(*agent.Draft), plain.Some(agent.Draft.Paths, 2)))
		}
	}
	return plain.Some(all, maxNamed)
}
