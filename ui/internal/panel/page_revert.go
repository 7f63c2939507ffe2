package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/plain"
)

// revertPage is the page that shows what an undo or a restore would change, and asks.
type revertPage struct {
	*Reader
	choice  revertChoice
	preview control.Reverted
	// undone is the record of the turn that an undo takes back, if that is known.
	undone control.TurnRecord
}

func newRevert(turn int, of control.Action) *revertPage {
	return &revertPage{choice: revertChoice{Span: control.Span{Turn: turn, Of: of}}}
}

// answers are y and n, as for any question. So on this page n never goes to the next match.
func (p *revertPage) answers() []Action {
	return []Action{
		act("", "y", "Yes, "+string(p.choice.Of), p.revert).urgentHint(string(p.choice.Of), OnPage),
		act("", "n", "No, change nothing", asks(Back{})).urgentHint("cancel", OnPage),
	}
}

func (p *revertPage) Actions() []Action {
	actions := slices.Concat(p.answers(), slices.DeleteFunc(p.diffActions(), func(a Action) bool { return a.HasKey("n") }))
	if p.choice.only != "" {
		return actions
	}
	return append(actions, act("", "c", "Choose the files to "+string(p.choice.Of), p.chooseFiles).urgentHint("choose files", OnPage))
}

// A revertChoice is an undo or a restore, and the files that it is about.
type revertChoice struct {
	control.Span
	// only is the one file of an undo that was asked for in a diff, and lines, unless zero, the part of that.
	only  string
	lines checkpoint.Lines
	// files is nil until the first preview has listed them.
	files []checkRow
	// conflicts are left out, so that the rest can be undone.
	conflicts []control.RevertConflict
}

// These notes stand beside a file in the choice.
const savedInEditor, committedSince = "saved from Vim", "committed since"

func (c revertChoice) options() (opts control.RevertOptions) {
	if c.only != "" {
		return control.RevertOptions{Paths: []string{c.only}, Lines: c.lines}
	}
	opts.Except = conflictPaths(c.conflicts)
	for _, file := range c.files {
		switch {
		case file.Note == savedInEditor && file.Checked: // The supervisor leaves such a file alone unless it is named.
			opts.Paths = append(opts.Paths, file.Path)
		case file.Note != savedInEditor && !file.Checked:
			opts.Except = append(opts.Except, file.Path)
		}
	}
	if len(opts.Paths) > 0 { // Naming those files must not leave the others out.
		opts.Paths = append(opts.Paths, ".")
	}
	return opts
}

// part returns words such as "cart.js from ", to stand before "turn 3" in a sentence. It is empty if the undo is of the whole turn.
func (c revertChoice) part() string {
	switch {
	case c.lines != checkpoint.Lines{}:
		return "some lines of " + c.only + " from "
	case c.only != "":
		return c.only + " from "
	}
	return ""
}

// filesToChoose lists the files of a preview for the user to choose among. Those saved from an editor begin unchosen.
func filesToChoose(preview control.Reverted) (rows []checkRow) {
	for _, path := range preview.Left {
		if preview.LeftBecause[path] == checkpoint.SavedInEditor {
			rows = append(rows, checkRow{Path: path, Note: savedInEditor})
		}
	}
	for _, change := range preview.Changes {
		row := checkRow{Path: change.Path, Note: string(change.Kind), Checked: true}
		if slices.ContainsFunc(preview.Committed, func(file checkpoint.Committed) bool { return file.Path == change.Path }) {
			row.Note = committedSince
		}
		if !strings.HasSuffix(change.Path, "/") { // Leaving a folder out would leave out all in it.
			rows = append(rows, row)
		}
	}
	return rows
}

// open works out what would change, and shows the page.
func (p *revertPage) open(s *Scene) tea.Msg { return p.show(s, p.choice) }

