package panel

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// sandboxesPanel lists the sandboxes.
type sandboxesPanel struct {
	list List
	// most is the most sandboxes there have been at once, and sets the panel's height. The sandboxes of `baton call` come and
	// go, and must not push the other panels up and down.
	most     int
	checkout checkout
}

// Contribute adds the selected sandbox.
func (p *sandboxesPanel) Contribute(s *Scene) {
	p.list.SetNames(s.Names)
	p.most = max(p.most, len(s.Names))
	s.Sandbox = s.Sandboxes[p.list.selected]
	p.checkout.contribute(s)
}

func (p *sandboxesPanel) Height(*Scene) int { return listHeight(p.most) }

func (p *sandboxesPanel) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case SelectSandbox:
		p.list.Select(string(msg))
	case Follow:
		return p.checkout.follow(s)
	}
	return p.list.update(slowWheel(s, msg))
}

// listHeight is the height of a panel with so many rows. An empty one has two lines, which say what to press.
func listHeight(rows int) int { return cmp.Or(rows, 2) + 2 }

// slowWheel adjusts a turn of the wheel for a list whose cursor chooses the pane on view. It moves that cursor one row at a time, and
// not at all while keys go to the pane. Other messages pass unchanged.
func slowWheel(s *Scene, msg tea.Msg) tea.Msg {
	move, _ := msg.(Move)
	switch {
	case !move.Wheel:
		return msg
	case s.KeyMode != Steering:
		return nil
	}
	return Move{Rows: cmp.Compare(move.Rows, 0)}
}

func (p *sandboxesPanel) View(c Canvas, at Place, s *Scene) []string {
	empty := []string{c.Muted.Render("No sandboxes yet."), c.offer(c.Keys["new_sandbox"], "makes one")}
	return p.list.draw(c, at, Frame{Title: c.title(at, "Sandboxes")}, empty, func(name string) (string, string) {
		glyph, status := sandboxStatus(c, s.Sandboxes[name])
		if s.Sandboxes[name].Kind == control.SandboxCopy {
			return glyph + " " + p.list.name(c, name) + c.Muted.Render(" copy"), status
		}
		return glyph + " " + p.list.name(c, name), status
	})
}

func sandboxStatus(c Canvas, sb control.Sandbox) (glyph, status string) {
	lost := len(paneNames(sb, func(p control.Pane) bool { return p.State == control.PaneLost }))
	switch {
	case sb.State == control.SandboxUnavailable:
		return c.Failure.Render("!"), c.Failure.Render(string(sb.State))
	case sb.State != control.SandboxRunning:
		return c.Muted.Render("■"), c.Muted.Render(string(sb.State))
	case sb.Unknown != "" && sb.Owner == nil:
		return c.Muted.Render("◌"), c.Muted.Render("external")
	case sb.Unknown != "":
		return c.Waiting.Render("?"), c.Waiting.Render("no answer")
	case len(sb.Alerts) > 0:
		return needsYouGlyph(c), needsYou(c)
	case sb.Turn != nil:
		status = c.Method.Truncate(plain.Line(sb.Turn.Holder), 9, "…") + " " + plain.Clock(c.Now.Sub(sb.Turn.Since))
		if len(sb.Queue) > 0 {
			status += c.Waiting.Render(fmt.Sprintf(" +%d", len(sb.Queue)))
		}
		return c.Holding.Render("●"), status
	case sb.Elsewhere != nil && len(sb.Queue) > 0:
		return c.Waiting.Render("◈"), c.Waiting.Render(fmt.Sprint(len(sb.Queue), " waiting"))
	case len(AtWork(sb)) > 0:
		return c.Holding.Render("●"), fmt.Sprint(len(AtWork(sb)), " at work")
	case lost > 0:
		return c.Failure.Render("✗"), c.Failure.Render(fmt.Sprintf("%d lost", lost))
	case sb.ExpiresAt == nil:
		return c.Holding.Render("●"), c.Muted.Render("in use")
	}
	return c.Muted.Render("○"), c.Muted.Render("expires " + plain.Span(sb.ExpiresAt.Sub(c.Now)))
}

func (*sandboxesPanel) Actions() []Action {
	return group("Sandbox",
		act("new_sandbox", "n", "New sandbox", newSandbox).needs(needServer).hint("new", SandboxesID),
		act("stop_sandbox", "s", "Stop sandbox", stopSandbox).needs(needAnySandbox, needRunning).hint("stop", SandboxesID),
		act("inspect", "i", "Inspect sandbox", inspect).looks().needs(needAnySandbox, needRunning).hint("inspect", SandboxesID),
		act("flush", "F", "Flush copy to folder", flush).needs(needSandbox, needCopy).urgentHint("flush", SandboxesID, AgentsID, TurnID),
		act("start_sandbox", "S", "Start sandbox", startSandbox).needs(needSandbox, needStopped).
			urgentHint("start", SandboxesID, AgentsID, TurnID, PanesID),
		act("relaunch", "L", "Relaunch lost panes", relaunch).needs(needSandbox, needLost).urgentHint("relaunch", AnyPanel),
		act("allow", "A", "Allow host commands", allow).needs(needSandbox, needNoConsent).hint("allow", SandboxesID),
		act("forget_sandbox", "D", "Forget sandbox", forgetSandbox).needs(needSandbox).hint("forget", SandboxesID),
	)
}

