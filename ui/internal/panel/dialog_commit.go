package panel

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func commitAction() Action {
	helps := func(s *Scene) bool {
		page, reading := s.Page.(*readerPage)
		return s.Git.Uncommitted > 0 && (s.Page == nil || isA[*historyPage](s.Page) || (reading && !page.whole))
	}
	return act("commit", "G", "Commit turns", openCommit).onPages().needs(needSandbox).
		urgentHint("commit", AgentsID, TurnID, ChangesID, OnPage).hintIf(helps)
}

// commitDialog lets the user choose among the uncommitted turns, and edit the message.
type commitDialog struct {
	// turns are newest first.
	turns  []control.TurnRecord
	chosen []int
	text   *Text
	// preview is the result of a dry run for the turns in previewed. obstacle, if set, says why those cannot be committed.
	preview   control.Commit
	previewed []int
	obstacle  string
	// failure is why the last attempt failed, and output what git and its hooks printed in it.
	failure string
	output  []string

	// writing means that keys go to the message, and not to the list of turns.
	writing        bool
	cursor, offset int
	// scroll is the first line on view of the files or of git's output. room is how many of those lines fitted when last drawn.
	scroll, room int
}

// openCommit opens the dialog on the turns that have changes left to commit.
func openCommit(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, sandbox string) ([]control.TurnRecord, error) {
		states, err := s.Client.Git.Turns(ctx, sandbox)
		if err != nil {
			return nil, err
		}
		return pendingTurns(states, func(last int) ([]control.TurnRecord, error) {
			return s.Client.Turns(ctx, sandbox, control.TurnsOptions{Last: last, Brief: true})
		})
	}
	return load(s, "Asking git…", fetch, func(s *Scene, pending []control.TurnRecord) tea.Msg {
		switch {
		case len(pending) > 0:
			s.checkout.lastDialog = newCommitDialog(s, pending)
			return s.checkout.lastDialog.refresh(s)
		case s.Sandbox.Turn != nil:
			return Complain(fmt.Sprintf("no turn that has ended is uncommitted, and turn %d is still going on", s.Sandbox.Turn.Number))
		}
		return Inform("no turn has changes that are left to commit")
	})
}

// pendingTurns returns the records of the turns that states calls uncommitted, newest first. newest returns the last turns
// of the history, oldest first. A history can be long, so it is read only about as far back as those turns go.
func pendingTurns(states map[int]control.GitTurn, newest func(last int) ([]control.TurnRecord, error)) ([]control.TurnRecord, error) {
	const firstBatch, growth = 50, 4
	wanted := 0
	for _, state := range states {
		if state.Pending() {
			wanted++
		}
	}
	for last := max(firstBatch, wanted); ; last *= growth {
		turns, err := newest(last)
		if err != nil {
			return nil, err
		}
		pending := only(turns, func(t control.TurnRecord) bool { return states[t.Number].Pending() })
		if len(pending) == wanted || len(turns) < last {
			slices.Reverse(pending)
			return pending, nil
		}
	}
}

// newCommitDialog begins with the scene's turn chosen. If the user edited a message for that turn in the last dialog, the
// message and its choice of turns come back.
func newCommitDialog(s *Scene, pending []control.TurnRecord) *commitDialog {
	d := &commitDialog{turns: pending, text: NewText("The commit's message")}
	at := d.index(s.Turn)
	d.cursor = max(at, 0)
	pointed := d.turns[d.cursor].Number
	if at >= 0 || s.Page == nil { // On a page the user has chosen the turn, and no other is meant.
		d.chosen = []int{pointed}
	}
	if old := s.checkout.lastDialog; old != nil && old.edited() && slices.Contains(old.chosen, pointed) {
		d.text, d.preview = old.text, old.preview
		d.chosen = only(old.chosen, func(number int) bool { return d.index(number) >= 0 })
	}
	return d
}

// index returns the row of the turn with that number, or -1.
func (d *commitDialog) index(number int) int {
	return slices.IndexFunc(d.turns, func(t control.TurnRecord) bool { return t.Number == number })
}

// edited reports whether the user has changed the proposed message.
func (d *commitDialog) edited() bool { return d.text.Value() != d.preview.Message }

// proceed runs whenever Update returns Accepted. It previews a choice of turns that has changed, and commits one that has been
// previewed.
func (d *commitDialog) proceed(s *Scene) tea.Msg {
	if !slices.Equal(d.chosen, d.previewed) {
		return d.refresh(s)
	}
	return d.commit(s)
}

// refresh previews the chosen turns. The proposed message follows them until the user edits it.
func (d *commitDialog) refresh(s *Scene) tea.Msg {
	opts := control.CommitOptions{Turns: slices.Clone(d.chosen), DryRun: true}
	var obstacle string
	fetch := func(ctx context.Context, sandbox string) (preview control.Commit, err error) {
		if len(opts.Turns) == 0 {
			obstacle = "Choose at least one turn."
		} else if preview, err = s.Client.Git.Commit(ctx, sandbox, opts); err != nil {
			obstacle = err.Error()
		}
		return preview, nil
	}
	return load(s, "Asking git…", fetch, func(s *Scene, preview control.Commit) tea.Msg {
		if !d.edited() || d.text.Value() == "" {
			d.text.SetValue(preview.Message)
			preview.Message = d.text.Value()
		}
		d.preview, d.previewed, d.obstacle = preview, opts.Turns, obstacle
		d.failure, d.output, d.scroll = "", nil, 0
		return ask(s, d, d.proceed)
	})
}

