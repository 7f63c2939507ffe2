package tui

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

func (m *model) undo() tea.Cmd {
	number, _ := m.turnInView()
	return m.previewRevert(revertChoice{Span: control.Span{Turn: number, Of: control.Undo}}, &page{})
}

func (m *model) restore() tea.Cmd {
	number, _ := m.turnInView()
	return m.previewRevert(revertChoice{Span: control.Span{Turn: number, Of: control.Restore}}, &page{})
}

// A revertChoice is an undo or a restore, and the files that it is about.
type revertChoice struct {
	control.Span
	// files is nil until the first preview has listed them.
	files []panel.CheckRow
	// conflicts are left out, so that the rest can be undone.
	conflicts []control.RevertConflict
}

// The notes beside a file in the choice.
const savedInEditor, committedSince = "saved from Vim", "committed since"

func (c revertChoice) options() (opts control.RevertOptions) {
	for _, conflict := range c.conflicts {
		opts.Except = append(opts.Except, conflict.Path)
	}
	for _, file := range c.files {
		switch {
		case file.Note == savedInEditor && file.Checked: // It is left unless it is named.
			opts.Paths = append(opts.Paths, file.Path)
		case file.Note != savedInEditor && !file.Checked:
			opts.Except = append(opts.Except, file.Path)
		}
	}
	if len(opts.Paths) > 0 {
		opts.Paths = append(opts.Paths, ".")
	}
	return opts
}

func filesToChoose(preview control.Reverted) (rows []panel.CheckRow) {
	for _, path := range preview.Left {
		if preview.LeftBecause[path] == checkpoint.SavedInEditor {
			rows = append(rows, panel.CheckRow{Path: path, Note: savedInEditor})
		}
	}
	for _, change := range preview.Changes {
		row := panel.CheckRow{Path: change.Path, Note: string(change.Kind), Checked: true}
		if slices.ContainsFunc(preview.Committed, func(file checkpoint.Committed) bool { return file.Path == change.Path }) {
			row.Note = committedSince
		}
		if !strings.HasSuffix(change.Path, "/") { // Leaving a folder out would leave out all in it.
			rows = append(rows, row)
		}
	}
	return rows
}

// previewRevert shows in p what a choice would change, and asks.
func (m *model) previewRevert(choice revertChoice, p *page) tea.Cmd {
	var preview control.Reverted
	var reader *panel.Reader
	title := "Undo " + m.describe(choice.Turn) + "?"
	if choice.Of == control.Restore {
		title = "Restore every file as it was " + moment(choice.Turn) + "?"
	}
	rehearse := func(ctx context.Context, name string) (err error) {
		opts := choice.options()
		opts.DryRun = true
		preview, err = m.client.Revert(ctx, name, choice.Span, opts)
		choice.conflicts = slices.Concat(choice.conflicts, preview.Conflicts)
		return err
	}
	return m.load("Working out what would change…", func(ctx context.Context, name string) error {
		err := rehearse(ctx, name)
		if err == nil && len(preview.Conflicts) > 0 {
			err = rehearse(ctx, name)
		}
		if err != nil {
			return err
		}
		opts := choice.options()
		reader, err = m.readDiff(ctx, name, title, control.DiffOptions{Span: choice.Span, Paths: opts.Paths, Except: opts.Except})
		return err
	}, func() tea.Cmd {
		if choice.files == nil {
			choice.files = filesToChoose(preview)
		}
		m.close(p)
		nothing, caveats := "nothing to "+string(choice.Of)+": ", slices.Concat(preview.Doubts, plain.Left(preview, maxNamed))
		switch {
		case len(preview.Changes) > 0:
			m.explainRevert(reader, choice, preview)
			yes := func(m *model) tea.Cmd { return m.revert(choice, len(preview.Doubts) > 0, p) }
			choose := action{
				group: here, title: "Choose the files to " + string(choice.Of), keys: []string{"c"}, hint: "choose files",
				urgent: true, hintIn: onPage, run: func(m *model) tea.Cmd { return m.chooseFiles(choice, p) },
			}
			p.Page, p.actions = reader, append(previewActions(reader, choice.Span, yes), choose)
			return m.push(p)
		case len(choice.conflicts) > 0:
			return m.ask(m.conflictAlert(choice.Span, choice.conflicts), nil)
		case len(choice.files) > 0:
			return m.chooseFiles(choice, p)
		case len(caveats) > 0:
			m.complain(nothing + strings.Join(caveats, "; "))
		case len(preview.NotCovered) > 0:
			m.inform(nothing + "no recorded file differs; " + plain.NotCovered(preview.NotCovered, maxNamed))
		default:
			m.inform(nothing + "the files are that way already")
		}
		return nil
	})
}