// losses says what ending a sandbox's processes would cut short.
func losses(sb control.Sandbox) string {
	var lost []string
	if running := paneNames(sb, func(p control.Pane) bool { return p.State == control.PaneRunning }); len(running) > 0 {
		panes := plain.Count(len(running), "pane") + " (" + strings.Join(running, ", ") + ")"
		lost = append(lost, "the programs in "+panes+", with whatever they have not saved")
	}
	if sb.Turn != nil {
		lost = append(lost, fmt.Sprintf("turn %d of %s", sb.Turn.Number, sb.Turn.Holder))
	}
	for _, agent := range AtWork(sb) {
		lost = append(lost, "what "+agent.Name+" is doing in its draft")
	}
	if len(sb.Queue) > 0 {
		lost = append(lost, plain.Count(len(sb.Queue), "place")+" in line")
	}
	if len(lost) == 0 {
		return "No pane or turn is running. Any other command in it is ended, and its /tmp is emptied."
	}
	return "This ends " + strings.Join(lost, "; ") + ". Its /tmp is emptied."
}

func stopSandbox(s *Scene) tea.Msg {
	sb, kept := s.Sandbox, "Your files, its agents and its history stay."
	stop := request(s, "stopped "+sb.Name, func(ctx context.Context, name string) error {
		return s.Client.Stop(ctx, name, control.StopOptions{NoFlush: true})
	})
	switch sb.Kind {
	case control.SandboxCopy:
		kept = "The copy keeps its files, agents and history. " +
			"Nothing is written to " + plain.Path(sb.Source) + " until you press " + s.key("flush") + "."
	case control.SandboxCall:
		kept = "Its files are saved as they are, for the key's next call."
	case control.SandboxExternal:
		return confirm(s, stop, "Kill "+sb.Name+"?", "kill it", "keep it running", plain.KillLoss(sb), plain.KilledFiles(sb))
	}
	if unlandedWork(sb) != "" {
		kept += " The drafts keep what has not landed."
	}
	return confirm(s, stop, "Stop "+sb.Name+"?", "stop it", "keep it running", losses(sb), kept)
}

func startSandbox(s *Scene) tea.Msg { return request(s, "started "+s.Sandbox.Name, s.Client.Start) }

func forgetSandbox(s *Scene) tea.Msg {
	if s.Sandbox.Kind != control.SandboxCopy {
		return askForget(s, "The folder "+plain.Path(s.Sandbox.Root)+" is not touched.", true)
	}
	var failed error
	compare := func(ctx context.Context, name string) (preview workspace.FlushResult, _ error) {
		preview, failed = s.previewFlush(ctx, name)
		return preview, nil
	}
	return load(s, "", compare, func(s *Scene, preview workspace.FlushResult) tea.Msg {
		const deleted = "The copy's files are deleted"
		switch unflushed := len(preview.Changes) + len(preview.Conflicts); {
		case failed != nil:
			return askForget(s, deleted+", with whatever was not flushed: "+failed.Error(), true)
		case unflushed > 0:
			lost := ", and unflushed work in " + plain.Count(unflushed, "path") + " is lost. "
			return askForget(s, deleted+lost+s.key("flush")+" flushes it.", true)
		case len(preview.Stranded()) > 0:
			return askForget(s, deleted+", with these that no flush writes: "+plain.Skips(preview.Stranded())+".", true)
		}
		return askForget(s, deleted+". All of its work is flushed.", false)
	})
}

// askForget asks before it removes the sandbox. files is a sentence on what becomes of its files. Without force, the removal fails if
// a copy has gained unflushed work meanwhile.
func askForget(s *Scene, files string, force bool) tea.Msg {
	paragraphs := []string{"Its agents, panes, turns and activity are forgotten for good.", files}
	if work := unlandedWork(s.Sandbox); work != "" {
		lost := "Work that has not landed is lost: " + work + ". " + s.key("draft") + " shows it."
		paragraphs, force = append([]string{lost}, paragraphs...), true
	}
	if !IsStopped(s.Sandbox) {
		paragraphs = append(paragraphs, losses(s.Sandbox))
	}
	forget := request(s, "forgot "+s.Sandbox.Name, func(ctx context.Context, name string) error {
		if !force {
			if err := s.Client.Stop(ctx, name, control.StopOptions{NoFlush: true}); err != nil {
				return err
			}
		}
		return s.Client.Remove(ctx, name, control.RemoveOptions{Force: force})
	})
	return confirm(s, forget, "Forget "+s.Sandbox.Name+"?", "forget it", "keep it", paragraphs...)
}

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
