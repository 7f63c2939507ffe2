package panel

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

// The most that is read of a diff and of a file.
const maxDiff, maxFile = 32 << 20, 4 << 20

// readerPage is the page of a diff, or of one file's content.
type readerPage struct {
	*Reader
	about Subject
	// several means that the diff is of some turns, and neither of one nor of all.
	several bool
	feed    commentFeed
}

// Actions are in the order in which a footer that is short of room should offer them.
func (p *readerPage) Actions() []Action {
	if !p.whole {
		moves := p.diffActions() // The first goes from file to file.
		return slices.Concat(moves[:1], p.cursorActions(), p.reviewActions(), moves[1:], []Action{answerAction()})
	}
	return slices.Concat(p.blameActions(), p.cursorActions(), p.reviewActions(), p.searchActions())
}

func (p *readerPage) Contribute(s *Scene) { s.Subject = p.about }

func (r *Reader) searchActions() []Action {
	needSearch := func(*Scene) string { return unless(r.Filter() != "", "there is no search: press / to begin one") }
	return []Action{
		steerBothWays("Next, previous match", r.NextMatch, "n", "N").needs(needSearch).urgentHint("match", OnPage),
		filterAction("Search", "search"),
	}
}

func (r *Reader) diffActions() []Action {
	manyFiles := func(*Scene) bool { return len(r.patch.Files) > 1 }
	return slices.Concat([]Action{
		steerBothWays("Next, previous file", r.NextFile, "]", "[", "right", "left").hint("file", OnPage).hintIf(manyFiles),
		steerBothWays("Next, previous hunk", r.NextHunk, "}", "{").hint("hunk", OnPage),
	}, r.searchActions(), []Action{
		act("", "tab", "List of files", does(r.ToggleList)).looks().hint("files", OnPage).hintIf(manyFiles),
		act("", "s", "Side by side", does(r.ToggleSplit)).looks().hint("split", OnPage),
		act("", "o", "Read the whole file", r.showWhole).looks().needs(r.needFile),
	})
}

func (r *Reader) needFile(*Scene) string { return unless(r.Path() != "", "this diff has no file") }

func showTurnDiff(s *Scene) tea.Msg { return showDiff(s, s.Turn, s.File) }

// showDiff opens a turn's diff at a file. Turn zero is everything since the sandbox began.
func showDiff(s *Scene, turn int, path string) Operation {
	return showDiffAt(s, turn, func(r *Reader) { r.Show(path) })
}

func showDiffAt(s *Scene, turn int, goTo func(*Reader)) Operation {
	title := "Everything since " + s.Sandbox.Name + " began"
	if turn > 0 {
		title = "Diff of " + describe(s, turn)
	}
	fetch := func(ctx context.Context, _ string) (*Reader, error) {
		r, err := readDiff(ctx, s, title, control.DiffOptions{Span: control.Span{Turn: turn}})
		if err == nil {
			r.Banner = answerBanner(ctx, s, turn)
			r.addComments(ctx, s, Subject{Turn: turn})
			markSeen(ctx, s, turn, turn)
		}
		return r, err
	}
	return load(s, "Comparing…", fetch, func(_ *Scene, r *Reader) tea.Msg {
		goTo(r)
		return Push{Page: &readerPage{Reader: r, about: Subject{Turn: turn, HasTurn: turn > 0}}}
	})
}

func findTurn(s *Scene, number int) control.TurnRecord {
	return find(s.Turns, func(t control.TurnRecord) bool { return t.Number == number })
}

// describe names a turn, with what is known of it.
func describe(s *Scene, number int) string {
	name, record := fmt.Sprintf("turn %d", number), findTurn(s, number)
	if turn := s.Sandbox.Turn; turn != nil && turn.Number == number {
		name, record = name+" so far", control.TurnRecord{Number: number, Agent: turn.Holder, Command: turn.Command, Prompt: turn.Prompt}
	}
	if record.Number == 0 {
		return name
	}
	return name + " · " + credit(record)
}

func readDiff(ctx context.Context, s *Scene, title string, opts control.DiffOptions) (*Reader, error) {
	opts.NoBinary = true
	stream, err := s.Client.Diff(ctx, s.Sandbox.Name, opts)
	if err != nil {
		return nil, err
	}
	text, cut, err := readUpTo(stream, maxDiff)
	r := NewDiff(title, patch.Parse(text))
	r.Empty = "Nothing has changed. Press esc to go back."
	if cut {
		r.Warning = []string{"This is only the first " + plain.Bytes(maxDiff) + ". `baton diff` prints it all."}
	}
	return r, err
}

// readUpTo returns the start of a stream, and whether there was more.
func readUpTo(stream io.ReadCloser, limit int) (text string, cut bool, err error) {
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, int64(limit)+1))
	return string(data[:min(len(data), limit)]), len(data) > limit, err
}

// sniffed is how much of a file is searched for a NUL that makes it binary, as in git.
const sniffed = 8000

// showFile opens a file. The dialog in which it was chosen, if any, comes back afterwards.
func showFile(s *Scene, path string) Operation {
	fetch := func(ctx context.Context, name string) (*Reader, error) {
		turns, err := s.Client.Turns(ctx, name, control.TurnsOptions{Path: path, NoChanges: true})
		if err != nil {
			return nil, err
		}
		r := readFile(ctx, s, path)
		r.Banner = []string{touchedBy(turns)}
		return r, ctx.Err()
	}
	return load(s, "Reading…", fetch, func(_ *Scene, r *Reader) tea.Msg {
		return Push{Page: &readerPage{Reader: r, about: Subject{File: path}}, Under: s.Dialog}
	})
}

// showWhole opens the cursor's file at the cursor's line.
func (r *Reader) showWhole(s *Scene) tea.Msg {
	open, excerpt, line := showFile(s, r.Path()), excerptOf(s.Subject, r.Path(), r.nearestKept()), 0
	read := open.Call
	open.Call = func(ctx context.Context) error {
		line, _ = lineNow(ctx, s, excerpt) // The file is worth reading from any line.
		return read(ctx)
	}
	return thenInReader(open, func(file *readerPage) {
		file.showRow(slices.IndexFunc(file.rows, func(at row) bool { return at.isCode() && at.left == line-1 }))
	})
}

// thenInReader has goTo move about in the page that an operation opens.
func thenInReader(open Operation, goTo func(*readerPage)) Operation {
	open.Done = Batch{open.Done, func(s *Scene) tea.Msg {
		if page, ok := s.Page.(*readerPage); ok {
			goTo(page)
		}
		return nil
	}}
	return open
}

// readFile returns a reader for a file. A failure becomes the reader's text, since a file that has gone still has turns to show.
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
	r.addComments(ctx, s, Subject{})
	r.addBlame(ctx, s)
	if cut {
		r.Warning = []string{"This is only the first " + plain.Bytes(maxFile) + ". `baton file get` prints it all."}
	}
	return r
}

func touchedBy(turns []control.TurnRecord) string {
	if len(turns) == 0 {
		return "No turn has changed it."
	}
	names := each(turns, func(turn control.TurnRecord) string { return fmt.Sprintf("%d (%s)", turn.Number, plain.Author(turn)) })
	slices.Reverse(names)
	return "Changed in " + plain.Count(len(turns), "turn") + ": " + plain.Some(names, maxNamed) + "."
}