// show previews a choice, in place of what the page has shown so far.
func (p *revertPage) show(s *Scene, choice revertChoice) tea.Msg {
	title := "Undo " + choice.part() + describe(s, choice.Turn) + "?"
	if choice.Of == control.Restore {
		title = "Restore every file as it was " + momentAfter(choice.Turn) + "?"
	}
	fetch := func(ctx context.Context, _ string) (next revertPage, err error) {
		next.choice = choice
		err = next.rehearse(ctx, s)
		if choice.only != "" && len(next.preview.Conflicts) > 0 { // Nothing else is left to undo.
			next.preview.Changes = nil
			return next, err
		}
		if err == nil && len(next.preview.Conflicts) > 0 { // The second run leaves those files out.
			err = next.rehearse(ctx, s)
		}
		if err != nil {
			return next, err
		}
		if choice.Of == control.Undo {
			next.undone = fetchTurn(ctx, s, choice.Turn)
		}
		opts := next.choice.options()
		diff := control.DiffOptions{Span: choice.Span, Paths: opts.Paths, Except: opts.Except, Lines: opts.Lines}
		next.Reader, err = readDiff(ctx, s, title, diff)
		return next, err
	}
	return load(s, "Working out what would change…", fetch, func(s *Scene, next revertPage) tea.Msg {
		*p = next
		if p.choice.files == nil && p.choice.only == "" {
			p.choice.files = filesToChoose(p.preview)
		}
		return Batch{Close(p), p.present(s)}
	})
}

// fetchTurn returns a turn's record, or the zero value if that cannot be had. The scene has only the latest.
func fetchTurn(ctx context.Context, s *Scene, number int) control.TurnRecord {
	if record := findTurn(s, number); record.Number != 0 {
		return record
	}
	turns, _ := s.Client.Turns(ctx, s.Sandbox.Name, control.TurnsOptions{Last: historyTurns, Brief: true})
	return find(turns, func(t control.TurnRecord) bool { return t.Number == number })
}

// rehearse makes a dry run of the choice. It notes any conflicts, so that the next run leaves those files out.
func (p *revertPage) rehearse(ctx context.Context, s *Scene) (err error) {
	opts := p.choice.options()
	opts.DryRun = true
	p.preview, err = s.Client.Revert(ctx, s.Sandbox.Name, p.choice.Span, opts)
	p.choice.conflicts = slices.Concat(p.choice.conflicts, p.preview.Conflicts)
	return err
}

// present opens the page if anything would change, and otherwise says why nothing would.
func (p *revertPage) present(s *Scene) tea.Msg {
	nothing, caveats := "nothing to "+string(p.choice.Of)+": ", slices.Concat(p.preview.Doubts, plain.Left(p.preview, maxNamed))
	switch {
	case len(p.preview.Changes) > 0:
		p.explain(s)
		return Push{Page: p}
	case len(p.choice.conflicts) > 0:
		return ask(s, conflictAlert(s, p.choice), nil)
	case len(p.choice.files) > 0:
		return p.chooseFiles(s)
	case len(caveats) > 0:
		return Complain(nothing + strings.Join(caveats, "; "))
	case len(p.preview.NotCovered) > 0:
		return Inform(nothing + "no recorded file differs; " + plain.NotCovered(p.preview.NotCovered, maxNamed))
	}
	return Inform(nothing + "the files are that way already")
}

func (p *revertPage) chooseFiles(s *Scene) tea.Msg {
	choice := p.choice
	if len(choice.files) == 0 {
		return Inform("there is no file to choose: only folders change")
	}
	list := &checklistDialog{Title: "Which files to " + string(choice.Of) + "?", Verb: "preview", Rows: slices.Clone(choice.files)}
	return ask(s, list, func(s *Scene) tea.Msg {
		choice.files = list.Rows
		return p.show(s, choice)
	})
}

