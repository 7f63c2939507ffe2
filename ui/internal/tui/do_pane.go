package tui

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// launch runs a line that the user typed for their shell, or with none the shell.
func (m *model) launch(line string) control.Launch {
	args := []string{m.opts.Settings.Shell}
	if line != "" {
		args = append(args, "-c", line)
	}
	return control.Launch{Args: args, Shell: true, Env: m.opts.Env, Size: m.paneSize(), History: m.opts.Settings.History, Colors: m.colors}
}

// freePane returns a name for a new pane of an agent's, or of the operator's if
// agent is empty. It reuses one of theirs that has ended, below its output.
func (m *model) freePane(base, agent string) string {
	var taken []string
	for _, pane := range m.sandbox().Panes {
		if pane.State == control.PaneRunning || pane.Agent != agent {
			taken = append(taken, pane.Name)
		}
	}
	return unique(base, taken)
}

func (m *model) open(name string, opts control.OpenPaneOptions, show func(name string)) tea.Cmd {
	sandbox := m.sandboxes.Selected()
	return m.begin(operation{
		sandbox: sandbox,
		call: func(ctx context.Context) error {
			_, err := m.client.OpenPane(ctx, sandbox, name, opts)
			return err
		},
		done: func() tea.Cmd {
			m.fillLists()
			show(name)
			return nil
		},
	})
}

func (m *model) typeInPane() tea.Cmd {
	m.enterPane(m.panes.Selected())
	return nil
}

func (m *model) openShell() tea.Cmd { return m.openShellAnd(m.enterPane) }

func (m *model) openShellAnd(show func(name string)) tea.Cmd {
	return m.withConsent(func() tea.Cmd {
		return m.open(m.freePane("shell", ""), control.OpenPaneOptions{Launch: m.launch("")}, show)
	})
}

func (m *model) openPane() tea.Cmd {
	command := &panel.Field{Label: "Command", Example: "such as: npm run dev", Help: "A shell line. It runs as you, outside the lock."}
	name := &panel.Field{Label: "Name", Example: "after the command", Help: "The tab's name."}
	return m.ask(panel.NewForm("Open a pane", "open", "", command, name), func() tea.Cmd {
		name := name.Value()
		if name == "" {
			program, _, _ := strings.Cut(command.Value(), " ")
			name = m.freePane(nameFrom(program, "shell"), "")
		}
		opts := control.OpenPaneOptions{Launch: m.launch(command.Value())}
		return m.withConsent(func() tea.Cmd { return m.open(name, opts, m.enterPane) })
	})
}

// unlessRunning does something to a pane, after asking if its program would end.
func (m *model) unlessRunning(pane control.Pane, verb, consequence string, do func() tea.Cmd) tea.Cmd {
	if pane.State != control.PaneRunning {
		return do()
	}
	return m.confirm(panel.Confirm{
		Question: verb + " " + pane.Name + "?", Yes: strings.ToLower(verb) + " it", No: "keep it running",
		Paragraphs: []string{"This ends " + pane.Command + " and all that it started, with whatever they have not saved. " + consequence},
	}, do)
}

func (m *model) closePane() tea.Cmd {
	name := m.pane().Name
	return m.unlessRunning(m.pane(), "Close", "Its output is gone too.", func() tea.Cmd {
		return m.request("closed "+name, func(ctx context.Context, sandbox string) error { return m.client.ClosePane(ctx, sandbox, name) })
	})
}

func (m *model) restartPane() tea.Cmd {
	name := m.pane().Name
	return m.unlessRunning(m.pane(), "Restart", "Its output stays.", func() tea.Cmd {
		return m.request("restarted "+name, func(ctx context.Context, sandbox string) error {
			_, err := m.client.RestartPane(ctx, sandbox, name, control.RestartPaneOptions{Env: m.opts.Env})
			return err
		})
	})
}

func (m *model) renamePane() tea.Cmd {
	pane := m.pane()
	label := &panel.Field{Label: "Label", Example: pane.Name, Help: "What its tab says. Commands still call it " + plain.Line(pane.Name) + ", and an empty label brings that back."}
	return m.ask(panel.NewForm("Rename "+panel.Label(pane), "rename it", "", label), func() tea.Cmd {
		label := label.Value()
		return m.request("renamed "+pane.Name, func(ctx context.Context, sandbox string) error {
			return m.client.LabelPane(ctx, sandbox, pane.Name, label)
		})
	})
}

func (m *model) recordPane() tea.Cmd {
	pane := m.pane()
	if pane.Recording != "" {
		return m.request("recorded to "+plain.Path(pane.Recording), func(ctx context.Context, sandbox string) error {
			_, err := m.client.StopRecording(ctx, sandbox, pane.Name)
			return err
		})
	}
	// In the workspace it would count among the changes of every turn.
	folder := filepath.Join(m.opts.Control.Paths.StateDir, "recordings")
	name := nameFrom(m.sandbox().Name, "sandbox") + "-" + nameFrom(pane.Name, "pane") + time.Now().Format("-20060102-150405") + ".cast"
	file := &panel.Field{Label: "File", Default: name, Help: "A new file, for `asciinema play`. It gets all that the pane shows, and no keys."}
	form := panel.NewForm("Record "+panel.Label(pane), "begin", "A name without a slash goes to "+plain.Path(folder)+".", file)
	return m.ask(form, func() tea.Cmd {
		path := filepath.Join(folder, file.Value())
		if strings.Contains(file.Value(), "/") {
			path = m.absolute(file.Value())
		}
		return m.request("recording until you press "+m.key("record_pane")+" again", func(ctx context.Context, sandbox string) error {
			if err := os.MkdirAll(folder, 0o700); err != nil {
				return err
			}
			return m.client.RecordPane(ctx, sandbox, pane.Name, path)
		})
	})
}