// chooseFiles previews the new choice in place of p.
func (m *model) chooseFiles(choice revertChoice, p *page) tea.Cmd {
	if len(choice.files) == 0 {
		m.inform("there is no file to choose: only folders change")
		return nil
	}
	list := &panel.Checklist{Title: "Which files to " + string(choice.Of) + "?", Rows: slices.Clone(choice.files)}
	return m.ask(list, func() tea.Cmd {
		choice.files = list.Rows
		return m.previewRevert(choice, p)
	})
}

// explainRevert puts the gravest warning first, since a small screen cuts the rest off.
func (m *model) explainRevert(reader *panel.Reader, choice revertChoice, preview control.Reverted) {
	files := plain.Count(len(preview.Changes), "file")
	if slices.ContainsFunc(choice.files, func(file panel.CheckRow) bool { return !file.Checked }) {
		files = fmt.Sprintf("%d of %s", len(preview.Changes), plain.Count(len(choice.files), "file"))
	}
	effect := "This changes " + files + " as shown, and keeps the edits of later turns."
	if choice.Of == control.Restore {
		effect = "This drops all later work, by any agent or by you, from " + files + " as shown."
	}
	reader.Banner = []string{effect + " It is a turn of its own, which can be undone."}
	warn := func(text string) { reader.Warning = append(reader.Warning, text) }
	for _, doubt := range preview.Doubts {
		warn("! Take care: " + doubt + ".")
	}
	switch turn := m.sandbox().Turn; {
	case turn == nil || turn.Holder == control.Operator:
	case choice.Of == control.Restore:
		warn("◇ It waits for " + turn.Holder + "'s turn, and drops what that changes too.")
	default:
		warn("◇ It waits for " + turn.Holder + "'s turn.")
	}
	if len(choice.conflicts) > 0 {
		warn("! Left out, since later edits overlap it: " + plain.Some(conflictPaths(choice.conflicts), maxNamed) + ".")
	}
	var committed []string
	for _, file := range preview.Committed {
		committed = append(committed, file.String())
	}
	if len(committed) > 0 && choice.Of == control.Restore { // An undo has them among its doubts.
		warn("! Committed since: " + plain.Some(committed, maxNamed) + ".")
	}
	for _, clause := range plain.Left(preview, maxNamed) {
		warn("! Left alone: " + clause + ".")
	}
	if len(preview.Unlinked) > 0 {
		warn("! These " + plain.Unlinked(preview.Unlinked, maxNamed) + ".")
	}
	if len(preview.NotCovered) > 0 {
		warn("◇ These are " + plain.NotCovered(preview.NotCovered, maxNamed) + ".")
	}
}

func conflictPaths(conflicts []control.RevertConflict) (paths []string) {
	for _, conflict := range conflicts {
		paths = append(paths, conflict.Path)
	}
	return paths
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
func (m *model) revert(choice revertChoice, force bool, preview *page) tea.Cmd {
	var result control.Reverted
	name, span, opts := m.sandboxes.Selected(), choice.Span, choice.options()
	m.close(preview)
	return m.begin(operation{
		sandbox: name, status: "Changing the files…",
		call: func(ctx context.Context) (err error) {
			opts.Force, opts.OnWait = force, m.stepAside(ctx, "the "+string(span.Of))
			result, err = m.client.Revert(ctx, name, span, opts)
			return err
		},
		done: func() tea.Cmd {
			did := fmt.Sprintf("undid turn %d", span.Turn)
			if span.Of == control.Restore {
				did = "restored the files as they were " + moment(span.Turn)
			}
			switch {
			case len(result.Conflicts) > 0: // No dialog: after a wait, the user is elsewhere.
				paths := plain.Some(conflictPaths(result.Conflicts), maxNamed)
				m.complain(fmt.Sprintf("turn %d was not undone: later edits overlap it in %s", span.Turn, paths))
			case len(result.Left) > 0:
				m.complain(did + "; left alone: " + plain.Some(result.Left, maxNamed))
			default:
				m.inform(fmt.Sprintf("%s, in turn %d", did, result.Turn))
			}
			return nil
		},
	})
}
