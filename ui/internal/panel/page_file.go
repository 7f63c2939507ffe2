package panel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// sniffed is how much of a file is searched for a NUL that makes it binary, as in git.
const sniffed = 8000

// filePage is the page of one file's content.
type filePage struct {
	*Reader
	path string
}

func (p *filePage) Actions() []Action {
	return append(p.searchActions(), act("", "enter", "Turns that changed it", showHistory).looks().urgentHint("its turns", OnPage))
}

func (p *filePage) Contribute(s *Scene) { s.File = p.path }

func findFile(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, name string) (*finderDialog, error) {
		paths, err := s.Client.Paths(ctx, name)
		return newFinder(paths), err
	}
	return load(s, "Listing the files…", fetch, func(s *Scene, finder *finderDialog) tea.Msg {
		return ask(s, finder, func(s *Scene) tea.Msg { return showFile(s, finder.Chosen()) })
	})
}

// showFile opens a file. The dialog in which it was chosen, if any, comes back afterwards.
func showFile(s *Scene, path string) tea.Msg {
	fetch := func(ctx context.Context, name string) (*Reader, error) {
		turns, err := s.Client.Turns(ctx, name, control.TurnsOptions{Path: path})
		if err != nil {
			return nil, err
		}
		r := readFile(ctx, s, path)
		r.Banner = []string{touchedBy(turns)}
		return r, ctx.Err()
	}
	return load(s, "Reading…", fetch, func(_ *Scene, r *Reader) tea.Msg { return Push{Page: &filePage{r, path}, Under: s.Dialog} })
}

// readFile shows a failure in the page, since a file that has gone still has its turns.
func readFile(ctx context.Context, s *Scene, path string) *Reader {
	var content string
	var cut bool
	stream, err := s.Client.GetFile(ctx, s.Sandbox.Name, path)
	if err == nil {
		content, cut, err = readUpTo(stream, maxFile)
	}
	empty := "It is empty."
	if err != nil {
		content, cut, empty = "", false, "It cannot be read: "+plain.Line(err.Error())
	} else if strings.Contains(content[:min(len(content), sniffed)], "\x00") {
		content, cut, empty = "", false, "It is binary. `baton file get` copies it out."
	}
	r := NewFile(path, content)
	r.Empty = empty
	if cut {
		r.Warning = []string{"This is only the first " + plain.Bytes(maxFile) + ". `baton file get` prints it all."}
	}
	return r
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
