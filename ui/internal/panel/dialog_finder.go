package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"github.com/baton/baton/ui/internal/plain"
)

// maxRanked is how many paths are scored for a key. Scoring all of a large tree
// would take several frames, so a cheap pass picks the likely ones.
const maxRanked = 500

type candidate struct {
	path, shown, lower string
	// base is where the last element of lower begins.
	base int
}

type candidates []*candidate

func (c candidates) String(i int) string { return c[i].shown }
func (c candidates) Len() int            { return len(c) }

// finderDialog finds a path by a few of its letters.
type finderDialog struct {
	picker
	// all has the shortest paths first. matching has those with the letters of the query asked, and ranked the best of those, in order.
	all, matching candidates
	asked         string
	ranked        candidates
}

// newFinder sorts and indexes paths. For a large tree that is too slow for Update, so it is called in an operation.
func newFinder(paths []string) *finderDialog {
	f := &finderDialog{picker: picker{query: NewInput("a few letters of a path", dialogText-2)}}
	paths = slices.Clone(paths)
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	for _, path := range paths {
		shown := plain.Line(path)
		lower := strings.Clone(strings.ToLower(shown)) // Fresh copies lie in memory in the order of the search, which is much faster.
		f.all = append(f.all, &candidate{path, shown, lower, strings.LastIndexByte(lower, '/') + 1})
	}
	f.matching, f.ranked = f.all, f.all[:min(len(f.all), maxRanked)]
	return f
}

// Chosen returns the path that was accepted.
func (f *finderDialog) Chosen() string { return f.ranked[f.cursor].path }

// match ranks the paths for the query. They fall into four tiers: the file's name has the query, the path has it, the name has its
// letters in order, and the path has those. Only within a tier does the fuzzy score count.
func (f *finderDialog) match() {
	query := strings.ToLower(strings.ReplaceAll(f.query.Value(), " ", ""))
	if query == f.asked {
		return
	}
	from := f.all
	if strings.HasPrefix(query, f.asked) {
		from = f.matching
	}
	f.asked, f.matching, f.ranked, f.cursor = query, make(candidates, 0, len(from)), nil, 0
	var tiers [4]candidates
	for _, one := range from {
		if !hasLetters(one.lower, query) {
			continue
		}
		f.matching = append(f.matching, one)
		tier := 3
		switch name := one.lower[one.base:]; {
		case len(tiers[0]) == maxRanked:
			continue
		case strings.Contains(name, query):
			tier = 0
		case strings.Contains(one.lower, query):
			tier = 1
		case hasLetters(name, query):
			tier = 2
		}
		if len(tiers[tier]) < maxRanked {
			tiers[tier] = append(tiers[tier], one)
		}
	}
	if query == "" {
		f.ranked = tiers[0]
	}
	for _, tier := range tiers {
		for _, match := range fuzzy.FindFrom(query, tier[:min(len(tier), maxRanked-len(f.ranked))]) {
			f.ranked = append(f.ranked, tier[match.Index])
		}
	}
}

// hasLetters reports whether text has the bytes of query, in order.
func hasLetters(text, query string) bool {
	for i := 0; i < len(text) && query != ""; i++ {
		if text[i] == query[0] {
			query = query[1:]
		}
	}
	return query == ""
}

func (f *finderDialog) Update(msg tea.Msg) Verdict { return f.update(msg, len(f.ranked), f.match) }

func (f *finderDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	body, cursor := f.draw(c, "› ", max(paletteRows, height/2), len(f.ranked), func(i int) string {
		return f.marked(c, c.Tail(f.ranked[i].shown, dialogText-2))
	})
	count := fmt.Sprintf("%d of %s", len(f.matching), plain.Count(len(f.all), "file"))
	body = append(body, c.Spread("", c.Muted.Render(count), dialogText))
	return c.dialog("Find a file", body, c.Hint("enter", "read"), c.Hint("↑↓", "choose"), c.Hint("esc", "cancel")), cursor
}

// marked shows which letters of a path matched.
func (f *finderDialog) marked(c Canvas, path string) string {
	var out strings.Builder
	done := 0
	for _, match := range fuzzy.Find(f.asked, []string{path}) {
		for _, at := range match.MatchedIndexes {
			if _, size := utf8.DecodeRuneInString(path[at:]); at >= done {
				out.WriteString(path[done:at] + c.Accent.Bold(true).Render(path[at:at+size]))
				done = at + size
			}
		}
	}
	return out.String() + path[done:]
}

func findFile(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, name string) (*finderDialog, error) {
		paths, err := s.Client.Paths(ctx, name)
		return newFinder(paths), err
	}
	return load(s, "Listing the files…", fetch, func(s *Scene, finder *finderDialog) tea.Msg {
		return ask(s, finder, func(s *Scene) tea.Msg { return showFile(s, finder.Chosen()) })
	})
}
