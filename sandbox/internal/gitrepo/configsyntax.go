package gitrepo

import "strings"

// A Setting is one line of git's configuration. Section and Name are in lower case.
type Setting struct{ Section, Subsection, Name, Value string }

// Key names the setting without its subsection, as "remote.url".
func (s Setting) Key() string { return s.Section + "." + s.Name }

// ParseConfig reads a file of git's settings, up to the first line that makes no sense.
func ParseConfig(text string) (settings []Setting) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
	var current Setting
	for {
		text = strings.TrimLeft(text, " \t\r\n")
		switch {
		case text == "":
			return settings
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			current.Section, text = cutWord(text[1:])
			current.Subsection, text = cutValue(text, ']')
		default:
			current.Name, text = cutWord(text)
			if current.Name == "" {
				return settings
			}
			current.Value = "true" // That is what a name alone means.
			if rest, hasValue := strings.CutPrefix(text, "="); hasValue {
				current.Value, text = cutValue(rest, '\n')
			}
			settings = append(settings, current)
		}
	}
}

func cutWord(text string) (word, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.")
	return strings.ToLower(text[:len(text)-len(rest)]), strings.TrimLeft(rest, " \t")
}

var escapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b"}

// cutValue reads up to end or a comment, through quotes and escapes, and drops the spaces around it.
func cutValue(text string, end byte) (value, rest string) {
	var built strings.Builder
	quoted, length := false, 0
	for text != "" {
		c, after, escaped := nextByte(text)
		replacement, isSpecial := escapes[c]
		switch {
		case escaped && isSpecial:
			built.WriteString(replacement)
		case escaped:
			built.WriteByte(c)
		case c == '"':
			quoted = !quoted
		case c == '\n', !quoted && c == end:
			return built.String()[:length], after
		case !quoted && (c == '#' || c == ';'):
			return built.String()[:length], text
		case !quoted && (c == ' ' || c == '\t'):
			if length > 0 {
				built.WriteByte(c)
			}
			text = after
			continue
		default:
			built.WriteByte(c)
		}
		text, length = after, built.Len()
	}
	return built.String()[:length], ""
}
