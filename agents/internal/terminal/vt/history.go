package vt

import "slices"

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

// A block holds up to blockLines packed lines.
type block struct {
	data []byte
	// ends has each line's end in data, with wrappedBit. Without them the block is compressed, and data has both.
	// Only the oldest blocks are.
	ends []uint32
}

const (
	blockLines = 256
	wrappedBit = 1 << 31
)

func (b *block) compressed() bool { return b.ends == nil }

func (h *history) first() int { return max(h.base, h.end-h.limit) }

func (h *history) push(r *row, text *clusters) {
	if (h.end-h.base)%blockLines == 0 {
		h.addBlock()
	}
	b := &h.blocks[len(h.blocks)-1]
	if b.compressed() {
		h.reopen(b)
	}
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
	if n := len(h.blocks); n > 0 && !h.blocks[n-1].compressed() {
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
	if beyond := h.end - h.limit - h.base; beyond >= blockLines {
		h.drop(beyond / blockLines)
	}
}

func (h *history) drop(n int) {
	if !h.blocks[0].compressed() {
		h.spare = h.blocks[0]
	}
	h.blocks = slices.Delete(h.blocks, 0, n)
	h.base += n * blockLines
}

// cut removes the lines from number on.
func (h *history) cut(number int) {
	kept := number - h.base
	h.blocks = slices.Delete(h.blocks, (kept+blockLines-1)/blockLines, len(h.blocks))
	if partial := kept % blockLines; partial > 0 {
		b := &h.blocks[len(h.blocks)-1]
		if b.compressed() {
			h.reopen(b)
		}
		b.ends = b.ends[:partial]
		b.data = b.data[:b.ends[partial-1]&^wrappedBit]
	}
	h.end = number
}

func (h *history) clear() { *h = history{limit: h.limit, base: h.end, end: h.end} }

// line returns a packed line, which is valid until the next call.
func (h *history) line(number int) (data []byte, wrapped bool) {
	b, i := h.plain(&h.blocks[(number-h.base)/blockLines]), (number-h.base)%blockLines
	var start uint32
	if i > 0 {
		start = b.ends[i-1] &^ wrappedBit
	}
	return b.data[start : b.ends[i]&^wrappedBit], b.ends[i]&wrappedBit != 0
}

// load unpacks a line into r.
func (h *history) load(number int, r *row, text *clusters) {
	data, wrapped := h.line(number)
	r.cells, r.wrapped = unpack(r.cells[:0], data, text), wrapped
}
