package vt

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// history holds the lines that have left the screen. Lines have numbers that
// stay the same as more arrive, so a reader can hold its place.
type history struct {
	limit    int
	blocks   []block
	base     int // the number of the first line in blocks
	end      int // the number of the next line, which is the screen's first row
	spare    block
	inflated inflated
}

// A block packs up to blockLines lines. Each is UTF-8 text, in which a control
// byte changes the style: styleReset, or styleChange plus a bit for each field
// that follows. A grapheme that wcwidth would cut otherwise comes after two bytes:
// its width and its length.
type block struct {
	data []byte
	ends []uint32 // each line's end in data, with wrappedBit
	// compressed means that data is deflated. Only the oldest blocks are, and only full ones.
	compressed bool
}

const (
	blockLines = 128
	wrappedBit = 1 << 31

	styleReset  = 0x00
	styleChange = 0x10
)

func (h *history) first() int { return max(h.base, h.end-h.limit) }

func (h *history) push(r *row, text *clusters) {
	if (h.end-h.base)%blockLines == 0 {
		h.addBlock()
	}
	b := &h.blocks[len(h.blocks)-1]
	b.data = pack(b.data, r.content(), text)
	end := uint32(len(b.data))
	if r.wrapped {
		end |= wrappedBit
	}
	b.ends = append(b.ends, end)
	h.end++
}

func (h *history) addBlock() {
	// The block just filled predicts the next, and gives back room that it did not need.
	expected := 0
	if n := len(h.blocks); n > 0 && !h.blocks[n-1].compressed {
		last := &h.blocks[n-1]
		if expected = len(last.data); cap(last.data) > expected+expected/8+64 {
			last.data = slices.Clone(last.data)
		}
	}
	next := block{data: h.spare.data[:0], ends: slices.Grow(h.spare.ends[:0], blockLines)}
	if cap(next.data) < expected {
		next.data = slices.Grow([]byte(nil), expected+expected/64) // With the room that the allocator rounds up to.
	}
	h.blocks, h.spare = append(h.blocks, next), block{}
}

// trim frees the blocks that lie wholly beyond the limit.
func (h *history) trim() {
	if n := (h.first() - h.base) / blockLines; n > 0 {
		if !h.blocks[0].compressed {
			h.spare = h.blocks[0]
		}
		h.blocks = slices.Delete(h.blocks, 0, n)
		h.base += n * blockLines
	}
}

// cut removes the lines from number on.
func (h *history) cut(number int) {
	kept := number - h.base
	h.blocks = slices.Delete(h.blocks, (kept+blockLines-1)/blockLines, len(h.blocks))
	if partial := kept % blockLines; partial > 0 {
		b := &h.blocks[len(h.blocks)-1]
		if b.compressed {
			b.data, b.compressed = slices.Clone(h.plain(b)), false
		}
		b.ends = b.ends[:partial]
		b.data = b.data[:b.ends[partial-1]&^wrappedBit]
	}
	h.end = number
}

func (h *history) clear() { *h = history{limit: h.limit, base: h.end, end: h.end} }

// load unpacks a line into r.
func (h *history) load(number int, r *row, text *clusters) {
	b, i := &h.blocks[(number-h.base)/blockLines], (number-h.base)%blockLines
	var start uint32
	if i > 0 {
		start = b.ends[i-1] &^ wrappedBit
	}
	r.cells = unpack(r.cells[:0], h.plain(b)[start:b.ends[i]&^wrappedBit], text)
	r.wrapped = b.ends[i]&wrappedBit != 0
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
	var style Style
	for i := range cells {
		c := &cells[i]
		if c.style != style {
			out = packStyle(out, style, c.style)
			style = c.style
		}
		switch {
		case uint32(c.char) < utf8.RuneSelf:
			out = append(out, byte(c.char))
		case c.char >= firstCluster:
			out = packCluster(out, text.text[c.char-firstCluster], (&row{cells: cells}).width(i))
		case c.char != wideTail:
			out = utf8.AppendRune(out, c.char)
		}
	}
	return out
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

func packStyle(out []byte, from, to Style) []byte {
	if to == (Style{}) {
		return append(out, styleReset)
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
		case r < styleChange:
			end := 1 + int(data[0])
			cells, data = append(cells, cell{text.intern(data[1:end]), style}), data[end:]
			if r == 2 {
				cells = append(cells, cell{wideTail, style})
			}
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
