package tui

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

const (
	// The most that is read of a diff and of a file, and how many turns are listed.
	maxDiff, maxFile = 32 << 20, 4 << 20
	historyTurns     = 1000
	// sniffed is how far a NUL makes a file binary, as in git.
	sniffed = 8000
	// maxNamed is how many things a sentence lists.
	maxNamed = 6
)

// load is an operation on the selected sandbox that fetches something to show.
func (m *model) load(status string, fetch func(ctx context.Context, sandbox string) error, show func() tea.Cmd) tea.Cmd {
	name := m.sandboxes.Selected()
	return m.begin(operation{
		sandbox: name, status: status,
		call: func(ctx context.Context) error { return fetch(ctx, name) },
		done: func() tea.Cmd {
			if m.sandboxes.Selected() != name { // It has gone meanwhile.
				return nil
			}
			return show()
		},
	})
}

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

func (m *model) readDiff(ctx context.Context, sandbox, title string, span control.Span) (*panel.Reader, error) {
	stream, err := m.client.Diff(ctx, sandbox, control.DiffOptions{Span: span, NoBinary: true})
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
		reader, err = m.readDiff(ctx, name, title, control.Span{Turn: number})
		return err
	}, func() tea.Cmd {
		reader.Show(path)
		return m.push(&page{Page: reader, actions: diffActions(reader), turn: func() (int, bool) { return number, number > 0 }})
	})
}

func (m *model) findFile() tea.Cmd {
	var finder *panel.Finder
	return m.load("Listing the files…", func(ctx context.Context, name string) error {
		paths, err := m.client.Paths(ctx, name)
		finder = panel.NewFinder(paths)
		return err
	}, func() tea.Cmd {
		return m.ask(finder, func() tea.Cmd { return m.showFile(finder.Chosen()) })
	})
}

func (m *model) showFile(path string) tea.Cmd {
	var reader *panel.Reader
	back := m.dialog
	return m.load("Reading…", func(ctx context.Context, name string) error {
		turns, err := m.client.Turns(ctx, name, control.TurnsOptions{Path: path})
		if err != nil {
			return err
		}
		reader = m.readFile(ctx, name, path)
		reader.Banner = []string{touchedBy(turns)}
		return ctx.Err()
	}, func() tea.Cmd {
		return m.push(&page{Page: reader, actions: fileActions(reader), path: path, back: back})
	})
}

// readFile shows a failure in the page, since a file that has gone still has its turns.
func (m *model) readFile(ctx context.Context, sandbox, path string) *panel.Reader {
	var content string
	var cut bool
	stream, err := m.client.GetFile(ctx, sandbox, path)
	if err == nil {
		content, cut, err = readUpTo(stream, maxFile)
	}
	empty := "It is empty."
	if err != nil {
		content, cut, empty = "", false, "It cannot be read: "+plain.Line(err.Error())
	} else if strings.Contains(content[:min(len(content), sniffed)], "\x00") {
		content, cut, empty = "", false, "It is binary. `baton file get` copies it out."
	}
	reader := panel.NewFile(path, content)
	if reader.Empty = empty; cut {
		reader.Warning = []string{"This is only the first " + plain.Bytes(maxFile) + ". `baton file get` prints it all."}
	}
	return reader
}

func touchedBy(turns []control.TurnRecord) string {
	if len(turns) == 0 {
		return "No turn has changed it."
	}
	var names []string
	for _, turn := range slices.Backward(turns) {
		names = append(names, fmt.Sprintf("%d (%s)", turn.Number, plain.Author(turn)))
	}
	return "Changed in " + plain.Count(len(turns), "turn") + ": " + plain.Some(names, maxNamed) + "."
}

// fork begins at the page's turn. Without a page it is of the files as they are.
func (m *model) fork() tea.Cmd {
	source, opts := m.sandbox().Name, control.ForkOptions{}
	name, from := unique(nameFrom(source, "sandbox")+"-fork", m.names), source
	if number, ok := m.turnInView(); ok && m.front() != nil && !m.inProgress(number) {
		opts.At, from = &number, source+" as it was "+moment(number)
	}
	var skipped []workspace.Skip
	return m.begin(operation{
		sandbox: name, status: plain.Progress(workspace.Progress{}),
		call: func(ctx context.Context) error {
			opts.OnProgress = func(p workspace.Progress) { m.tell(ctx, statusMsg{text: plain.Progress(p)}) }
			opts.OnSkipped = func(skips []workspace.Skip) { skipped = skips }
			_, err := m.client.Fork(ctx, source, name, opts)
			return err
		},
		done: func() tea.Cmd {
			m.sandboxes.Select(name)
			m.focus, m.pages = areaAgents, nil
			if m.inform("forked " + from + "; F flushes it back"); len(skipped) > 0 {
				m.inform("forked " + from + ", without " + plain.Skips(skipped))
			}
			return nil
		},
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
