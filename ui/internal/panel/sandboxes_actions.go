package panel

import (
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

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
