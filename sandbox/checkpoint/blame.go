package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/linediff"
	"github.com/baton/baton/sandbox/internal/task"
)

// A BlameStep is a step of the history that [Store.Blame] searches. One whose checkpoints are gone counts as a gap.
type BlameStep struct {
	Step
	// BringsBack marks an undo or a restore. What it adds is older: it was there once the first Depth steps were done.
	BringsBack bool
	Depth      int
}

// A BlamedLine is a line without its ending, and the index of the step that wrote it.
type BlamedLine struct {
	Text string
	Step int
}

// These stand in for the index of a step.
const (
	// AtOrigin is a line that was there before the first step.
	AtOrigin = -1
	// InGap is a line that came between two steps, so that nothing says who wrote it.
	InGap = -2
)

// maxRenames is how many of a step's deleted files are compared by lines with one that it added.
const maxRenames = 200

// Blame finds the step that wrote each line of a file as it is in now. The steps lead there from origin, oldest first.
// It follows a file that was renamed within one step. A new line ending does not make a new line.
// The error for a path that is no text file, or is a secret, is [ErrNoLines].
func (s *Store) Blame(ctx context.Context, at string, origin ID, steps []BlameStep, now ID) ([]BlamedLine, error) {
	roots, done, err := s.use(now)
	if err != nil {
		return nil, err
	}
	defer done()
	b := blame{view: &view{store: s}, path: path.Clean(at), waiting: make([][]trail, len(steps)+1)}
	first, err := b.begin(ctx, roots[0])
	if err != nil {
		return nil, err
	}
	b.waiting[len(steps)] = []trail{first}
	tracing := task.Begin(s.onTask, "Tracing lines through turns", len(steps))
	defer tracing.End()
	for i, step := range slices.Backward(steps) {
		tracing.Step()
		if err := b.passStep(ctx, i, step); err != nil {
			return nil, err
		}
	}
	roots, doneWithOrigin, err := s.use(origin)
	if errors.Is(err, ErrGone) {
		return b.lines, nil
	} else if err != nil {
		return nil, err
	}
	defer doneWithOrigin()
	trails, err := b.arrive(ctx, b.waiting[0], roots[0])
	for _, t := range trails {
		b.credit(t, AtOrigin)
	}
	return b.lines, err
}

// A blame follows lines back through the steps, until each has come to the one that wrote it.
type blame struct {
	*view
	path  string
	lines []BlamedLine
	// waiting[n] holds the lines that are known to have been there after the first n steps, and are still to be traced further back.
	waiting [][]trail
	// last and lastText cache the version that was read last, since the next comparison begins with it.
	last     sum
	lastText linediff.Text
}

// A trail is some of the lines, as an older version of their file has them.
type trail struct {
	path  string
	file  node
	lines []place
}

// A place is where a line is now, and where it was in a trail's file.
type place struct{ now, then int }

// begin returns all the file's lines, or says why it has none.
func (b *blame) begin(ctx context.Context, root node) (t trail, err error) {
	t.path = b.path
	if t.file, err = b.find(ctx, root, b.path); err != nil {
		return t, err
	}
	switch n, err := b.resolve(ctx, root, b.path, false); {
	case err == nil && n.kind == folder:
		return t, noLinesf("%s is a folder: name a file in it", b.path)
	case t.file.unseen():
		return t, noLinesf("%s is not recorded, being ignored or unreadable, or in a folder that is", b.path)
	case t.file.kind == absent:
		return t, noLinesf("there is no recorded file %s: give a path from the top of the folder, through no link", b.path)
	}
	texts, err := b.store.shownTexts(ctx, pair{path: b.path, to: t.file, secret: IsSecret(b.path)})
	if err != nil {
		return t, err
	}
	for line := range strings.Lines(string(texts[1].Bytes())) {
		t.lines = append(t.lines, place{len(b.lines), len(b.lines)})
		text := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		b.lines = append(b.lines, BlamedLine{Text: text, Step: InGap})
	}
	return t, nil
}

func (b *blame) credit(t trail, step int) {
	for _, line := range t.lines {
		b.lines[line.now].Step = step
	}
}

// passStep traces the lines that were there after a step back to before it. Those that the step wrote are credited to it.
func (b *blame) passStep(ctx context.Context, index int, step BlameStep) error {
	trails := b.waiting[index+1]
	b.waiting[index+1] = nil
	if len(trails) == 0 {
		return nil
	}
	roots, done, err := b.store.use(step.Before, step.After)
	if errors.Is(err, ErrGone) {
		b.waiting[index] = append(b.waiting[index], trails...)
		return nil
	} else if err != nil {
		return err
	}
	defer done()
	if trails, err = b.arrive(ctx, trails, roots[1]); err != nil {
		return err
	}
	for _, t := range trails {
		older := trail{path: t.path}
		if older.file, err = b.find(ctx, roots[0], t.path); err == nil && older.file.kind == absent {
			older, err = b.renamedFrom(ctx, t, roots[0], roots[1])
		}
		if err != nil {
			return err
		}
		older, added, err := b.follow(ctx, t, older)
		if err != nil {
			return err
		}
		b.wait(index, older)
		if step.BringsBack {
			b.wait(min(max(step.Depth, 0), index), added)
		} else {
			b.credit(added, index)
		}
	}
	return nil
}

