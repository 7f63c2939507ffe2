package panel

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// side is whose version of a conflicting path stays.
type side int

const (
	keepBoth side = iota
	keepHost
	keepCopy
	sideCount
)

var sideNames = [sideCount]string{"leave both", "keep the host's", "keep the copy's"}

// flushDialog shows what a flush will write, and lets the user settle its conflicts.
type flushDialog struct {
	sandbox control.Sandbox
	preview workspace.FlushResult
	sides   []side
	// cursor counts the conflicts, and then the changes.
	cursor, offset int
}

func (s *Scene) previewFlush(ctx context.Context, name string) (workspace.FlushResult, error) {
	s.tell(ctx, "Comparing the copy with its folder…")
	return s.Client.Flush(ctx, name, control.FlushOptions{FlushOptions: workspace.FlushOptions{DryRun: true}})
}

func flush(s *Scene) tea.Msg {
	return load(s, "", s.previewFlush, func(_ *Scene, preview workspace.FlushResult) tea.Msg {
		switch {
		case len(preview.Changes)+len(preview.Conflicts) > 0:
			dialog := &flushDialog{sandbox: s.Sandbox, preview: preview, sides: make([]side, len(preview.Conflicts))}
			return ask(s, dialog, dialog.writeBack)
		case len(preview.Stranded()) > 0:
			return Complain("nothing to flush; these never are: " + plain.Skips(preview.Stranded()))
		}
		return Inform(s.Sandbox.Name + " has nothing to flush")
	})
}

func (f *flushDialog) writeBack(s *Scene) tea.Msg {
	var result workspace.FlushResult
	report := func(s *Scene) tea.Msg {
		flushed := "flushed " + plain.Count(len(result.Changes), "change")
		if left := len(result.Conflicts); left > 0 {
			return Complain(flushed + ", and left " + plain.Count(left, "conflict") + ": press " + s.key("flush") + " to settle")
		}
		return Inform(flushed)
	}
	opts := control.FlushOptions{FlushOptions: f.options(), Previewed: &f.preview}
	return change(s, report, func(ctx context.Context, name string) (err error) {
		s.tell(ctx, "Flushing…")
		opts.OnWait = s.stepAside(ctx, "the flush")
		result, err = s.Client.Flush(ctx, name, opts)
		return err
	})
}

// options returns the choices made.
func (f *flushDialog) options() (opts workspace.FlushOptions) {
	for i, chosen := range f.sides {
		switch path := f.preview.Conflicts[i].Path; chosen {
		case keepHost:
			opts.KeepHost = append(opts.KeepHost, path)
		case keepCopy:
			opts.KeepSandbox = append(opts.KeepSandbox, path)
		}
	}
	return opts
}

func (f *flushDialog) Update(msg tea.Msg) Verdict {
	switch key, onConflict := KeyName(msg), f.cursor < len(f.sides); {
	case onConflict && (key == "right" || key == "space"):
		f.sides[f.cursor] = (f.sides[f.cursor] + 1) % sideCount
	case onConflict && key == "left":
		f.sides[f.cursor] = (f.sides[f.cursor] + sideCount - 1) % sideCount
	default:
		f.cursor = max(0, min(f.cursor+rowsFor(msg), len(f.sides)+len(f.preview.Changes)-1))
	}
	return answer(msg)
}

func (f *flushDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	conflicts, changes := f.preview.Conflicts, f.preview.Changes
	summary := fmt.Sprintf("This writes %s to %s.", plain.Count(len(changes), "change"), plain.Path(f.sandbox.Source))
	head := append([]string{""}, c.Wrap(summary, dialogText, c.Plain)...)
	if turn := f.sandbox.Turn; turn != nil && turn.Holder != control.Operator {
		head = append(head, c.Waiting.Render(plain.Line(turn.Holder)+" is in a turn, so its work may be half done."))
	}
	if len(conflicts) > 0 {
		head = append(head, c.Waiting.Render(plain.Count(len(conflicts), "path")+" changed on both sides, and cannot be merged."))
	}
	foot := []string{"", ""}
	if f.cursor < len(conflicts) {
		lost := map[side]string{keepHost: c.Failure.Render("; the copy's is lost"), keepCopy: c.Failure.Render("; the host's is lost")}
		foot[1] = c.Muted.Render(plain.Conflict(conflicts[f.cursor])) + lost[f.sides[f.cursor]]
	} else if len(f.preview.Skipped) > 0 {
		foot[1] = c.Muted.Render("Never flushed: " + plain.Skips(f.preview.Skipped))
	}

	total := len(conflicts) + len(changes)
	room := min(total, height-len(head)-len(foot)-5)
	f.offset = scrollTo(f.cursor, f.offset, room, total)
	body := slices.Concat(head, []string{""})
	for i := f.offset; i < min(f.offset+room, total); i++ {
		pointer := pointer(c, i == f.cursor)
		if i < len(conflicts) {
			choice := c.Strong.Render("‹ " + sideNames[f.sides[i]] + " ›")
			body = append(body, c.Spread(pointer+c.Waiting.Render("! ")+plain.Line(conflicts[i].Path), choice, dialogText))
		} else {
			change := changes[i-len(conflicts)]
			row := pointer + changeGlyph(c, change.Kind) + " " + plain.Line(change.Path)
			if slices.Contains(f.preview.Merged, change.Path) {
				row = c.Spread(row, c.Muted.Render("merged with the host's"), dialogText)
			}
			body = append(body, row)
		}
	}
	hints := []string{c.Hint("y", "flush"), c.Hint("n", "cancel")}
	if len(conflicts) > 0 {
		hints = append(hints, c.Hint("← →", "choose"))
	}
	if room < total {
		hints = append(hints, c.Hint("↑↓", fmt.Sprintf("%d of %d", f.cursor+1, total)))
	}
	return c.dialog("Flush "+f.sandbox.Name+"?", append(body, foot...), hints...), nil
}
