package config

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A document is a TOML file, however an editor saved it. Its errors name the line.
type document struct {
	path string
	text []byte
	// lines has the first line of each key and table, by its index.
	lines map[string]int
}

func newDocument(path string, data []byte) document {
	d := document{path: path, text: []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(toUTF8(data))), lines: map[string]int{}}
	var parser unstable.Parser
	var table []string
	for parser.Reset(d.text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			d.note(&parser, table, node)
		} else {
			table = d.note(&parser, nil, node)
		}
	}
	return d
}

func toUTF8(data []byte) string {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return strings.TrimPrefix(string(data), "\ufeff")
	}
	var units []uint16
	for data = data[2:]; len(data) >= 2; data = data[2:] {
		units = append(units, order.Uint16(data))
	}
	return string(utf16.Decode(units))
}

// note records where a node's keys are, and returns its whole key.
func (d document) note(parser *unstable.Parser, table []string, node *unstable.Node) (key []string) {
	key = slices.Clone(table)
	for parts := node.Key(); parts.Next(); {
		if key = append(key, string(parts.Node().Data)); d.lines[index(key)] == 0 {
			d.lines[index(key)] = parser.Shape(parts.Node().Raw).Start.Line
		}
	}
	if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
		for children := node.Value().Children(); children.Next(); {
			d.note(parser, key, children.Node())
		}
	}
	return key
}

// index ignores case, as the decoder does.
func index(key []string) string { return strings.ToLower(strings.Join(key, "\x00")) }

func (d document) has(key ...string) bool { return d.lines[index(key)] > 0 }

// line finds a key, or else the nearest table around it.
func (d document) line(key ...string) int {
	for ; len(key) > 0; key = key[:len(key)-1] {
		if d.has(key...) {
			return d.lines[index(key)]
		}
	}
	return 1
}

func (d document) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", d.path, line, fmt.Sprintf(format, args...))
}

// decode refuses unknown keys. known lists the keys of the table that one is in,
// and forms shows how values are written.
func decode[T any](d document, to *T, known func(key []string) string, forms string) error {
	err := toml.NewDecoder(bytes.NewReader(d.text)).DisallowUnknownFields().Decode(to)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key := unknown.Errors[0].Key()
		return d.errorf(line, "unknown setting %q: %s", strings.Join(key, "."), known(key))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := malformed.Position()
		if lines := strings.Split(string(d.text), "\n"); line <= len(lines) && column <= len(lines[line-1]) {
			// The parser would name the first byte of a pasted quote or no-break space.
			if r, size := utf8.DecodeRuneInString(lines[line-1][column-1:]); size > 1 {
				return d.errorf(line, "%#U cannot stand here: outside quotes, type only ASCII, with plain spaces and straight quotes", r)
			}
		}
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if strings.HasPrefix(cause, "cannot ") { // The rest names Go types.
			cause = "this is the wrong kind of value"
		}
		return d.errorf(line, "%s: %s", cause, forms)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	return nil
}

func tidy(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// duration reads a key's text, which must be positive.
func (d document) duration(text string, key ...string) (time.Duration, error) {
	parsed, err := time.ParseDuration(strings.ReplaceAll(tidy(text), " ", ""))
	if err != nil || parsed <= 0 {
		return 0, d.errorf(d.line(key...), "%s is %q: use a positive duration such as \"30m\" or \"48h\"", key[len(key)-1], text)
	}
	return parsed, nil
}

// expand replaces a leading ~ as a shell would.
func expand(word string) string {
	if word != "~" && !strings.HasPrefix(word, "~/") {
		return word
	}
	if home, err := os.UserHomeDir(); err == nil {
		return home + word[1:]
	}
	if me, err := user.Current(); err == nil { // The supervisor has no environment.
		return me.HomeDir + word[1:]
	}
	return word
}

func expandAll(words []string) (expanded []string) {
	for _, word := range words {
		expanded = append(expanded, expand(word))
	}
	return expanded
}
