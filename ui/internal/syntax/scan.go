package syntax

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// A language is tried at each token: first its patterns, then its regions, then its words.
type language struct {
	patterns []pattern
	regions  []region
	words    map[string]Role
	// anyCase means that words holds the lower case of each.
	anyCase bool
	// prose has no numbers and no calls.
	prose bool
}

// A region is a string or a comment.
type region struct {
	// With no close, it ends with the line.
	open, close string
	role        Role
	// raw has no escapes. Unless it is long it must close on its line, so that an apostrophe opens nothing.
	raw, long bool
	// spaced opens only at the start of a word.
	spaced bool
	// inner, if set, is the language of what is inside.
	inner *language
}

// A pattern gives a role to what it matches, or to its group if it has one.
type pattern struct {
	// starts, if set, has the bytes that a match can begin with.
	starts string
	// after, if set, has the bytes that it may follow, spaces aside. A newline stands for the start of the line.
	after string
	match *regexp.Regexp
	role  Role
}

// A state is the region that a line begins in, counted from 1.
type state uint8

const outside state = 0

func isWord(b byte) bool {
	return b == '_' || b >= 0x80 || isDigit(b) || ('a' <= b|0x20 && b|0x20 <= 'z')
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// A scanner reads one line.
type scanner struct {
	*language
	text  string
	at    int
	state state
	found func(Span)
}

// scan reports a line's spans to found, if that is set, and returns the state of the next line.
func (l *language) scan(text string, from state, found func(Span)) state {
	if len(text) > maxLine {
		return from
	}
	s := scanner{language: l, text: text, state: from, found: found}
	if from != outside {
		s.readRegion(int(from)-1, 0)
	}
	for last := byte('\n'); s.at < len(text); {
		if text[s.at] == ' ' || text[s.at] == '\t' {
			s.at++
			continue
		}
		if !s.readPattern(last) && !s.openRegion() {
			s.readWord()
		}
		last = text[s.at-1]
	}
	return s.state
}

// take gives a role to all up to end.
func (s *scanner) take(end int, role Role) {
	if s.found != nil && role != Plain && end > s.at {
		s.found(Span{s.at, end, role})
	}
	s.at = end
}

func (s *scanner) readPattern(last byte) bool {
	for _, p := range s.patterns {
		if (p.starts != "" && strings.IndexByte(p.starts, s.text[s.at]) < 0) || (p.after != "" && strings.IndexByte(p.after, last) < 0) {
			continue
		}
		if found := p.match.FindStringSubmatchIndex(s.text[s.at:]); found != nil {
			start, group := s.at, found[len(found)-2:]
			s.at += group[0]
			s.take(start+group[1], p.role)
			return true
		}
	}
	return false
}

func (s *scanner) openRegion() bool {
	rest, inWord := s.text[s.at:], s.at > 0 && strings.IndexByte(" \t[{(,=", s.text[s.at-1]) < 0
	for i := range s.regions {
		r := &s.regions[i]
		if r.open[0] != rest[0] || !strings.HasPrefix(rest, r.open) || (r.spaced && inWord) {
			continue
		}
		if r.long || r.close == "" || r.end(rest[len(r.open):]) >= 0 {
			s.readRegion(i, len(r.open))
			return true
		}
	}
	return false
}

// readRegion reads to the end of a region or of the line. opening is the length of the delimiter that it begins with.
func (s *scanner) readRegion(index, opening int) {
	r, inside := &s.regions[index], s.at+opening
	length, closing := r.end(s.text[inside:]), len(r.close)
	s.state = outside
	if length < 0 {
		length, closing = len(s.text)-inside, 0
		if r.long {
			s.state = state(index + 1)
		}
	}
	if r.inner != nil && s.found != nil {
		s.take(inside, r.role)
		found := s.found
		r.inner.scan(s.text[inside:inside+length], outside, func(in Span) { found(Span{inside + in.From, inside + in.To, in.Role}) })
		s.at += length
	}
	s.take(inside+length+closing, r.role)
}

// end returns where the region's close is in text, or -1.
func (r *region) end(text string) int {
	for i := 0; r.close != "" && i < len(text); i++ {
		switch {
		case text[i] == r.close[0] && strings.HasPrefix(text[i:], r.close):
			return i
		case text[i] == '\\' && !r.raw:
			i++
		}
	}
	return -1
}

// readWord reads a word, a number, or else one byte.
func (s *scanner) readWord() {
	text, end := s.text, s.at
	number := isDigit(text[end])
	for end < len(text) && (isWord(text[end]) || (number && text[end] == '.' && end+1 < len(text) && isDigit(text[end+1]))) {
		end++
	}
	if end == s.at || s.found == nil || s.prose {
		s.at = max(end, s.at+1)
		return
	}
	word := text[s.at:end]
	if s.anyCase {
		word = strings.ToLower(word)
	}
	role := s.words[word]
	if s.at > 0 && text[s.at-1] == '.' && !strings.HasSuffix(text[:s.at], "..") {
		role = Plain // A field may have a keyword's name.
	}
	switch {
	case number:
		role = Constant
	case role == Plain && strings.HasPrefix(text[end:], "("):
		role = Name
	}
	s.take(end, role)
}

// guess returns the state at the first of some lines, when what comes before them is unknown. They
// begin inside a region if the first of its delimiters looks like an end.
func (l *language) guess(lines iter.Seq2[int, string]) state {
	previous, starred := "", true
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if line == "" || len(line) > maxLine {
			continue
		}
		for i, r := range l.regions {
			if r.long && r.endsIn(line, previous) {
				return state(i + 1)
			}
		}
		if l.scan(line, outside, nil) != outside {
			return outside
		}
		previous, starred = line, starred && (line == "*" || strings.HasPrefix(line, "* "))
	}
	if starred { // All of it is the middle of one comment.
		return state(slices.IndexFunc(l.regions, func(r region) bool { return r.close == "*/" }) + 1)
	}
	return outside
}

func (r *region) endsIn(line, previous string) bool {
	before, after, closes := strings.Cut(line, r.close)
	if !closes || strings.Contains(before, r.open) || strings.Trim(after, " ),;]}") != "" {
		return false
	}
	if r.open != r.close {
		return !strings.Contains(before, "//") && !strings.ContainsAny(before[max(len(before)-1, 0):], `"'.]`)
	}
	// One delimiter does both jobs, so it opens wherever a value is due.
	if before = strings.TrimSpace(before); before == "" {
		before = previous
	}
	due := func(ending string) bool { return strings.HasSuffix(before, ending) }
	return after != "" || !slices.ContainsFunc([]string{"=", "(", "[", ",", ":", "+", "return", " f", " r", "(f", "(r"}, due)
}
