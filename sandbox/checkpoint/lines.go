package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/baton/baton/sandbox/internal/linediff"
)

// ErrNoLines means that a file does not have the lines that were asked for, or has none that can be shown.
var ErrNoLines = errors.New("no such lines")

// noLines is ErrNoLines with the reason as its whole text.
type noLines string

func (n noLines) Error() string { return string(n) }
func (noLines) Unwrap() error   { return ErrNoLines }

func noLinesf(format string, args ...any) error { return noLines(fmt.Sprintf(format, args...)) }

// Lines chooses some of the changed lines of one file's diff. A range may span unchanged lines, and a zero one is empty.
type Lines struct {
	// Added chooses among the added lines, by their numbers after the changes.
	Added LineRange
	// Removed chooses among the removed lines, by their numbers before the changes.
	Removed LineRange
	// AndReplaced stands in for Removed. It chooses what the added lines replaced, and what was removed between them.
	AndReplaced bool
}

// A Step is the changes from one checkpoint to another.
type Step struct{ Before, After ID }

// A LineRange includes both its ends. The first line of a file is 1.
type LineRange struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// String is "3-4", or "9" for one line.
func (r LineRange) String() string {
	if r.First == r.Last {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

func (r LineRange) span() linediff.Span {
	start := max(r.First-1, 0)
	return linediff.Span{Start: start, End: max(r.Last, start)}
}

func rangeOf(s linediff.Span) LineRange { return LineRange{s.Start + 1, s.End} }

// shownTexts returns both sides of a change, or says why a diff has no lines for it.
func (s *Store) shownTexts(ctx context.Context, p pair) ([]linediff.Text, error) {
	switch {
	case p.withheld() == TooLarge:
		return nil, noLinesf("%s is too large to have been stored", p.path)
	case p.withheld() == Secret:
		return nil, noLinesf("%s is a secret, whose lines are never shown", p.path)
	case p.from.kind == link || p.to.kind == link:
		return nil, noLinesf("%s is a symbolic link, and has no lines", p.path)
	}
	texts, isText, err := s.texts(ctx, p.from, p.to)
	if err == nil && !isText {
		err = noLinesf("%s is binary, or has more than 8 MiB or 500,000 lines", p.path)
	}
	return texts, err
}

// narrowLines returns what the chosen file would have been before, if only the chosen lines had changed.
func (u *undo) narrowLines(ctx context.Context) (node, error) {
	if len(u.opts.Paths) != 1 {
		return node{}, noLines("lines belong to one file: give exactly one path")
	}
	at := path.Clean(u.opts.Paths[0])
	pairs, err := u.compare(ctx, u.before, u.after, u.opts.Paths)
	if err != nil {
		return node{}, err
	}
	i := slices.IndexFunc(pairs, func(p pair) bool { return p.path == at })
	if i < 0 {
		return node{}, noLinesf("%s is not among the files that changed: give one file, as the diff names it", at)
	}
	p := pairs[i]
	texts, err := u.shownTexts(ctx, p)
	if err != nil {
		return node{}, fmt.Errorf("%w: undo the whole file", err)
	}
	edits := linediff.Diff(texts[0], texts[1])
	part, err := u.opts.Lines.among(edits, at)
	if err != nil {
		return node{}, err
	}
	data := linediff.TakeBack(texts[0], texts[1], edits, part)
	narrowed := p.to
	switch {
	case p.from.kind == absent && len(data) == 0:
		return node{}, nil
	case p.to.kind == absent:
		narrowed = p.from
	}
	narrowed.size = int64(len(data))
	narrowed.sum, err = u.objects.putVersion(data, narrowed.sum)
	return narrowed, err
}

// among returns the chosen lines as spans of the old and the new text. It fails, naming the changed lines of the file at a path, if
// none of those is chosen.
func (l Lines) among(edits []linediff.Edit, at string) (part linediff.Edit, err error) {
	part = linediff.Edit{From: l.Removed.span(), To: l.Added.span()}
	if l.AndReplaced {
		if part.From, err = replacedBy(part.To, edits, at); err != nil {
			return part, err
		}
	}
	var added, removed []string
	for _, e := range edits {
		if e.From.Within(part.From).Len()+e.To.Within(part.To).Len() > 0 {
			return part, nil
		}
		if e.To.Len() > 0 {
			added = append(added, rangeOf(e.To).String())
		}
		if e.From.Len() > 0 {
			removed = append(removed, rangeOf(e.From).String())
		}
	}
	list := func(ranges []string) string {
		if len(ranges) == 0 {
			return "none"
		}
		return listSome(ranges)
	}
	return part, noLinesf("none of those lines of %s changed (added lines: %s; removed lines: %s)", at, list(added), list(removed))
}

// replacedBy returns the old lines that stood in the place of some new ones.
func replacedBy(chosen linediff.Span, edits []linediff.Edit, at string) (old linediff.Span, _ error) {
	for _, e := range edits {
		from, to := e.From, e.To.Within(chosen)
		switch between := chosen.Start < e.To.Start && e.To.End < chosen.End; {
		case from.Len() == 0, to.Len() == 0 && !between:
			continue
		case to == e.To:
		case from.Len() == e.To.Len():
			from = linediff.Span{Start: from.Start + to.Start - e.To.Start, End: from.Start + to.End - e.To.Start}
		default:
			const format = "lines %v of %s together replaced %v: choose all of them, or also choose the removed lines to bring back"
			return old, noLinesf(format, rangeOf(e.To), at, rangeOf(e.From))
		}
		if old.Len() == 0 {
			old = from
		}
		old.End = from.End
	}
	return old, nil
}

// Repeats reports whether two undos of the same changes both take back one file, or one line if the
// first took back only part of its file.
func (s *Store) Repeats(ctx context.Context, undone, first, second Step) (bool, error) {
	roots, done, err := s.use(undone.Before, undone.After, first.Before, first.After, second.Before, second.After)
	if err != nil {
		return false, err
	}
	defer done()
	firsts, err := s.compare(ctx, roots[2], roots[3], nil)
	if err != nil {
		return false, err
	}
	seconds, err := s.compare(ctx, roots[4], roots[5], nil)
	if err != nil {
		return false, err
	}
	firstAt, files := map[string]pair{}, &view{store: s}
	for _, p := range firsts {
		firstAt[p.path] = p
	}
	for _, p := range seconds {
		earlier, both := firstAt[p.path]
		if !both {
			continue
		}
		before, errBefore := files.find(ctx, roots[0], p.path)
		after, errAfter := files.find(ctx, roots[1], p.path)
		if err := errors.Join(errBefore, errAfter); err != nil || p.isFolder() || p.withheld() != "" || earlier.withheld() != "" {
			return true, err
		}
		texts, isText, err := s.texts(ctx, before, after, earlier.from, earlier.to, p.from, p.to)
		if !isText || repeatsLines(texts) {
			return true, err
		}
	}
	return false, nil
}

// repeatsLines reports whether two undos take back the same line of one file, or the first takes back all of its changes. texts has
// the file before and after each of the three steps of [Store.Repeats].
func repeatsLines(texts []linediff.Text) bool {
	before, after := texts[0], texts[1]
	firstFrom, firstTo, secondFrom, secondTo := texts[2], texts[3], texts[4], texts[5]
	if whole, ok := linediff.Merge(after, before, firstFrom); ok && bytes.Equal(whole, firstTo.Bytes()) {
		return true
	}
	// A line is known by its number in the diff that is undone.
	type line struct {
		number int
		added  bool
	}
	takenBack := func(from, to linediff.Text) (lines []line) {
		inAfter, inBefore := linediff.Places(from, after), linediff.Places(to, before)
		for _, e := range linediff.Diff(from, to) {
			e.From.Each(func(i int) { lines = append(lines, line{inAfter[i], true}) })
			e.To.Each(func(i int) { lines = append(lines, line{inBefore[i], false}) })
		}
		return lines
	}
	already := map[line]bool{}
	for _, l := range takenBack(firstFrom, firstTo) {
		already[l] = l.number >= 0
	}
	return slices.ContainsFunc(takenBack(secondFrom, secondTo), func(l line) bool { return already[l] })
}
