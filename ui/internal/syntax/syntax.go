// Package syntax tells keywords, strings and comments apart, for the diff and file viewers. It knows each language's
// words and delimiters, and no grammar. It does no work until a line is drawn, and none as the binary starts.
package syntax

import (
	"strings"

	"github.com/baton/baton/ui/internal/patch"
)

// A Role is what a piece of a line is.
type Role uint8

// The roles.
const (
	Plain Role = iota
	Keyword
	String
	Comment
	// Constant is a number, or a word such as true.
	Constant
	// Name is a function, a key or an attribute.
	Name
	// Type is one of the language's own types, or a variable with a sigil.
	Type
	// Roles counts them.
	Roles
)

// A Span is the bytes of a line from From up to To.
type Span struct {
	From, To int
	Role     Role
}

// These bound the work behind one line.
const (
	// maxLine is the length above which a line is taken for generated, and left plain.
	maxLine = 2000
	// stretch is the most lines that are read for the sake of one.
	stretch = 4096
)

// A File highlights the lines of one file of a patch.
type File struct {
	language *language
	lines    []patch.Line
	// states has the state at the start of each line that has been read.
	states map[int]state
}

// New chooses the language by the file's name, or else by its #! line. Without one, all lines are plain.
func New(file patch.File) *File {
	first := ""
	for _, line := range file.Lines[:min(len(file.Lines), 2)] {
		if line.Op != patch.Hunk && max(line.Old, line.New) == 1 {
			first = line.Text
		}
	}
	return &File{language: languageOf(file.Path, first), lines: file.Lines, states: map[int]state{}}
}

// Spans returns in order the pieces of a line that are not plain. text is that line as it is shown, so its tabs may be expanded.
func (f *File) Spans(index int, text string) (spans []Span) {
	if f.language == nil {
		return nil
	}
	if _, known := f.states[index]; !known {
		f.readAround(index)
	}
	f.language.scan(text, f.states[index], func(s Span) { spans = append(spans, s) })
	return spans
}

// readAround finds the states in a line's hunk, or in its stretch of a long one. The old and the new side each have their own.
func (f *File) readAround(index int) {
	start, end := index, index+1
	for start%stretch != 0 && f.lines[start-1].Op != patch.Hunk {
		start--
	}
	for end < len(f.lines) && end%stretch != 0 && f.lines[end].Op != patch.Hunk {
		end++
	}
	lines := f.lines[start:end]
	for _, other := range []patch.Op{patch.Added, patch.Removed} {
		side := func(yield func(int, string) bool) {
			for i, line := range lines {
				if line.Op != other && !yield(start+i, strings.TrimSuffix(line.Text, "\r")) {
					return
				}
			}
		}
		at := outside
		if max(lines[0].Old, lines[0].New) > 1 {
			at = f.language.guess(side)
		}
		for i, text := range side {
			f.states[i] = at
			at = f.language.scan(text, at, nil)
		}
	}
}
