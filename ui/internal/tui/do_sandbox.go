package tui

import (
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// losses says what ending a sandbox's processes would cut short.
func losses(sb control.Sandbox) string {
	var running, lost []string
	for _, pane := range sb.Panes {
		if pane.State == control.PaneRunning {
			running = append(running, pane.Name)
		}
	}
	if len(running) > 0 {
		lost = append(lost, fmt.Sprintf("the programs in %s (%s), with whatever they have not saved", plain.Count(len(running), "pane"), strings.Join(running, ", ")))
	}
	if sb.Turn != nil {
		lost = append(lost, fmt.Sprintf("turn %d of %s", sb.Turn.Number, sb.Turn.Holder))
	}
	if len(sb.Queue) > 0 {
		lost = append(lost, plain.Count(len(sb.Queue), "place")+" in line")
	}
	if len(lost) == 0 {
		return "No pane or turn is running. Any other command in it is ended, and its /tmp is emptied."
	}
	return "This ends " + strings.Join(lost, "; ") + ". Its /tmp is emptied."
}

func (m *model) stopSandbox() tea.Cmd {
	sb := m.sandbox()
	question := panel.Confirm{
		Question: "Stop " + sb.Name + "?", Yes: "stop it", No: "keep it running",
		Paragraphs: []string{losses(sb), "Your files, its agents and its history stay."},
	}
	switch sb.Kind {
	case control.SandboxCopy:
		question.Paragraphs[1] = "The copy keeps its files, agents and history. Nothing is written to " + plain.Path(sb.Source) + " until you press " + m.key("flush") + "."
	case control.SandboxCall:
		question.Paragraphs[1] = "Its files are saved as they are, for the key's next call."
	case control.SandboxExternal:
		question.Question, question.Yes = "Kill "+sb.Name+"?", "kill it"
		question.Paragraphs = []string{"Another program made it. This ends its commands and empties its /tmp, and that program's next call to it fails.", "The files in " + plain.Path(sb.Root) + " stay."}
	default:
	}
	return m.confirm(question, func() tea.Cmd {
		return m.request("stopped "+sb.Name, func(ctx context.Context, name string) error {
			return m.client.Stop(ctx, name, control.StopOptions{NoFlush: true})
		})
	})
}

func (m *model) startSandbox() tea.Cmd {
	return m.request("started "+m.sandbox().Name, m.client.Start)
}

func (m *model) removeSandbox() tea.Cmd {
	sb := m.sandbox()
	if sb.Kind != control.SandboxCopy {
		return m.askRemove(sb, "The folder "+plain.Path(sb.Root)+" is not touched.", true)
	}
	var preview workspace.FlushResult
	var failed error
	return m.begin(operation{
		sandbox: sb.Name,
		call: func(ctx context.Context) error {
			preview, failed = m.previewFlush(ctx, sb.Name)
			return nil
		},
		done: func() tea.Cmd {
			switch unflushed := len(preview.Changes) + len(preview.Conflicts); {
			case failed != nil:
				return m.askRemove(sb, "The copy's files are deleted, with whatever was not flushed: "+failed.Error(), true)
			case unflushed > 0:
				return m.askRemove(sb, "The copy's files are deleted, and unflushed work in "+plain.Count(unflushed, "path")+" is lost. "+m.key("flush")+" flushes it.", true)
			case len(preview.Stranded()) > 0:
				return m.askRemove(sb, "The copy's files are deleted, with these that no flush writes: "+plain.Skips(preview.Stranded())+".", true)
			}
			return m.askRemove(sb, "The copy's files are deleted. All of its work is flushed.", false)
		},
	})
}

// askRemove needs force to drop work, which the question must then have named.
func (m *model) askRemove(sb control.Sandbox, files string, force bool) tea.Cmd {
	paragraphs := []string{"Its agents, panes, turns and activity are forgotten for good.", files}
	if !isStopped(sb) {
		paragraphs = append(paragraphs, losses(sb))
	}
	return m.confirm(panel.Confirm{Question: "Forget " + sb.Name + "?", Yes: "forget it", No: "keep it", Paragraphs: paragraphs}, func() tea.Cmd {
		return m.request("forgot "+sb.Name, func(ctx context.Context, name string) error {
			if !force {
				if err := m.client.Stop(ctx, name, control.StopOptions{NoFlush: true}); err != nil {
					return err
				}
			}
			return m.client.Remove(ctx, name, control.RemoveOptions{Force: force})
		})
	})
}

func (m *model) inspect() tea.Cmd {
	facts := &panel.Inspect{Sandbox: m.sandbox()}
	return m.begin(operation{
		sandbox: facts.Sandbox.Name,
		call: func(ctx context.Context) (err error) {
			if facts.Files, err = m.client.ListFiles(ctx, facts.Sandbox.Name, "."); err == nil {
				facts.Sandbox, err = m.client.Show(ctx, facts.Sandbox.Name)
			}
			return err
		},
		done: func() tea.Cmd { return m.ask(facts, nil) },
	})
}

func (m *model) allow() tea.Cmd {
	return m.withConsent(func() tea.Cmd {
		m.inform("commands in " + m.sandbox().Name + " now run on this host")
		return nil
	})
}

// withConsent asks the one question about host commands, unless this sandbox has
// its answer, and then carries on. A form that led here comes back either way.
func (m *model) withConsent(then func() tea.Cmd) tea.Cmd {
	sb, form := m.sandbox(), m.dialog
	if sb.RunsCommands() {
		return then()
	}
	m.confirm(panel.Confirm{
		Question: "Let " + sb.Name + " run commands on this host?", Yes: "allow", No: "not now",
		Paragraphs: []string{
			"This sandbox is not isolated. Its commands and agents run as you: they can read, change and send anything that you can, also outside " + plain.Path(sb.Root) + ".",
			"Once you allow it, baton does not ask again for this sandbox.",
		},
	}, func() tea.Cmd {
		return m.begin(operation{
			sandbox: sb.Name,
			call:    func(ctx context.Context) error { return m.client.UnsafeAllowHostCommands(ctx, sb.Name) },
			done:    func() tea.Cmd { m.dialog = form; return then() },
		})
	})
	m.dialog.under = form
	m.ignoreKeys(deafFor) // The y of "python", typed ahead, is no consent.
	return nil
}
