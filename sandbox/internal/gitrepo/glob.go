package gitrepo

import "strings"

// A glob is one of git's wildcard patterns, split at its slashes. It matches bytes, as git
// does, since names need not be UTF-8. The nil glob was malformed, and matches nothing.
type glob []segment

// A segment matches one name, or as ** any number of them.
type segment struct {
	tokens   []token
	anyNames bool
}

// A token matches one byte of its set, or as * any number of bytes.
type token struct {
	set            byteSet
	star, inverted bool
}

type byteSet [4]uint64

func (s *byteSet) add(first, last byte) {
	for c := int(first); c <= int(last); c++ {
		s[c/64] |= 1 << (c % 64)
	}
}

func (s *byteSet) has(c byte) bool { return s[c/64]&(1<<(c%64)) != 0 }

// namedClasses holds the first and last byte of each range.
var namedClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
	"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
}

func compile(text string) (g glob) {
	var tokens []token
	stars := 0
	endSegment := func() {
		g = append(g, segment{tokens: tokens, anyNames: stars > 1 && stars == len(tokens)})
		tokens, stars = nil, 0
	}
	for text != "" {
		c, rest, escaped := nextByte(text)
		var next token
		switch {
		case c == '\\' && !escaped:
			return nil
		case c == '/':
			endSegment()
			text = rest
			continue
		case c == '*' && !escaped:
			next.star = true
			stars++
		case c == '?' && !escaped:
			next.inverted = true
		case c == '[' && !escaped:
			var closed bool
			if next, rest, closed = compileClass(rest); !closed {
				return nil
			}
		default:
			next.set.add(c, c)
		}
		tokens, text = append(tokens, next), rest
	}
	endSegment()
	if last := g[len(g)-1]; last.anyNames { // "a/**" matches all in a, and not a itself.
		g = append(g[:len(g)-1], segment{tokens: []token{{star: true}}}, last)
	}
	return g
}

// nextByte returns the first byte of text, or the second if the first is a backslash.
func nextByte(text string) (c byte, rest string, escaped bool) {
	if text[0] == '\\' && len(text) > 1 {
		return text[1], text[2:], true
	}
	return text[0], text[1:], false
}

// compileClass reads a class such as [a-z], from after its opening bracket.
func compileClass(text string) (class token, rest string, closed bool) {
	if strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^") {
		class.inverted, text = true, text[1:]
	}
	for first := true; text != ""; first = false {
		if text[0] == ']' && !first {
			return class, text[1:], true
		}
		inside, after, _ := strings.Cut(text, "]")
		if len(inside) > 2 && strings.HasPrefix(inside, "[:") && strings.HasSuffix(inside, ":") {
			ranges, known := namedClasses[inside[2:len(inside)-1]]
			if !known {
				break
			}
			for i := 0; i < len(ranges); i += 2 {
				class.set.add(ranges[i], ranges[i+1])
			}
			text = after
			continue
		}
		var low, high byte
		low, text, _ = nextByte(text)
		class.set.add(low, low)
		if len(text) > 1 && text[0] == '-' && text[1] != ']' {
			high, text, _ = nextByte(text[1:])
			class.set.add(low, high)
		}
	}
	return token{}, "", false
}

func (g glob) match(names []string, ignoreCase bool) bool {
	return g != nil && matchRun(len(g), len(names),
		func(i int) bool { return g[i].anyNames },
		func(i, j int) bool { return g[i].match(names[j], ignoreCase) })
}

// matchName is match for a glob that has no slash.
func (g glob) matchName(name string, ignoreCase bool) bool {
	return g != nil && g[0].match(name, ignoreCase)
}

func (s segment) match(name string, ignoreCase bool) bool {
	return matchRun(len(s.tokens), len(name),
		func(i int) bool { return s.tokens[i].star },
		func(i, j int) bool {
			t, c := &s.tokens[i], name[j]
			isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
			return t.inverted != (t.set.has(c) || (ignoreCase && isLetter && t.set.has(c^0x20)))
		})
}

// matchRun matches the parts of a pattern against the items of a subject. A star takes any number of
// items. Only the latest star is ever made to take more, so no pattern takes exponential time.
func matchRun(parts, items int, isStar func(part int) bool, matches func(part, item int) bool) bool {
	part, item, star, starEnd := 0, 0, -1, 0
	for item < items {
		switch {
		case part < parts && isStar(part):
			star, starEnd = part, item
			part++
		case part < parts && matches(part, item):
			part, item = part+1, item+1
		case star >= 0:
			starEnd++
			part, item = star+1, starEnd
		default:
			return false
		}
	}
	for part < parts && isStar(part) {
		part++
	}
	return part == parts
}
