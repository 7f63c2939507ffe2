package tui

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

const (
	// The most that is read of a diff and of a file, and how many turns are listed.
	maxDiff, maxFile = 32 << 20, 4 << 20
	historyTurns     = 1000
	// maxNamed is how many things a sentence lists.
	maxNamed = 6
)

// turnInView is the page's turn, or else the one in progress, or else the last.
func (m *model) turnInView() (number int, ok bool) {
	switch p, turn, history := m.front(), m.sandbox().Turn, m.turn.History; {
	case p != nil && p.turn == nil:
		return 0, false
	case p != nil:
		return p.turn()
	case m.changesFeed != nil && m.changes.Turn() > 0:
		return m.changes.Turn(), true
	case turn != nil:
		return turn.Number, true
	case len(history) > 0:
		return history[len(history)-1].Number, true
	}
	return 0, false
}

// describe names a turn, with what is known of it.
func (m *model) describe(number int) string {
	var record control.TurnRecord
	name := fmt.Sprintf("turn %d", number)
	if turn := m.sandbox().Turn; turn != nil && turn.Number == number {
		name, record = name+" so far", control.TurnRecord{Number: number, Agent: turn.Holder, Command: turn.Command, Prompt: turn.Prompt}
	} else if i := slices.IndexFunc(m.turn.History, func(t control.TurnRecord) bool { return t.Number == number }); i >= 0 {
		record = m.turn.History[i]
	} else {
		return name
	}
	return strings.TrimSuffix(name+" · "+plain.Author(record)+" · "+plain.Task(record), " · ")
}

type historyMsg struct {
	history *panel.History
	turns   []control.TurnRecord
}

func (m *model) showHistory() tea.Cmd {
	history, name := &panel.History{}, m.sandboxes.Selected()
	if p := m.front(); p != nil {
		history.Path = p.path
	}
	opts := control.TurnsOptions{Last: historyTurns, Path: history.Path}
	return m.load("Reading the history…", func(ctx context.Context, name string) error {
		turns, err := m.client.Turns(ctx, name, opts)
		history.Set(turns)
		return err
	}, func() tea.Cmd {
		// One that is open already makes way, so that going to and fro piles nothing up.
		m.pages = slices.DeleteFunc(m.pages, func(p *page) bool { return p.reload != nil && p.path == history.Path })
		return m.push(&page{
			Page: history, actions: historyActions(), path: history.Path,
			turn: func() (int, bool) { turn, ok := history.Selected(); return turn.Number, ok },
			reload: func() tea.Msg {
				if turns, err := m.client.Turns(m.ctx, name, opts); err == nil {
					return historyMsg{history, turns}
				}
				return nil // The watch reports whatever is wrong.
			},
		})
	})
}

// readUpTo returns the start of a stream, and whether there was more.
func readUpTo(stream io.ReadCloser, limit int) (text string, cut bool, err error) {
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, int64(limit)+1))
	return string(data[:min(len(data), limit)]), len(data) > limit, err
}

func (m *model) readDiff(ctx context.Context, sandbox, title string, opts control.DiffOptions) (*panel.Reader, error) {
	opts.NoBinary = true
	stream, err := m.client.Diff(ctx, sandbox, opts)
	if err != nil {
		return nil, err
	}
	text, cut, err := readUpTo(stream, maxDiff)
	reader := panel.NewDiff(title, patch.Parse(text))
	if reader.Empty = "Nothing has changed. Press esc to go back."; cut {
		reader.Warning = []string{"This is only the first " + plain.Bytes(maxDiff) + ". `baton diff` prints it all."}
	}
	return reader, err
}

func (m *model) showTurnDiff() tea.Cmd {
	number, _ := m.turnInView()
	if p := m.front(); p != nil {
		return m.showDiff(number, p.path)
	}
	if m.focus == areaChanges {
		return m.showDiff(number, m.changes.Selected())
	}
	return m.showDiff(number, "")
}

// showDiff opens a turn's diff at a file. Turn zero is everything.
func (m *model) showDiff(number int, path string) tea.Cmd {
	var reader *panel.Reader
	title := "Everything since " + m.sandbox().Name + " began"
	if number > 0 {
		title = "Diff of " + m.describe(number)
	}
	return m.load("Comparing…", func(ctx context.Context, name string) (err error) {
		reader, err = m.readDiff(ctx, name, title, control.DiffOptions{Span: control.Span{Turn: number}})
		return err
	}, func() tea.Cmd {
		reader.Show(path)
		return m.push(&page{Page: reader, actions: diffActions(reader), turn: func() (int, bool) { return number, number > 0 }})
	})
}

func (m *model) inProgress(number int) bool {
	return slices.ContainsFunc([]*control.Turn{m.sandbox().Turn, m.sandbox().Paused}, func(t *control.Turn) bool { return t != nil && t.Number == number })
}

func moment(turn int) string {
	if turn == 0 {
		return "at the beginning"
	}
	return fmt.Sprintf("after turn %d", turn)
}
