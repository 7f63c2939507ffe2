package tui

import (
	"context"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// showWhy opens the findings in p.
func (m *model) showWhy(p *page) tea.Cmd {
	why, name := &panel.Why{}, m.sandboxes.Selected()
	p.Page, p.actions = why, whyActions(why)
	p.watch = func(ctx context.Context, refresh func(func())) {
		for live := true; live; live = pause(ctx, refreshEvery) {
			diagnosis, err := m.client.Why(ctx, name)
			refresh(func() {
				if err != nil {
					why.Problem = err.Error()
				} else {
					why.Set(diagnosis)
				}
			})
		}
	}
	return m.load("Looking…", func(ctx context.Context, name string) error {
		diagnosis, err := m.client.Why(ctx, name)
		why.Set(diagnosis)
		return err
	}, func() tea.Cmd {
		if m.atVisited() {
			why.Show(m.visited.agent)
		}
		closeAll[*panel.Why](m)
		p.fetched = time.Now()
		return m.push(p)
	})
}

func (m *model) showProcesses() tea.Cmd {
	list, name := &panel.Processes{}, m.sandboxes.Selected()
	watch := func(ctx context.Context, refresh func(func())) {
		for processes, err := range m.client.Processes(ctx, name) {
			if err != nil {
				refresh(func() { list.Problem = err.Error() })
				return
			}
			refresh(func() { list.Set(processes) })
		}
	}
	return m.load("Looking…", func(ctx context.Context, name string) error {
		for processes, err := range m.client.Processes(ctx, name) {
			list.Set(processes)
			return err
		}
		return ctx.Err()
	}, func() tea.Cmd {
		closeAll[*panel.Processes](m)
		return m.push(&page{Page: list, actions: processActions(list), watch: watch, fetched: time.Now()})
	})
}

// fixProcess applies a kind of remedy to the first of a tree of processes.
func (m *model) fixProcess(kind control.FixKind, verb string, tree []control.Process) tea.Cmd {
	process := tree[0]
	fix := control.Fix{Kind: kind, PID: process.PID, Started: process.Started, Pane: process.Pane, Label: fmt.Sprintf("%s %s (pid %d)", verb, process.Command, process.PID)}
	details := []string{"It is " + process.Agent + "'s: " + process.Args}
	if len(tree) > 1 {
		var names []string
		for _, child := range tree[1:] {
			names = append(names, child.Command)
		}
		details = append(details, "It has started "+plain.Some(names, maxNamed)+".")
	}
	return m.fix(fix, details...)
}

// fix carries out a remedy, after naming what would be lost. What it acts on is
// settled here, whatever a refresh does behind the question.
func (m *model) fix(fix control.Fix, details ...string) tea.Cmd {
	apply := func() tea.Cmd { return m.applyFix(fix) }
	ask := func(yes, loss string) tea.Cmd {
		return m.confirm(panel.Confirm{Question: fix.Label + "?", Yes: yes, No: "leave it", Paragraphs: append([]string{loss}, details...)}, apply)
	}
	switch fix.Kind {
	case control.FixInterrupt:
		return ask("interrupt it", "This is Ctrl-C for it and all that it started. Most programs then end, and lose whatever they have not saved.")
	case control.FixEnd:
		return ask("end it", "This ends that one process, with whatever it has not saved. What it started is not signalled.")
	case control.FixEndTree:
		return ask("end them all", "This ends that process and all that it started, with whatever they have not saved.")
	case control.FixRelease:
		return m.unlessTurnIsBusy(apply)
	case control.FixRestart:
		return m.unlessRunning(findPane(m.sandbox(), fix.Pane), "Restart", "Its output stays.", apply)
	default:
		return apply()
	}
}

func (m *model) applyFix(fix control.Fix) tea.Cmd {
	name := m.sandboxes.Selected()
	return m.begin(operation{
		sandbox: name,
		call: func(ctx context.Context) error {
			return m.client.Fix(ctx, name, fix, control.FixOptions{Env: m.opts.Env})
		},
		done: func() tea.Cmd {
			m.stopPageWatch() // The next one looks at once.
			switch fix.Kind {
			case control.FixOpen:
				m.enterPane(fix.Pane)
				m.agents.Select(m.pane().Agent)
			case control.FixTakeOver:
				m.pages = nil // The turn is for editing, and e ends it from the panels.
				return m.tookOver()
			default:
				m.inform("done: " + fix.Label)
			}
			return nil
		},
	})
}