// explain says what the revert does. It puts the gravest warning first, since a small screen cuts the rest off.
func (p *revertPage) explain(s *Scene) {
	choice, preview := p.choice, p.preview
	files := plain.Count(len(preview.Changes), "file")
	if slices.ContainsFunc(choice.files, func(file checkRow) bool { return !file.Checked }) {
		files = fmt.Sprintf("%d of %s", len(preview.Changes), plain.Count(len(choice.files), "file"))
	}
	effect := "This changes " + files + " as shown, and keeps the edits of later turns."
	if choice.Of == control.Restore {
		effect = "This drops all later work, by any agent or by you, from " + files + " as shown."
	}
	p.Banner = []string{effect + " It is a turn of its own, which can be undone."}
	if heldInCheckout(p.undone) {
		p.Banner = append(p.Banner, "Anything that you saved during that turn is part of it.")
	}
	warn := func(text string) { p.Warning = append(p.Warning, text) }
	for _, doubt := range preview.Doubts {
		warn("! Take care: " + doubt + ".")
	}
	switch turn := s.Sandbox.Turn; {
	case turn == nil || turn.Holder == control.Operator:
	case choice.Of == control.Restore:
		warn("◇ It waits for " + turn.Holder + "'s turn, and drops what that changes too.")
	default:
		warn("◇ It waits for " + turn.Holder + "'s turn.")
	}
	if len(choice.conflicts) > 0 {
		warn("! Left out, since later edits overlap it: " + plain.Some(conflictPaths(choice.conflicts), maxNamed) + ".")
	}
	committed := each(preview.Committed, checkpoint.Committed.String)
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

// heldInCheckout reports whether an agent worked in the checkout itself during a turn. baton cannot tell its writes from the user's then.
func heldInCheckout(t control.TurnRecord) bool {
	return t.Agent != "" && t.Agent != control.Operator && t.DraftedAt.IsZero()
}

func conflictPaths(conflicts []control.RevertConflict) []string {
	return each(conflicts, func(conflict control.RevertConflict) string { return conflict.Path })
}

func conflictAlert(s *Scene, choice revertChoice) *alertDialog {
	conflicts := choice.conflicts
	alert := &alertDialog{
		Title: fmt.Sprintf("Turn %d cannot be undone", choice.Turn),
		Text:  "Later edits overlap it in " + plain.Count(len(conflicts), "file") + ". Nothing was changed.",
	}
	if choice.only != "" {
		alert.Title = fmt.Sprintf("That part of turn %d cannot be undone", choice.Turn)
	}
	for _, conflict := range conflicts[:min(len(conflicts), maxNamed)] {
		turns := each(conflict.Turns, func(turn int) string { return "turn " + strconv.Itoa(turn) })
		slices.Reverse(turns)
		alert.Details = append(alert.Details, conflict.Path+": "+cmp.Or(plain.Some(turns, maxNamed), "changed since the last turn"))
	}
	if more := len(conflicts) - maxNamed; more > 0 {
		alert.Details = append(alert.Details, fmt.Sprintf("and %d more", more))
	}
	alert.Details = append(alert.Details, "", "In the history ("+s.key("history")+"), undo those turns first, newest first, "+
		"or restore ("+s.key("restore")+") the turn before this one.")
	return alert
}

// revert carries the choice out. It overrules the doubts that the page has shown.
func (p *revertPage) revert(s *Scene) tea.Msg {
	var result control.Reverted
	span, opts := p.choice.Span, p.choice.options()
	opts.Force = len(p.preview.Doubts) > 0
	report := func(*Scene) tea.Msg { return p.outcome(result) }
	revert := change(s, report, func(ctx context.Context, name string) (err error) {
		opts.OnWait = s.stepAside(ctx, "the "+string(span.Of))
		result, err = s.Client.Revert(ctx, name, span, opts)
		return err
	})
	revert.Status = "Changing the files…"
	return Batch{Close(p), revert}
}

// outcome words the result for the footer. It is no dialog, since after a wait the user is elsewhere.
func (p *revertPage) outcome(result control.Reverted) tea.Msg {
	span := p.choice.Span
	if len(result.Conflicts) > 0 {
		paths := plain.Some(conflictPaths(result.Conflicts), maxNamed)
		return Complain(fmt.Sprintf("turn %d was not undone: later edits overlap it in %s", span.Turn, paths))
	}
	did := fmt.Sprintf("undid %sturn %d", p.choice.part(), span.Turn)
	if span.Of == control.Restore {
		did = "restored the files as they were " + momentAfter(span.Turn)
	}
	switch {
	case len(result.Changes) == 0 && len(result.Left) == 0:
		did = "nothing to " + string(span.Of) + ": the files are that way already"
	case len(result.Changes) == 0:
		did = "nothing was changed"
	case result.Turn > 0:
		did += fmt.Sprintf(", in turn %d", result.Turn)
	}
	if len(result.Left) > 0 {
		did += "; left alone: " + plain.Some(result.Left, maxNamed)
	}
	// The user has agreed to leave what the preview named, such as a watcher's output.
	if slices.ContainsFunc(result.Left, func(path string) bool { return !slices.Contains(p.preview.Left, path) }) {
		return Complain(did)
	}
	return Inform(did)
}