func (b *blame) wait(depth int, t trail) {
	if len(t.lines) > 0 {
		b.waiting[depth] = append(b.waiting[depth], t)
	}
}

// arrive finds the lines in a checkpoint, with one trail for each file. Those that it lacks came in a gap.
func (b *blame) arrive(ctx context.Context, trails []trail, root node) (arrived []trail, _ error) {
	for _, t := range trails {
		file, err := b.find(ctx, root, t.path)
		if err != nil {
			return nil, err
		}
		if t, _, err = b.follow(ctx, t, trail{path: t.path, file: file}); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(arrived, func(other trail) bool { return other.path == t.path }); i >= 0 {
			arrived[i].lines = append(arrived[i].lines, t.lines...)
		} else if len(t.lines) > 0 {
			arrived = append(arrived, t)
		}
	}
	return arrived, nil
}

// follow finds a trail's lines in an older version of their file. It returns older with the lines that it has, and the others as
// added. If that version cannot be read by lines, they are in neither, and their author stays unknown.
func (b *blame) follow(ctx context.Context, t, older trail) (_, added trail, _ error) {
	added = trail{path: t.path, file: t.file}
	switch {
	case older.file.kind == absent || older.file.kind == link:
		return older, t, nil
	case older.file.kind != file:
		return older, added, nil
	case older.file.sum == t.file.sum:
		older.lines = t.lines
		return older, added, nil
	}
	newText, _, err := b.text(ctx, t.file)
	if err != nil {
		return older, added, err
	}
	oldText, isText, err := b.text(ctx, older.file)
	if !isText {
		return older, added, err
	}
	places := linediff.Places(newText, oldText)
	older.lines = t.lines[:0]
	for _, line := range t.lines {
		if then := places[line.then]; then >= 0 {
			older.lines = append(older.lines, place{line.now, then})
		} else {
			added.lines = append(added.lines, line)
		}
	}
	return older, added, nil
}

// text reads a file with no byte order mark, and with every line ended alike.
func (b *blame) text(ctx context.Context, n node) (_ linediff.Text, isText bool, _ error) {
	if n.sum == b.last {
		return b.lastText, true, nil
	}
	if n.size > linediff.MaxSize {
		return linediff.Text{}, false, nil
	}
	data, err := b.store.objects.read(ctx, n.sum)
	if err != nil {
		return linediff.Text{}, false, err
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(data, '\n')
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	text, isText := linediff.Split(data)
	if isText {
		b.last, b.lastText = n.sum, text
	}
	return text, isText, nil
}

// renamedFrom returns the deleted file that is most like one that a step added, if they share at least half their lines.
func (b *blame) renamedFrom(ctx context.Context, t trail, before, after node) (best trail, _ error) {
	pairs, err := b.store.compare(ctx, before, after, nil)
	if err != nil {
		return best, err
	}
	pairs = slices.DeleteFunc(pairs, func(p pair) bool { return p.from.kind != file || p.to.kind != absent })
	// Of many that moved at once, the right one most likely has the same content or name.
	likeness := func(p pair) (n int) {
		if p.from.sum == t.file.sum {
			n += 2
		}
		if p.from.name == t.file.name {
			n++
		}
		return n
	}
	slices.SortStableFunc(pairs, func(p, q pair) int { return likeness(q) - likeness(p) })
	text, _, err := b.text(ctx, t.file)
	if err != nil {
		return best, err
	}
	bestShare := 0.0
	for _, p := range pairs[:min(len(pairs), maxRenames)] {
		other, isText, err := b.text(ctx, p.from)
		if err != nil {
			return best, err
		} else if !isText {
			continue
		}
		kept := text.Len()
		for _, e := range linediff.Diff(other, text) {
			kept -= e.To.Len()
		}
		if share := float64(kept) / float64(max(text.Len(), other.Len())); share >= 0.5 && share > bestShare {
			best, bestShare = trail{path: p.path, file: p.from}, share
		}
		if bestShare == 1 {
			break
		}
	}
	if IsSecret(best.path) {
		return best, noLinesf("%s was renamed from the secret %s, whose lines are never shown", b.path, best.path)
	}
	return best, nil
}
