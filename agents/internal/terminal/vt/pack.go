package vt

import (
	"encoding/binary"
	"unicode/utf8"
)

// A packed line is UTF-8 text with these control bytes. A grapheme that wcwidth would cut otherwise
// comes after two more: its width, which is 1 or 2, and its length.
const (
	styleReset = 0x00
	// styleFg plus a colour's kind changes the foreground alone. The value follows, in one byte or as RGB.
	styleFg = 0x04
	// styleChange has a bit added for each field that follows, as a varint.
	styleChange = 0x10
)

// styleBits are a style in two words, which compare in half the steps of its four fields.
type styleBits struct{ colors, rest uint64 }

func (s *Style) bits() styleBits {
	return styleBits{uint64(s.Fg) | uint64(s.Bg)<<32, uint64(s.UnderlineColor) | uint64(s.Attrs)<<32}
}

func (s *Style) fields() [4]*uint32 {
	return [4]*uint32{(*uint32)(&s.Fg), (*uint32)(&s.Bg), (*uint32)(&s.UnderlineColor), (*uint32)(&s.Attrs)}
}

// attrsField is the one of a style's fields that is no colour.
const attrsField = 3

// shrink moves a colour's kind below its value, so that a palette's is a short varint.
func shrink(field int, value uint32) uint64 {
	if field == attrsField {
		return uint64(value)
	}
	return uint64(value&uint32(colorValue)<<2 | value>>24)
}

func widen(field int, value uint64) uint32 {
	if field == attrsField {
		return uint32(value)
	}
	return uint32(value>>2 | value&3<<24)
}

func pack(out []byte, cells []cell, text *clusters) []byte {
	style := &blank.style
	for i := 0; i < len(cells); i++ {
		c := &cells[i]
		if c.style.bits() != style.bits() {
			out = packStyle(out, style, &c.style)
			style = &c.style
		}
		switch char := c.char; {
		case uint32(char) < utf8.RuneSelf:
			out = append(out, byte(char))
			n := packASCII(out[len(out):cap(out)], cells[i+1:], style)
			out, i = out[:len(out)+n], i+n
		case char == wideTail:
		case char >= 0x800 && char <= 0xffff: // A cell holds no surrogate.
			out = append(out, 0xe0|byte(char>>12), 0x80|byte(char>>6)&0x3f, 0x80|byte(char)&0x3f)
		case char >= firstCluster:
			out = packCluster(out, text.text[char-firstCluster], (&row{cells: cells}).width(i))
		default:
			out = utf8.AppendRune(out, char)
		}
	}
	return out
}

// packASCII fills room from cells for as long as they are ASCII in that style, and returns how many it took.
//
//go:noinline
func packASCII(room []byte, cells []cell, style *Style) int {
	cells = cells[:min(len(cells), len(room))]
	room = room[:len(cells)]
	same := style.bits()
	for i := range cells {
		c := &cells[i]
		if uint32(c.char) >= utf8.RuneSelf || c.style.bits() != same {
			return i
		}
		room[i] = byte(c.char)
	}
	return len(cells)
}

func packCluster(out []byte, text string, width int) []byte {
	expected := width
	for _, r := range text {
		if runeWidth(r) != expected {
			out = append(out, byte(width), byte(len(text)))
			break
		}
		expected = 0
	}
	return append(out, text...)
}

func packStyle(out []byte, from, to *Style) []byte {
	if to.bits() == (styleBits{}) {
		return append(out, styleReset)
	}
	if fg := to.Fg; fg != 0 && to.Bg == from.Bg && to.UnderlineColor == from.UnderlineColor && to.Attrs == from.Attrs {
		if fg >= colorRGB {
			return append(out, styleFg+byte(fg>>24), byte(fg>>16), byte(fg>>8), byte(fg))
		}
		return append(out, styleFg+byte(fg>>24), byte(fg))
	}
	marker := len(out)
	out = append(out, styleChange)
	old := from.fields()
	for bit, field := range to.fields() {
		if *field != *old[bit] {
			out[marker] |= 1 << bit
			out = binary.AppendUvarint(out, shrink(bit, *field))
		}
	}
	return out
}

func unpack(cells []cell, data []byte, text *clusters) []cell {
	var style Style
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		data = data[size:]
		switch {
		case r == styleReset:
			style = Style{}
		case r < styleFg:
			end := 1 + int(data[0])
			cells, data = append(cells, cell{text.intern(data[1:end]), style}), data[end:]
			if r == 2 {
				cells = append(cells, cell{wideTail, style})
			}
		case r < styleChange:
			if style.Fg = Color(r-styleFg) << 24; style.Fg == colorRGB {
				style.Fg, data = style.Fg|Color(data[0])<<16|Color(data[1])<<8, data[2:]
			}
			style.Fg, data = style.Fg|Color(data[0]), data[1:]
		case r < ' ':
			for bit, field := range style.fields() {
				if r&(1<<bit) != 0 {
					value, size := binary.Uvarint(data)
					*field, data = widen(bit, value), data[size:]
				}
			}
		case r < utf8.RuneSelf:
			cells = append(cells, cell{r, style})
		default:
			switch runeWidth(r) {
			case 0:
				addMark(cells, len(cells)-1, r, text)
			case 1:
				cells = append(cells, cell{r, style})
			default:
				cells = append(cells, cell{r, style}, cell{wideTail, style})
			}
		}
	}
	return cells
}

// addMark adds a zero-width rune to the character at x.
func addMark(cells []cell, x int, mark rune, text *clusters) {
	if x < 0 || x >= len(cells) {
		return
	}
	if cells[x].char == wideTail {
		x--
	}
	cells[x].char = text.combine(cells[x].char, mark)
}
