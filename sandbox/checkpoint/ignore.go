package checkpoint

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// maxIgnoreFile bounds what is read of a file of patterns.
const maxIgnoreFile = 1 << 20

// ignores is one file of git's ignore patterns, above those that it overrides. Nil
// ignores nothing. Only folders are ever matched.
type ignores struct {
	outer *ignores
	// prefix is the folder that the patterns are relative to, with its slash.
	prefix   string
	patterns []pattern
}

type pattern struct {
	glob                       string
	negated, anchored, literal bool
}

// extend returns the rules that hold inside a folder.
func (rules *ignores) extend(ctx context.Context, files sandbox.FS, dir tree.Folder, at string, listing []tree.Listed) (*ignores, error) {
	find := func(name string) (fs.FileMode, bool) {
		i, ok := slices.BinarySearchFunc(listing, name, func(l tree.Listed, name string) int { return strings.Compare(l.Name, name) })
		if !ok {
			return 0, false
		}
		return listing[i].Mode, true
	}
	if mode, ok := find(".git"); ok {
		text, err := repositoryExcludes(ctx, files, at, mode)
		if err != nil {
			return nil, err
		}
		rules = parseIgnores(nil, at, text) // A nested repository starts afresh.
	}
	if mode, ok := find(".gitignore"); ok && mode.IsRegular() {
		text, err := optionalText(dir.Open(ctx, ".gitignore"))
		if err != nil {
			return nil, err
		}
		rules = parseIgnores(rules, at, text)
	}
	return rules, nil
}

func repositoryExcludes(ctx context.Context, files sandbox.FS, at string, mode fs.FileMode) (string, error) {
	gitDir := join(at, ".git")
	if mode.IsRegular() { // As in a submodule.
		text, err := optionalText(files.Open(ctx, gitDir))
		target, ok := strings.CutPrefix(strings.TrimSpace(text), "gitdir: ")
		if !ok {
			return "", err
		}
		if gitDir = target; !path.IsAbs(target) {
			gitDir = path.Join(at, target)
		}
	}
	excludes, err := files.Open(ctx, gitDir+"/info/exclude")
	if err != nil && ctx.Err() == nil && !errors.Is(err, sandbox.ErrUnavailable) {
		return "", nil // Whatever .git holds, it must not stop checkpoints.
	}
	return optionalText(excludes, err)
}

// optionalText is empty for a file that is gone or closed to us.
func optionalText(file io.ReadCloser, err error) (string, error) {
	if vanished(err) || errors.Is(err, fs.ErrPermission) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxIgnoreFile))
	return string(text), err
}

func parseIgnores(outer *ignores, at, text string) *ignores {
	rules := &ignores{outer: outer, prefix: join(at, "")}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line = strings.TrimSuffix(line, "/")
		p.anchored = strings.Contains(line, "/")
		p.glob = strings.TrimPrefix(line, "/")
		if p.literal = !strings.ContainsAny(p.glob, `*?[\`); !p.literal {
			p.glob = translate(p.glob)
		}
		rules.patterns = append(rules.patterns, p)
	}
	return rules
}

// translate turns git's wildcards into doublestar's, which has braces, has no named
// classes, and lets "a/**" match a itself.
func translate(glob string) string {
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	if !strings.ContainsAny(glob, "{}:") {
		return glob
	}
	return strings.NewReplacer(
		`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
		"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:blank:]", " \t", "[:space:]", " \t-\r",
	).Replace(glob)
}

// ignore reports whether git ignores the folder name in at. The last pattern that
// matches decides.
func (rules *ignores) ignore(at, name string) bool {
	if rules == nil {
		return false
	}
	for full := join(at, name); rules != nil; rules = rules.outer {
		for _, p := range slices.Backward(rules.patterns) {
			subject := name
			if p.anchored {
				subject = full[len(rules.prefix):]
			}
			if (p.literal && subject == p.glob) || (!p.literal && doublestar.MatchUnvalidated(p.glob, subject)) {
				return !p.negated
			}
		}
	}
	return false
}
