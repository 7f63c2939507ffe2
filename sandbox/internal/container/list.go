package container

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A depth is how far down a listing goes.
type depth int

const (
	oneLevel depth = iota
	// notBulky stays out of the folders that most walks pass over.
	notBulky
	whole
	// wholeUntouched is whole, when nothing but baton has written yet.
	wholeUntouched
)

func bulky() []string { return append(tree.Caches(), ".git") }

// tests returns find's tests for the folders to stay out of.
func (d depth) tests() []string {
	if d == oneLevel {
		return []string{"!", "-name", "."}
	}
	tests := []string{"-name", ".."} // Nothing has that name.
	for _, name := range bulky() {
		if d == notBulky {
			tests = append(tests, "-o", "-name", name)
		}
	}
	return tests
}

// list describes dir and what is in it, sorted by path.
func (r *remote) list(ctx context.Context, dir string, d depth) ([]entry, error) {
	var output strings.Builder
	warnings, err := r.do(ctx, request{script: words("list", dir) + " " + words(d.tests()...), output: &output, early: d == wholeUntouched})
	if err != nil {
		return nil, r.explain(ctx, err)
	}
	denied, err := checkWarnings(warnings)
	if err != nil {
		return nil, err
	}
	entries, err := parseEntries(output.String(), dir)
	if err != nil {
		return nil, err
	}
	clock := entries[0]
	entries = slices.DeleteFunc(entries[1:], func(e entry) bool { return !tree.Within(e.Path, dir) })
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Path, b.Path) })
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return a.Path == b.Path })
	if len(entries) == 0 || entries[0].Path != dir {
		return nil, errGarbled
	}
	for i := range entries {
		e := &entries[i]
		e.judge(clock, d)
		e.pruned = i > 0 && d == notBulky && e.Mode.IsDir() && slices.Contains(bulky(), path.Base(e.Path))
		denied = denied && (!e.closed || !e.Mode.IsDir())
	}
	if denied { // A folder would pass for empty.
		return nil, sandbox.Unavailablef("part of %s cannot be listed: %.300s", dir, warnings)
	}
	return entries, r.readLinks(ctx, entries)
}

// readLinks fills in the targets. A second find for them would cost a third of a listing.
func (r *remote) readLinks(ctx context.Context, entries []entry) error {
	var links []string
	for _, e := range entries {
		if e.isLink() {
			links = append(links, e.Path)
		}
	}
	if len(links) == 0 {
		return nil
	}
	output, err := r.ask(ctx, request{script: "targets " + words(links...), early: true})
	targets := parseTargets(output)
	for i, e := range entries {
		entries[i].Target = targets[e.Path]
	}
	return err
}

// judge compares an entry with a file that the container's user made just before the listing.
func (e *entry) judge(clock entry, d depth) {
	allowed := e.Mode.Perm()
	if e.owner == clock.owner {
		allowed >>= 6
	}
	e.closed = (e.Mode.IsRegular() && allowed&0o4 == 0) || (e.Mode.IsDir() && allowed&0o5 != 0o5)
	if !e.Mode.IsRegular() {
		return
	}
	now := time.Unix(0, clock.stamp.Changed)
	// No command starts within one tick of a fine clock.
	untouched := d == wholeUntouched && (e.stamp.Changed%int64(time.Second) != 0 || e.ModTime.Add(time.Minute).Before(now))
	e.name()
	if !untouched && !e.stamp.Settles().Before(now) {
		e.distrust()
	}
}

// checkWarnings accepts only that something vanished, or was closed. The line of a
// warning ends with its cause, unless a name has a newline in it.
func checkWarnings(warnings string) (denied bool, err error) {
	if warnings == "" {
		return false, nil
	}
	for warning := range strings.SplitSeq(strings.ReplaceAll(warnings, "\nstat: ", "\nfind: "), "\nfind: ") {
		switch {
		case strings.HasSuffix(warning, "Permission denied"):
			denied = true
		case !strings.HasSuffix(warning, "No such file or directory"):
			return false, sandbox.Unavailablef("the listing failed: %.300s", warning)
		}
	}
	return denied, nil
}