// commit has git commit the chosen turns. If that fails, the dialog comes back with what git printed.
func (d *commitDialog) commit(s *Scene) tea.Msg {
	var made control.Commit
	var failure error
	var output strings.Builder
	opts := control.CommitOptions{Turns: slices.Clone(d.chosen), Message: d.text.Value(), Output: &output}
	finish := func(now *Scene) tea.Msg {
		if made.ID != "" {
			s.checkout.lastDialog = nil
			s.checkout.commits++
			return reportCommit(made, failure)
		}
		d.failure, d.output = failure.Error(), printed(output.String())
		d.scroll = len(d.output) // The cause is most often at the end.
		if now.Dialog != nil || now.KeyMode != Steering || now.Sandbox.Name != s.Sandbox.Name {
			return Complain(d.failure) // The user has gone on to something else while it waited.
		}
		again := ask(now, d, d.proceed)
		again.Sudden = true
		return again
	}
	if d.preview.Signed { // Its passphrase may be asked for on the terminal.
		return Batch{closeDialog, s.lendTerminal(finish, func(ctx context.Context) {
			fmt.Printf("baton: signing the commit of %s; ctrl+c cancels\n", plain.Turns(opts.Turns))
			opts.Terminal, opts.Output = true, io.MultiWriter(&output, os.Stdout)
			opts.OnWait = func(place control.Place) {
				fmt.Printf("baton: its hooks wait for %s's turn\n", plain.Line(place.Holder))
			}
			made, failure = s.Client.Git.Commit(ctx, s.Sandbox.Name, opts)
		})}
	}
	return Operation{Sandbox: s.Sandbox.Name, Status: "Committing…", Done: finish, Call: func(ctx context.Context) error {
		s.Tidying.RLock()
		defer s.Tidying.RUnlock()
		opts.OnWait = s.stepAside(ctx, "the commit")
		made, failure = s.Client.Git.Commit(ctx, s.Sandbox.Name, opts)
		if made.ID != "" && ctx.Err() != nil { // It was cancelled too late, and nothing waits for its end any more.
			s.Send(Batch{closeDialog, finish})
		}
		return nil
	}}
}

func reportCommit(made control.Commit, failure error) tea.Msg {
	subject, _, _ := strings.Cut(made.Message, "\n")
	news := fmt.Sprintf("committed %s as %.7s", plain.Turns(made.Turns), made.ID)
	switch {
	case failure != nil:
		return &Ask{Dialog: &alertDialog{Text: failure.Error()}, Sudden: true}
	case len(made.Rewritten) > 0:
		return Complain(news + ", in which a hook changed " + plain.Some(made.Rewritten, maxNamed))
	}
	return Inform(news + ": " + subject)
}

// printed returns the last lines of a program's output, without colours, and without the text that a carriage return wrote over.
func printed(output string) (lines []string) {
	const most = 500
	for line := range strings.Lines(ansi.Strip(strings.TrimSpace(output))) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, strings.ReplaceAll(line[strings.LastIndexByte(line, '\r')+1:], "\t", "    "))
	}
	return lines[max(len(lines)-most, 0):]
}

// addNeededKey adds to the choice the uncommitted turns that the chosen ones build on.
const addNeededKey = "+"

func (d *commitDialog) Update(msg tea.Msg) Verdict {
	switch key := KeyName(msg); {
	case key == "esc" || key == "ctrl+c":
		return Dismissed
	case key == "enter" && d.obstacle == "" && d.text.Value() == "":
		d.failure, d.writing = "the message is empty", true
	case key == "enter" && (d.obstacle == "" || !slices.Equal(d.chosen, d.previewed)):
		return Accepted
	case key == "enter": // The obstacle is in the choice of turns.
		d.writing = false
	case key == "tab" || key == "shift+tab":
		d.writing = !d.writing
	case key == "pgup":
		d.scroll = max(d.scroll-d.room, 0)
	case key == "pgdown":
		d.scroll += d.room
	case WheelRows(msg) != 0:
		d.scroll = max(d.scroll+WheelRows(msg), 0)
	case d.writing:
		d.text.Update(msg)
	default:
		return d.choose(msg)
	}
	return Undecided
}

// choose handles a key in the list of turns. It returns Accepted when the choice needs a new preview: see proceed.
func (d *commitDialog) choose(msg tea.Msg) Verdict {
	before := d.chosen
	switch key := KeyName(msg); {
	case key == "space" || key == "x":
		d.chosen = toggled(d.chosen, d.turns[d.cursor].Number)
	case key == "a" && len(d.chosen) < len(d.turns):
		d.chosen = each(d.turns, func(t control.TurnRecord) int { return t.Number })
	case key == "a":
		d.chosen = nil
	case key == addNeededKey:
		d.chosen = slices.Concat(d.chosen, d.preview.Needs)
	default:
		d.cursor = max(0, min(d.cursor+rowsFor(msg), len(d.turns)-1))
	}
	d.chosen = slices.Compact(slices.Sorted(slices.Values(d.chosen)))
	// A choice can come back to the one on view, if the user cancelled the preview of another in between.
	if slices.Equal(d.chosen, before) || slices.Equal(d.chosen, d.previewed) {
		return Undecided
	}
	return Accepted
}
