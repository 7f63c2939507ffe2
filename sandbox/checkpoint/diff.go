package checkpoint

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/sandbox/internal/linediff"
)

// DiffOptions adjusts [Store.Diff].
type DiffOptions struct {
	// Paths keeps only the changes at or under these, and Except leaves such changes out.
	Paths, Except []string
	// NoBinary writes only that a binary file differs, and no patch for it.
	NoBinary bool
	// Notes has something more to say of some paths, in the lines before the first file.
	Notes map[string]string
}

// Reaches reports whether Paths and Except keep a path, or anything under it.
func (o DiffOptions) Reaches(at string) bool { return newChoice(o.Paths, o.Except).reaches(at) }

// shown is the differences that opts keeps.
func (s *Store) shown(ctx context.Context, from, to node, opts DiffOptions) ([]pair, error) {
	pairs, err := s.compare(ctx, from, to, opts.Paths)
	wanted := newChoice(nil, opts.Except)
	return slices.DeleteFunc(pairs, func(p pair) bool { return !wanted.has(strings.TrimSuffix(p.path, "/")) }), err
}

// Diff writes the changes between two checkpoints as a patch that `git apply` accepts. What a patch
// cannot hold, such as a secret, is named in lines that begin with "# ", before the first file.
func (s *Store) Diff(ctx context.Context, out io.Writer, from, to ID, opts DiffOptions) error {
	roots, done, err := s.use(from, to)
	if err != nil {
		return err
	}
	defer done()
	pairs, err := s.shown(ctx, roots[0], roots[1], opts)
	if err != nil {
		return err
	}
	// The writer keeps its first error, and returns it from every later call.
	w := patch{Store: s, Writer: bufio.NewWriterSize(out, 32<<10), noBinary: opts.NoBinary}
	for _, at := range slices.Sorted(maps.Keys(opts.Notes)) {
		fmt.Fprintf(w, "# %s: %s\n", quote(at), opts.Notes[at])
	}
	for _, p := range pairs {
		if note := p.note(); note != "" {
			fmt.Fprintf(w, "# %s: %s\n", quote(p.path), note)
		}
	}
	for _, p := range pairs {
		switch {
		case p.isFolder() || p.withheld() != "":
		case p.from.leaf() && p.to.leaf() && p.from.kind != p.to.kind: // Git has no change of kind.
			if err = w.file(ctx, pair{path: p.path, from: p.from}); err == nil {
				err = w.file(ctx, pair{path: p.path, to: p.to})
			}
		default:
			err = w.file(ctx, p)
		}
		if err == nil {
			_, err = w.Write(nil)
		}
		if err != nil {
			return err
		}
	}
	return w.Flush()
}

// note says what a patch cannot hold of a change.
func (p pair) note() string {
	modes := fmt.Sprintf("mode changed from %04o to %04o", p.from.perm, p.to.perm)
	plain := func(perm fs.FileMode) bool { return perm == 0o644 || perm == 0o755 }
	switch {
	case p.isFolder() && p.from.kind == p.to.kind:
		return modes
	case p.isFolder():
		return fmt.Sprintf("empty folder %s", p.kind())
	case p.withheld() == TooLarge:
		return fmt.Sprintf("%s, too large to have been stored", p.kind())
	case p.withheld() == Secret:
		return fmt.Sprintf("%s, secret, not shown", p.kind())
	case p.from.regular() && p.to.regular() && p.from.perm != p.to.perm && (!plain(p.from.perm) || !plain(p.to.perm)):
		return modes
	}
	return ""
}

type patch struct {
	*Store
	*bufio.Writer
	noBinary bool
}

func gitMode(n node) string {
	switch {
	case n.kind == link:
		return "120000"
	case n.perm&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func (w patch) file(ctx context.Context, p pair) error {
	same := p.from.sameContent(p.to)
	if same && gitMode(p.from) == gitMode(p.to) {
		return nil
	}
	oldName, newName := quote("a/"+p.path), quote("b/"+p.path)
	fmt.Fprintf(w, "diff --git %s %s\n", oldName, newName)
	switch {
	case p.from.kind == absent:
		oldName = "/dev/null"
		fmt.Fprintf(w, "new file mode %s\n", gitMode(p.to))
	case p.to.kind == absent:
		newName = "/dev/null"
		fmt.Fprintf(w, "deleted file mode %s\n", gitMode(p.from))
	case gitMode(p.from) != gitMode(p.to):
		fmt.Fprintf(w, "old mode %s\nnew mode %s\n", gitMode(p.from), gitMode(p.to))
	case p.to.kind == link:
		// Only this line can say that it is a link.
		fmt.Fprintf(w, "index %.7s..%.7s %s\n", linkName(p.from), linkName(p.to), gitMode(p.to))
	}
	if same {
		return nil
	}
	texts, isText, err := w.texts(ctx, p.from, p.to)
	switch {
	case err != nil:
		return err
	case !isText && w.noBinary:
		fmt.Fprintf(w, "Binary files %s and %s differ\n", oldName, newName)
	case !isText:
		return w.binary(ctx, p)
	case texts[0].Len()+texts[1].Len() > 0:
		fmt.Fprintf(w, "--- %s\n+++ %s\n", terminated(oldName), terminated(newName))
		linediff.WriteHunks(w.Writer, texts[0], texts[1])
	}
	return nil
}

// terminated shows where a name with spaces ends, as git does.
func terminated(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// quote writes a name as git does with core.quotePath off, but also escapes what is
// not printable or not UTF-8.
func quote(name string) string {
	const special, letters = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	var quoted strings.Builder
	for rest := name; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch i := strings.IndexByte(special, rest[0]); {
		case i >= 0:
			quoted.WriteString(`\` + letters[i:i+1])
		case r != utf8.RuneError && unicode.IsPrint(r):
			quoted.WriteRune(r)
		default:
			for _, b := range []byte(rest[:size]) {
				fmt.Fprintf(&quoted, `\%03o`, b)
			}
		}
		rest = rest[size:]
	}
	// Git cannot split a header with a bare name that has a space before a slash.
	if quoted.Len() == len(name) && !strings.Contains(name, " /") {
		return name
	}
	return `"` + quoted.String() + `"`
}
