package tui

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

func (m *model) undo() tea.Cmd {
	number, _ := m.turnInView()
	return m.previewRevert(control.Span{Turn: number, Of: control.Undo}, &page{})
}

func (m *model) restore() tea.Cmd {
	number, _ := m.turnInView()
	return m.previewRevert(control.Span{Turn: number, Of: control.Restore}, &page{})
}

// previewRevert shows in p what span would change, and asks.
func (m *model) previewRevert(span control.Span, p *page) tea.Cmd {
	var preview control.Reverted
	var reader *panel.Reader
	title := "Undo " + m.describe(span.Turn) + "?"
	if span.Of == control.Restore {
		title = "Restore every file as it was " + moment(span.Turn) + "?"
	}
	return m.load("Working out what would change…", func(ctx context.Context, name string) (err error) {
		if preview, err = m.client.Revert(ctx, name, span, control.RevertOptions{DryRun: true}); err == nil && len(preview.Conflicts) == 0 {
			reader, err = m.readDiff(ctx, name, title, span)
		}
		return err
	}, func() tea.Cmd {
		switch {
		case len(preview.Conflicts) > 0:
			return m.ask(m.conflictAlert(span, preview.Conflicts), nil)
		case len(preview.Changes) == 0 && len(preview.Left) > 0:
			m.complain("nothing to " + string(span.Of) + ": " + leftAlone(preview.Left))
		case len(preview.Changes) == 0:
			m.inform("nothing to " + string(span.Of) + ": the files are that way already")
		default:
			m.explainRevert(reader, span, preview)
			p.Page, p.actions = reader, previewActions(reader, span, func(m *model) tea.Cmd { return m.revert(span, len(preview.Doubts) > 0, p) })
			return m.push(p)
		}
		return nil
	})
}

func (m *model) explainRevert(reader *panel.Reader, span control.Span, preview control.Reverted) {
	files := plain.Count(len(preview.Changes), "file")
	effect := "This changes " + files + " as shown, and keeps the edits of later turns."
	if span.Of == control.Restore {
		effect = "This drops all later work, by any agent or by you, from " + files + " as shown."
	}
	reader.Banner = []string{effect + " It is a turn of its own, which can be undone."}
	if len(preview.Left) > 0 {
		reader.Warning = append(reader.Warning, "! "+leftAlone(preview.Left)+".")
	}
	for _, doubt := range preview.Doubts {
		reader.Warning = append(reader.Warning, "! Take care: "+doubt+".")
	}
	switch turn := m.sandbox().Turn; {
	case turn == nil || turn.Holder == control.Operator:
	case span.Of == control.Restore:
		reader.Warning = append(reader.Warning, "◇ It waits for "+turn.Holder+"'s turn, and drops what that changes too.")
	default:
		reader.Warning = append(reader.Warning, "◇ It waits for "+turn.Holder+"'s turn.")
	}
}

func leftAlone(paths []string) string {
	return "not stored, so left alone: " + plain.Some(paths, maxNamed)
}

func (m *model) conflictAlert(span control.Span, conflicts []control.RevertConflict) *panel.Alert {
	alert := &panel.Alert{
		Title: fmt.Sprintf("Turn %d cannot be undone", span.Turn),
		Text:  "Later edits overlap it in " + plain.Count(len(conflicts), "file") + ". Nothing was changed.",
	}
	for _, conflict := range conflicts[:min(len(conflicts), maxNamed)] {
		var turns []string
		for _, turn := range slices.Backward(conflict.Turns) {
			turns = append(turns, "turn "+strconv.Itoa(turn))
		}
		if len(turns) == 0 {
			turns = []string{"changed since the last turn"}
		}
		alert.Details = append(alert.Details, conflict.Path+": "+plain.Some(turns, maxNamed))
	}
	if more := len(conflicts) - maxNamed; more > 0 {
		alert.Details = append(alert.Details, fmt.Sprintf("and %d more", more))
	}
	alert.Details = append(alert.Details, "", "In the history ("+m.key("history")+"), undo those turns first, newest first, or restore ("+m.key("restore")+") the turn before this one.")
	return alert
}

// revert needs force for the doubts that its preview has shown.
func (m *model) revert(span control.Span, force bool, preview *page) tea.Cmd {
	var result control.Reverted
	name := m.sandboxes.Selected()
	m.close(preview)
	return m.begin(operation{
		sandbox: name, status: "Changing the files…",
		call: func(ctx context.Context) (err error) {
			result, err = m.client.Revert(ctx, name, span, control.RevertOptions{Force: force, OnWait: m.stepAside(ctx, "the "+string(span.Of))})
			return err
		},
		done: func() tea.Cmd {
			did := fmt.Sprintf("undid turn %d", span.Turn)
			if span.Of == control.Restore {
				did = "restored the files as they were " + moment(span.Turn)
			}
			switch {
			case len(result.Conflicts) > 0: // No dialog: after a wait, the user is elsewhere.
				var paths []string
				for _, conflict := range result.Conflicts {
					paths = append(paths, conflict.Path)
				}
				m.complain(fmt.Sprintf("turn %d was not undone: later edits overlap it in %s", span.Turn, plain.Some(paths, maxNamed)))
			case len(result.Left) > 0:
				m.complain(did + "; " + leftAlone(result.Left))
			default:
				m.inform(fmt.Sprintf("%s, in turn %d", did, result.Turn))
			}
			return nil
		},
	})
}
