package panel

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// Actions implements [Part].
func (p *Panes) Actions() []Action {
	enter := func(s *Scene) tea.Msg { return EnterPane(s.Pane.Name) }
	shell := func(s *Scene) tea.Msg { return openShell(s, func(name string) tea.Msg { return EnterPane(name) }) }
	restartHelps := func(s *Scene) bool { return s.Focus == PanesID || s.Pane.State != control.PaneRunning }
	return group("Pane",
		act("type", "enter", "Type in pane", enter).always(p.leaveKey).needs(needPane, needProgram).
			urgentHint("type", SandboxesID, AgentsID, TurnID, PanesID),
		act("read", "v", "Read, search, copy", asks(Reading)).looks().needs(needPane).urgentHint("read", AgentsID, PanesID),
		act("shell", "o", "Open shell", shell).needs(needShown, needRunning).hint("shell", SandboxesID, AgentsID, PanesID),
		act("open_pane", "O", "Open pane with a command", askOpen).needs(needShown, needRunning).hint("open", PanesID),
		act("close_pane", "x", "Close pane", closePane).needs(needPane).hint("close", AgentsID, PanesID),
		act("restart_pane", "R", "Restart pane", restartPane).needs(needShown, needRunning, needPane).
			hint("restart", AgentsID, PanesID).hintIf(restartHelps),
		act("next_tab", "]", "Next tab", p.switchTab(1)).looks().needs(needPane).hint("next tab", PanesID),
		act("previous_tab", "[", "Previous tab", p.switchTab(-1)).looks().needs(needPane),
		act("split", "|", "Split: one more pane on view", p.addTile).looks().needs(needPane, p.needMoreTiles).
			urgentHint("split", PanesID),
		act("unsplit", "-", "Unsplit: put this pane away", p.unsplit).looks().needs(p.needSplit).
			urgentHint("unsplit", PanesID),
		act("next_pane", "right", "Next pane in the split", p.switchTile(1)).looks().needs(needPane).
			urgentHint("next pane", AgentsID, PanesID).hintIf(func(*Scene) bool { return p.isSplit() }),
		act("previous_pane", "left", "Previous pane in the split", p.switchTile(-1)).looks().needs(needPane),
		act("rename_pane", ",", "Rename pane", renamePane).needs(needPane).hint("rename", PanesID),
		act("record_pane", "*", "Record pane, or stop", recordPane).needs(needPane).hint("record", PanesID),
		steer("Scroll back, forward", "pgup/dn", scroll, "pgup", "pgdown").hint("scroll", PanesID, ActivityID),
		Action{Title: "Twice: send it to the program", Label: p.leaveKey},
	)
}

// launch describes how to run a line that the user typed for their shell, or with none the shell itself.
func launch(s *Scene, line string) control.Launch {
	args := []string{s.Settings.Shell}
	if line != "" {
		args = append(args, "-c", line)
	}
	return control.Launch{Args: args, Shell: true, Env: s.Env, Size: s.paneSize, History: s.Settings.History, Colors: s.Colors}
}

// freePane returns a name for a new pane of an agent's, or of the operator's if
// agent is empty. It reuses one of theirs that has ended, below its output.
func freePane(s *Scene, base, agent string) string {
	return unique(base, paneNames(s.Sandbox, func(p control.Pane) bool { return p.State == control.PaneRunning || p.Agent != agent }))
}

// openPane runs a shell line in a new pane: as an agent's turn, or outside the lock if agent is empty.
func openPane(s *Scene, name, agent, line string, done tea.Msg) Operation {
	return change(s, done, func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.OpenPane(ctx, sandbox, name, control.OpenPaneOptions{Agent: agent, Launch: launch(s, line)}))
	})
}

func openShell(s *Scene, show func(name string) tea.Msg) tea.Msg {
	return withConsent(s, func(s *Scene) tea.Msg {
		name := freePane(s, "shell", "")
		return openPane(s, name, "", "", show(name))
	})
}

func askOpen(s *Scene) tea.Msg {
	command := &Field{Label: "Command", Example: "such as: npm run dev", Help: "A shell line. It runs as you, outside the lock."}
	name := &Field{Label: "Name", Example: "after the command", Help: "The tab's name."}
	return ask(s, newForm("Open a pane", "open", "", command, name), func(s *Scene) tea.Msg {
		name := name.Value()
		if name == "" {
			name = freePane(s, paneNameFor(command.Value()), "")
		}
		return withConsent(s, openPane(s, name, "", command.Value(), EnterPane(name)))
	})
}

// unlessRunning returns do if the pane's program has ended. Otherwise it first asks, since do would end that program.
func unlessRunning(s *Scene, pane control.Pane, verb, consequence string, do Operation) tea.Msg {
	if pane.State != control.PaneRunning {
		return do
	}
	return confirm(s, do, verb+" "+pane.Name+"?", strings.ToLower(verb)+" it", "keep it running",
		"This ends "+pane.Command+" and all that it started, with whatever they have not saved. "+consequence)
}

func closePane(s *Scene) tea.Msg {
	do := request(s, "closed "+s.Pane.Name, func(ctx context.Context, sandbox string) error {
		return s.Client.ClosePane(ctx, sandbox, s.Pane.Name)
	})
	return unlessRunning(s, s.Pane, "Close", "Its output is gone too.", do)
}

func restartPane(s *Scene) tea.Msg {
	do := request(s, "restarted "+s.Pane.Name, func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.RestartPane(ctx, sandbox, s.Pane.Name, control.RestartPaneOptions{Env: s.Env}))
	})
	return unlessRunning(s, s.Pane, "Restart", "Its output stays.", do)
}

func renamePane(s *Scene) tea.Msg {
	pane := s.Pane
	label := &Field{Label: "Label", Example: pane.Name,
		Help: "What its tab says. Commands still call it " + plain.Line(pane.Name) + ", and an empty label brings that back."}
	return ask(s, newForm("Rename "+Label(pane), "rename it", "", label), func(s *Scene) tea.Msg {
		label := label.Value()
		return request(s, "renamed "+pane.Name, func(ctx context.Context, sandbox string) error {
			return s.Client.LabelPane(ctx, sandbox, pane.Name, label)
		})
	})
}

func recordPane(s *Scene) tea.Msg {
	pane := s.Pane
	if pane.Recording != "" {
		return request(s, "recorded to "+plain.Path(pane.Recording), func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.StopRecording(ctx, sandbox, pane.Name))
		})
	}
	// In the workspace, a recording would count among the changes of every turn.
	folder := filepath.Join(s.StateDir, "recordings")
	name := nameFrom(s.Sandbox.Name, "sandbox") + "-" + nameFrom(pane.Name, "pane") + time.Now().Format("-20060102-150405") + ".cast"
	file := &Field{Label: "File", Default: name, Help: "A new file, for `asciinema play`. It gets all that the pane shows, and no keys."}
	form := newForm("Record "+Label(pane), "begin", "A name without a slash goes to "+plain.Path(folder)+".", file)
	return ask(s, form, func(s *Scene) tea.Msg {
		path := filepath.Join(folder, file.Value())
		if strings.Contains(file.Value(), "/") {
			path = absolute(s.Dir, file.Value())
		}
		return request(s, "recording until you press "+s.key("record_pane")+" again", func(ctx context.Context, sandbox string) error {
			if err := os.MkdirAll(folder, 0o700); err != nil {
				return err
			}
			return s.Client.RecordPane(ctx, sandbox, pane.Name, path)
		})
	})
}
