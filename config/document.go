package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A document is a TOML file, however an editor saved it and however its keys are
// spelled. Its errors name the line.
type document struct {
	path string
	// text has each key in its proper spelling, on the line where it was typed.
	text []byte
	// lines has the first line of each key and table, by its index.
	lines map[string]int
	// mistake is the first that was found. Reading goes on after it, so what was read counts only if this is nil.
	mistake error
}

// A reading is one pass over a document's keys.
type reading struct {
	document
	root   place
	parser unstable.Parser
	// copied is how much of the parser's text is in the document's, and line where that ends.
	copied, line int
}

// newDocument reads a file that is to be decoded into a T.
func newDocument[T any](path string, data []byte) *document {
	r := reading{document: document{path: path, lines: map[string]int{}}, root: place{form: reflect.TypeFor[T]()}, line: 1}
	table := r.root
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // No decoder fails: each replaces what is malformed.
	r.parser.Reset([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)))
	for r.parser.NextExpression() {
		if node := r.parser.Expression(); node.Kind == unstable.KeyValue {
			r.note(table, node)
		} else {
			table = r.note(r.root, node)
		}
	}
	r.text = append(r.text, r.parser.Data()[r.copied:]...)
	return &r.document
}

// note respells and checks a node's keys, records their lines, and returns the place that they lead to.
func (r *reading) note(at place, node *unstable.Node) place {
	for parts := node.Key(); parts.Next(); {
		typed := string(parts.Node().Data)
		child, known := at.child(typed)
		r.copyThrough(parts.Node(), child.name())
		if !known {
			r.failf(r.line, "%s", at.unknown(typed, r.root))
		}
		at = child
		if !r.has(at.key...) {
			r.lines[index(at.key)] = r.line
		}
	}
	if node.Kind == unstable.KeyValue {
		node = node.Value()
	}
	if !at.takes(node) {
		r.failf(r.line, "%s", at.wants())
	}
	for children := node.Children(); node.Kind == unstable.InlineTable && children.Next(); {
		r.note(at, children.Node())
	}
	return at
}

// copyThrough copies the text up to the end of a key, which it spells as name.
func (r *reading) copyThrough(key *unstable.Node, name string) {
	before, spelled := r.parser.Data()[r.copied:key.Raw.Offset], r.parser.Raw(key.Raw)
	if name != string(key.Data) {
		spelled = []byte(name)
	}
	r.text = append(append(r.text, before...), spelled...)
	r.copied, r.line = int(key.Raw.Offset+key.Raw.Length), r.line+bytes.Count(before, []byte("\n"))
}

func index(key []string) string { return strings.Join(key, "\x00") }

func (d *document) has(key ...string) bool { return d.lines[index(key)] > 0 }

// line finds a key, or else the nearest table around it.
func (d *document) line(key ...string) int {
	for ; len(key) > 0; key = key[:len(key)-1] {
		if d.has(key...) {
			return d.lines[index(key)]
		}
	}
	return 1
}

// failf notes a mistake on a line, unless there is an earlier one.
func (d *document) failf(line int, format string, args ...any) {
	if d.mistake == nil {
		d.mistake = fmt.Errorf("%s:%d: %s", d.path, line, fmt.Sprintf(format, args...))
	}
}

// decode fills in to, as far as the file allows. forms shows how values are written.
func (d *document) decode(to any, forms string) {
	err := toml.Unmarshal(d.text, to)
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		d.explain(malformed, forms)
	} else if err != nil {
		d.mistake = cmp.Or(d.mistake, fmt.Errorf("%s: %w", d.path, err))
	}
}

// explain notes the decoder's complaint with its fix. What stands where it points tells the kind of mistake.
func (d *document) explain(malformed *toml.DecodeError, fix string) {
	line, column := malformed.Position()
	var rest string
	if lines := strings.Split(string(d.text), "\n"); line <= len(lines) && column <= len(lines[line-1]) {
		rest = lines[line-1][column-1:]
	}
	r, size := utf8.DecodeRuneInString(rest)
	switch key := malformed.Key(); {
	case size > 1: // The parser would name the first byte of a pasted quote or no-break space.
		d.failf(line, "%#U cannot stand here: outside quotes, type only ASCII, with plain spaces and straight quotes", r)
		return
	case size == 1 && r == utf8.RuneError:
		fix = "save the file as UTF-8"
	case len(key) > 0 && (r == '"' || r == '\'' || strings.HasPrefix(rest, key[0])):
		// It points at a well-formed key, which can be at fault only for being there twice.
		fix = "keep only one, since case, - and _ make no difference to a setting"
	}
	d.failf(line, "%s: %s", strings.TrimPrefix(malformed.Error(), "toml: "), fix)
}
