package panel

import (
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func isExternal(sb control.Sandbox) bool { return sb.Kind == control.SandboxExternal }

// needSandbox needs a selected sandbox of baton's own. Only a few actions work on an external one.
func needSandbox(s *Scene) string {
	switch reason := needAnySandbox(s); {
	case reason != "" || !isExternal(s.Sandbox):
		return reason
	case s.Sandbox.Owner != nil:
		return "another program owns this sandbox, and only that can do so: " + s.press("why") + " to see what it is doing"
	}
	return "another program owns this sandbox: " + s.press("inspect") + " to inspect it, or " + s.key("stop_sandbox") + " to kill it"
}

// needShown is needSandbox for an action that also works on an external sandbox whose program shows it.
func needShown(s *Scene) string {
	if s.Sandbox.Owner != nil {
		return needAnySandbox(s)
	}
	return needSandbox(s)
}

// unknownLines say that the selected sandbox's agents and turns are not known, and which key says why.
func unknownLines(c Canvas) []string {
	return []string{c.Waiting.Render("? Unknown."), c.offer(c.Keys["why"], "says why")}
}

// callLines is a table of what the agents of an external sandbox are doing. All its lines are width wide.
func callLines(c Canvas, sb control.Sandbox, width, height int) []string {
	const phaseWidth, longestName = 8, 14
	names := each(sb.Calls, func(call control.Invocation) string { return plain.Line(call.Agent) })
	nameWidth := min(c.widest(names), longestName)
	lines := rowsThatFit(c, len(sb.Calls), height, func(i int) string {
		call := sb.Calls[i]
		glyph, style := agentGlyph(c, findAgent(sb, call.Agent)), c.Plain
		if call.Phase == control.PhaseAcquire {
			glyph, style = c.Waiting.Render("◇"), c.Waiting
		}
		what, since := plain.Doing(sb, call)
		name, phase := c.Strong.Render(c.Fit(names[i], nameWidth)), c.Fit(plain.Line(string(call.Phase)), phaseWidth)
		left := glyph + " " + name + "  " + c.Muted.Render(phase) + style.Render(what)
		return c.Spread(left, plain.Clock(c.Now.Sub(since)), width)
	})
	return each(lines, func(line string) string { return c.Fit(line, width) })
}

// externalMessage takes the place of an external sandbox's panes while it has none. say lays out a text, with a key and its meaning
// for each hint.
func externalMessage(c Canvas, s *Scene, say func(text string, hints ...string) []string, width int) []string {
	const widest, mostCalls = 76, 8
	sb := s.Sandbox
	switch {
	case sb.Owner == nil:
		return say("A program in this folder made this sandbox with baton's library. "+
			"It has died, or does not show its agents and turns: for that, set Workbench in its workspace.Options.",
			s.key("inspect"), "inspect it", s.key("stop_sandbox"), "kill it")
	case sb.Unknown != "":
		return say(plain.Owner(*sb.Owner)+" does not answer.", s.key("why"), "find out why", s.key("stop_sandbox"), "kill its sandbox")
	case len(sb.Calls) == 0 || s.Dialog != nil:
		return say(plain.Owner(*sb.Owner)+" has no call under way here.", s.key("shell"), "open a shell", s.key("inspect"), "inspect it")
	}
	lines := say("The calls of "+plain.Owner(*sb.Owner), s.key("why"), "why is it waiting?", s.key("shell"), "open a shell")
	return slices.Concat(lines[:1], []string{""}, callLines(c, sb, min(width, widest), mostCalls), lines[1:])
}

// outOfReach reports whether only a sandbox's program can read its files.
func outOfReach(sb control.Sandbox) bool { return isExternal(sb) && sb.Root == "" }
