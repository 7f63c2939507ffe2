// Package patch reads a patch in git's format, for showing it. Its texts are as the
// files have them, so they are not yet safe for a terminal.
package patch

import (
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/sandbox/workspace"
)

// Patch is the changes to some files.
type Patch struct {
	// Notes name what the patch cannot hold.
	Notes []string
	Files []File
}

// File is the changes to one file.
type File struct {
	Path string
	Kind workspace.ChangeKind
	// Facts are what its lines do not tell, such as a new mode.
	Facts          []string
	Lines          []Line
	Added, Removed int
	// CRLF means that each of Lines that has an ending has that one.
	CRLF bool
}

// Op is what a line is. Its value is the sign that it has in a patch.
type Op byte

// The ops.
const (
	Same    Op = ' '
	Added   Op = '+'
	Removed Op = '-'
	// Hunk begins a stretch of lines. Its numbers are those of the first.
	Hunk Op = '@'
)

// Line is one line of a file.
type Line struct {
	Text string
	// Old and New are its numbers, or zero on a side that lacks it.
	Old, New int
	// Pair is the index of the line that it replaces or is replaced by, or zero.
	Pair int
	Op   Op
	// Unended means that no newline follows it.
	Unended bool
}

// Parse skips whatever it does not understand, so a patch that was cut short still reads.
func Parse(text string) Patch {
	var p Patch
	var file *File
	var next Line
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		switch names, isHeader := strings.CutPrefix(line, "diff --git "); {
		case isHeader:
			p.Files = append(p.Files, File{Path: headerPath(names), Kind: workspace.Modified})
			file = &p.Files[len(p.Files)-1]
		case strings.HasPrefix(line, "# "):
			p.Notes = append(p.Notes, line[2:])
		case file == nil || line == "":
		case strings.HasPrefix(line, "@@ -"):
			ranges, heading, _ := strings.Cut(line[4:], " @@")
			before, after, _ := strings.Cut(ranges, " +")
			next = Line{Old: rangeStart(before), New: rangeStart(after)}
			file.Lines = append(file.Lines, Line{Op: Hunk, Text: strings.TrimSpace(heading), Old: next.Old, New: next.New})
		case len(file.Lines) == 0:
			file.readHeader(line)
		default:
			file.readLine(line, &next)
		}
	}
	for i := range p.Files {
		file := &p.Files[i]
		pair(file.Lines)
		endsIn := func(cr bool) bool {
			return slices.ContainsFunc(file.Lines, func(l Line) bool { return l.Op != Hunk && !l.Unended && strings.HasSuffix(l.Text, "\r") == cr })
		}
		file.CRLF = endsIn(true) && !endsIn(false)
		if file.CRLF {
			file.Facts = append(file.Facts, "CRLF")
		}
	}
	return p
}

// Whole is a file's content as a patch that changes nothing.
func Whole(path, content string) Patch {
	crlfs := strings.Count(content, "\r\n")
	file := File{Path: path, CRLF: crlfs > 0 && crlfs == strings.Count(content, "\n")}
	for line := range strings.Lines(content) {
		file.Lines = append(file.Lines, Line{Op: Same, Text: strings.TrimSuffix(line, "\n"), New: len(file.Lines) + 1})
	}
	return Patch{Files: []File{file}}
}

// headerPath reads `a/NAME b/NAME`. There are no renames, so the halves are equally
// long, whatever spaces they hold.
func headerPath(names string) string {
	name := names[min(len(names)/2+1, len(names)):]
	if quoted := name; strings.HasPrefix(quoted, `"`) {
		name = ""
		// Unquote would replace raw bytes that are not UTF-8.
		for rest := strings.TrimSuffix(quoted[1:], `"`); rest != ""; {
			if r, _, tail, err := strconv.UnquoteChar(rest, '"'); rest[0] == '\\' && err == nil {
				name, rest = name+string([]byte{byte(r)}), tail
			} else {
				name, rest = name+rest[:1], rest[1:]
			}
		}
	}
	return strings.TrimPrefix(name, "b/")
}

func rangeStart(text string) int {
	start, _, _ := strings.Cut(text, ",")
	n, _ := strconv.Atoi(start)
	return n
}

var modeFacts = map[string]string{"100755": "executable", "120000": "symbolic link"}

func (f *File) readHeader(line string) {
	mode := line[strings.LastIndexByte(line, ' ')+1:]
	switch {
	case strings.HasPrefix(line, "new file mode "):
		f.Kind = workspace.Added
	case strings.HasPrefix(line, "deleted file mode "):
		f.Kind = workspace.Deleted
	case strings.HasPrefix(line, "old mode "):
		f.Facts = append(f.Facts, "mode "+strings.TrimPrefix(mode, "100"))
		return
	case strings.HasPrefix(line, "new mode ") && len(f.Facts) > 0:
		f.Facts[len(f.Facts)-1] += " → " + strings.TrimPrefix(mode, "100")
		return
	case strings.HasPrefix(line, "Binary files "):
		f.Facts = append(f.Facts, "binary")
		return
	default:
		return
	}
	if fact := modeFacts[mode]; fact != "" {
		f.Facts = append(f.Facts, fact)
	}
}

// readLine takes its numbers from next, and advances them.
func (f *File) readLine(text string, next *Line) {
	line := Line{Op: Op(text[0]), Text: text[1:]}
	switch line.Op {
	case Added:
		f.Added++
	case Removed:
		f.Removed++
	case Same:
	default:
		f.Lines[len(f.Lines)-1].Unended = text[0] == '\\'
		return
	}
	if line.Op != Added {
		line.Old, next.Old = next.Old, next.Old+1
	}
	if line.Op != Removed {
		line.New, next.New = next.New, next.New+1
	}
	f.Lines = append(f.Lines, line)
}
