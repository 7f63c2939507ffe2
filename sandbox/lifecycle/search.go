package lifecycle

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// The limits that keep a read or a search from filling memory.
const (
	defaultPageLines = 2000
	maxPageBytes     = 1 << 20
	maxLineBytes     = 64 << 10
	maxMatches       = 1000
)

// lines yields each line with its ending. One beyond maxLineBytes is cut, and says so.
func lines(file io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for reader := bufio.NewReaderSize(file, maxLineBytes); ; {
			piece, err := reader.ReadSlice('\n')
			line := string(piece)
			if errors.Is(err, bufio.ErrBufferFull) {
				line += "… [the rest of this line is cut]\n"
			}
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = reader.ReadSlice('\n')
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield("", err)
				return
			}
			if line == "" || !yield(line, nil) {
				return
			}
		}
	}
}

// A Page is some lines of a file.
type Page struct {
	Text string
	// Next is the offset of the following page, or zero at the end of the file.
	Next int
}

// Read returns up to limit lines of a file, after skipping offset lines. A zero limit means 2,000.
// A page ends early once it has 1 MiB, and a line is cut at 64 KiB.
func (f *FS) Read(ctx context.Context, path string, offset, limit int) (page Page, err error) {
	if offset < 0 || limit < 0 {
		return Page{}, fmt.Errorf("read %s: offset and limit cannot be negative", path)
	}
	if limit == 0 {
		limit = defaultPageLines
	}
	err = f.open(ctx, path, func(file io.Reader) error {
		var text strings.Builder
		number := 0
		for line, err := range lines(file) {
			if err != nil {
				return err
			}
			if number-offset >= limit || text.Len() >= maxPageBytes {
				page.Next = number
				break
			}
			number++
			if number > offset {
				text.WriteString(line)
			}
		}
		page.Text = text.String()
		if offset > 0 && number <= offset {
			return fmt.Errorf("read %s: the offset is %d, and it has only %d lines", path, offset, number)
		}
		return nil
	})
	return page, err
}

// Glob returns the workspace's paths that match a pattern, in which ** spans folders.
func (f *FS) Glob(ctx context.Context, pattern string) (paths []string, err error) {
	if pattern, err = relative(pattern); err != nil {
		return nil, err
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("glob %q: %w", pattern, doublestar.ErrBadPattern)
	}
	top, _ := doublestar.SplitPattern(pattern)
	err = f.with(ctx, func(sb sandbox.Sandbox) error {
		found, err := tree.Walk(ctx, sb, top, nil)
		for _, entry := range found.Entries {
			if doublestar.MatchUnvalidated(pattern, entry.Path) {
				paths = append(paths, entry.Path)
			}
		}
		return err
	})
	return paths, err
}

// A Match is a line that Grep found. Lines count from one.
type Match struct {
	Path string
	Line int
	Text string
}

// Grep searches a file or folder for a regular expression. It passes over .git and binary files.
// It returns at most 1,000 matches, and more reports whether there are others.
func (f *FS) Grep(ctx context.Context, pattern, top string) (matches []Match, more bool, err error) {
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return nil, false, err
	}
	err = f.with(ctx, func(sb sandbox.Sandbox) error {
		if _, err := sb.Lstat(ctx, top); err != nil {
			return err
		}
		found, err := tree.Walk(ctx, sb, path.Clean(top), func(at string) bool { return path.Base(at) == ".git" })
		for _, entry := range found.Entries {
			if err == nil && entry.IsFile() && len(matches) <= maxMatches {
				err = open(ctx, found.Files(sb), entry.Path, func(file io.Reader) (err error) {
					matches, err = grep(matches, expression, entry.Path, file)
					return err
				})
			}
			if errors.Is(err, fs.ErrNotExist) { // Somebody has just removed it.
				err = nil
			}
		}
		return err
	})
	return matches[:min(len(matches), maxMatches)], len(matches) > maxMatches, err
}

func grep(matches []Match, expression *regexp.Regexp, path string, file io.Reader) ([]Match, error) {
	number := 0
	for line, err := range lines(file) {
		if err != nil || strings.Contains(line, "\x00") || len(matches) > maxMatches {
			return matches, err
		}
		number++
		line = strings.TrimRight(line, "\r\n")
		if expression.MatchString(line) {
			matches = append(matches, Match{path, number, line})
		}
	}
	return matches, nil
}
