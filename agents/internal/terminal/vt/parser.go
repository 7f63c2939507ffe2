package vt

import (
	"math/bits"
	"unicode/utf8"
)

// The states of the DEC parser. The strings that baton has no use for (SOS, PM,
// APC) share one.
type parserState uint8

const (
	ground parserState = iota
	inEscape
	inCSI
	inOSC
	inDCS
	inIgnoredString
)

const (
	shiftOut = 0x0e
	shiftIn  = 0x0f
	esc      = 0x1b
	del      = 0x7f

	maxParams = 32
	maxParam  = 65535
)

type parser struct {
	state parserState
	// partial is the start of a UTF-8 sequence that the last write cut.
	partial []byte

	params       params
	private      byte // a CSI's leading ? > = or <
	intermediate byte
	malformed    bool
	text         []byte // of an OSC or a DCS
}

type params struct {
	values [maxParams]int
	count  int
	subs   uint32 // bit i: parameter i came after a colon
}

// get returns parameter i, or fallback if it is zero or missing.
func (p *params) get(i, fallback int) int {
	if i >= p.count || p.values[i] == 0 {
		return fallback
	}
	return p.values[i]
}

func (p *params) subsAfter(i int) int {
	return bits.TrailingZeros32(^(p.subs >> uint(i+1)))
}

// Write feeds the terminal a program's output, which may be split anywhere.
func (t *Terminal) Write(data []byte) (int, error) {
	t.collectClusters()
	total, p := len(data), &t.parser
	data = t.completeRune(data)
	for len(data) > 0 {
		n := 1
		switch b := data[0]; {
		case p.state == ground && b >= ' ':
			n = t.printText(data)
		case p.state == ground && b == esc && len(data) > 1 && data[1] == '[':
			p.beginCSI()
			n = 2 + t.parseCSI(data[2:])
		case p.state == ground && b == '\r' && len(data) > 1 && data[1] == '\n':
			t.newLine()
			n = 2
		case b < ' ':
			t.control(b)
		case p.state == inCSI:
			n = t.parseCSI(data)
		case p.state == inEscape:
			t.parseEscape(b)
		default:
			for n < len(data) && data[n] >= ' ' {
				n++
			}
			if p.state != inIgnoredString {
				p.collect(data[:n])
			}
		}
		data = data[n:]
	}
	return total, nil
}

func (t *Terminal) completeRune(data []byte) (rest []byte) {
	p := &t.parser
	for len(p.partial) > 0 && len(data) > 0 {
		p.partial = append(p.partial, data[0])
		if !utf8.FullRune(p.partial) {
			data = data[1:]
			continue
		}
		if r, size := utf8.DecodeRune(p.partial); size == len(p.partial) {
			t.printRune(r)
			data = data[1:]
		} else {
			// The new byte broke the sequence, and starts something else.
			for range len(p.partial) - 1 {
				t.printRune(utf8.RuneError)
			}
		}
		p.partial = p.partial[:0]
	}
	return data
}

func (t *Terminal) control(b byte) {
	p := &t.parser
	switch {
	case b == esc:
		if p.state >= inOSC {
			t.endString(stringTerminator)
		}
		p.state, p.intermediate, p.malformed = inEscape, 0, false
	case b == 0x18 || b == 0x1a: // CAN and SUB
		p.state = ground
	case p.state == inOSC && b == '\a':
		t.endString("\a")
		p.state = ground
	case p.state >= inOSC:
	case b == '\r':
		t.cursor.x, t.cursor.wrapNext = t.leftStop(), false
	case b == '\n' || b == '\v' || b == '\f':
		if t.modes.NewLine {
			t.cursor.x = t.leftStop()
		}
		t.lineFeed()
	case b == '\b':
		t.moveLeft(1)
	case b == '\a':
		t.bell = true
	case b == '\t':
		t.tab(1)
	case b == shiftOut:
		t.cursor.shift = 1
	case b == shiftIn:
		t.cursor.shift = 0
	}
}

func (t *Terminal) parseEscape(b byte) {
	p := &t.parser
	switch {
	case b == del:
	case b < '0':
		p.malformed = p.intermediate != 0
		p.intermediate = b
	case p.intermediate == 0 && b == '[':
		p.beginCSI()
	case p.intermediate == 0 && b == ']':
		p.state, p.text = inOSC, p.text[:0]
	case p.intermediate == 0 && b == 'P':
		p.state, p.text = inDCS, p.text[:0]
	case p.intermediate == 0 && (b == 'X' || b == '^' || b == '_' || b == 'k'):
		p.state = inIgnoredString
	default:
		p.state = ground
		if !p.malformed {
			t.dispatchEscape(p.intermediate, b)
		}
	}
}

func (p *parser) beginCSI() {
	p.state, p.private, p.intermediate, p.malformed = inCSI, 0, 0, false
	p.params.count, p.params.subs = 0, 0
}

// parseCSI consumes up to the sequence's end or the next control.
func (t *Terminal) parseCSI(data []byte) int {
	p := &t.parser
	list := &p.params
	for n := 0; n < len(data); n++ {
		switch b := data[n]; {
		case b-'0' <= 9:
			if list.count == 0 {
				list.values[0], list.count = 0, 1
			}
			value := min(list.values[list.count-1]*10+int(b-'0'), maxParam)
			for ; n+1 < len(data) && data[n+1]-'0' <= 9; n++ {
				value = min(value*10+int(data[n+1]-'0'), maxParam)
			}
			list.values[list.count-1] = value
		case b == ';' || b == ':':
			if list.count == 0 {
				list.values[0], list.count = 0, 1
			}
			if list.count == maxParams {
				p.malformed = true
				continue
			}
			if b == ':' {
				list.subs |= 1 << list.count
			}
			list.values[list.count] = 0
			list.count++
		case b >= '@' && b < del:
			p.state = ground
			switch {
			case p.malformed:
			case b == 'm' && p.private == 0 && p.intermediate == 0: // by far the commonest
				t.cursor.pen.applySGR(list)
			default:
				t.dispatchCSI(b)
			}
			return n + 1
		case b < ' ':
			return n
		case b < '0':
			p.malformed = p.malformed || p.intermediate != 0
			p.intermediate = b
		case b < '@':
			p.malformed = p.malformed || p.private != 0 || list.count > 0
			p.private = b
		}
	}
	return len(data)
}
