package vt

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"slices"
)

// level is the first that looks ahead for a better match. Higher ones take twice the time, and save a twentieth.
const level = 4

// A Compressor shrinks the history of terminals. It is large, so keep it for one pass.
type Compressor struct {
	writer  *flate.Writer
	out     bytes.Buffer
	lengths []byte
}

// Compressible returns how many bytes of history [Compressor.Step] has yet to shrink.
func (t *Terminal) Compressible() (size int) {
	for _, b := range t.history.loose() {
		size += len(b.data)
	}
	return size
}

// loose returns the blocks that are not compressed.
func (h *history) loose() []block {
	first := len(h.blocks)
	for first > 0 && !h.blocks[first-1].compressed() {
		first--
	}
	return h.blocks[first:]
}

// Step compresses one block of t's history, and reports whether there was one.
func (c *Compressor) Step(t *Terminal) bool {
	loose := t.history.loose()
	if len(loose) == 0 {
		t.history.spare, t.history.inflated = block{}, inflated{}
		for _, r := range t.primary.rows {
			r.cells = slices.Clone(r.cells) // Each has had room for the longest line that went through it.
		}
		return false
	}
	c.out.Reset()
	if c.writer == nil {
		c.writer, _ = flate.NewWriter(&c.out, level) // Only a bad level fails.
	} else {
		c.writer.Reset(&c.out)
	}
	// The lines' lengths compress better than their ends. The lowest bit of each says that the line wraps.
	b, start := &loose[0], uint32(0)
	c.lengths = binary.AppendUvarint(c.lengths[:0], uint64(len(b.ends)))
	for _, end := range b.ends {
		c.lengths = binary.AppendUvarint(c.lengths, uint64(end&^wrappedBit-start)<<1|uint64(end/wrappedBit))
		start = end &^ wrappedBit
	}
	_, _ = c.writer.Write(c.lengths) // A buffer takes all.
	_, _ = c.writer.Write(b.data)
	_ = c.writer.Close()
	*b = block{data: slices.Clone(c.out.Bytes())}
	return true
}

// inflated is the compressed block that was read last. Readers go line by line.
type inflated struct {
	block
	of     *byte
	all    bytes.Buffer
	reader io.ReadCloser
}

// reopen undoes the compression of the last block, which is about to change.
func (h *history) reopen(b *block) {
	*b = *h.plain(b)
	h.inflated = inflated{}
}

// plain returns b as it was before compression, which is valid until the next call.
func (h *history) plain(b *block) *block {
	if !b.compressed() {
		return b
	}
	last := &h.inflated
	if last.of == &b.data[0] {
		return &last.block
	}
	if resetter, reusable := last.reader.(flate.Resetter); reusable {
		_ = resetter.Reset(bytes.NewReader(b.data), nil)
	} else {
		last.reader = flate.NewReader(bytes.NewReader(b.data))
	}
	last.all.Reset()
	_, _ = last.all.ReadFrom(last.reader) // Step wrote it.
	last.of, last.ends = &b.data[0], last.ends[:0]
	var end uint32
	lines, _ := binary.ReadUvarint(&last.all)
	for range lines {
		length, _ := binary.ReadUvarint(&last.all)
		end += uint32(length >> 1)
		last.ends = append(last.ends, end|uint32(length&1)*wrappedBit)
	}
	last.data = last.all.Bytes()
	return &last.block
}
