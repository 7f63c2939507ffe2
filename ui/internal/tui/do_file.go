package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// sniffed is how far a NUL makes a file binary, as in git.
const sniffed = 8000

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
