package vt

import (
	"bytes"
	"compress/flate"
	"io"
	"slices"
)

// A Compressor shrinks the history of terminals. It is large, so keep it for one pass.
type Compressor struct {
	writer *flate.Writer
	out    bytes.Buffer
}

// Compressible returns how many bytes of history [Compressor.Step] has yet to shrink.
func (t *Terminal) Compressible() (size int) {
	for _, b := range t.history.loose() {
		size += len(b.data)
	}
	return size
}

// loose returns the full blocks that are not compressed.
func (h *history) loose() []block {
	full := h.blocks[:(h.end-h.base)/blockLines]
	first := len(full)
	for first > 0 && !full[first-1].compressed {
		first--
	}
	return full[first:]
}

// Step compresses one block of t's history, and reports whether there was one.
func (c *Compressor) Step(t *Terminal) bool {
	loose := t.history.loose()
	if len(loose) == 0 {
		t.history.spare, t.history.inflated = block{}, inflated{}
		return false
	}
	c.out.Reset()
	if c.writer == nil {
		c.writer, _ = flate.NewWriter(&c.out, flate.BestSpeed) // Only a bad level fails.
	} else {
		c.writer.Reset(&c.out)
	}
	b := &loose[0]
	_, _ = c.writer.Write(b.data) // A buffer takes all.
	_ = c.writer.Close()
	b.data, b.compressed = slices.Clone(c.out.Bytes()), true
	return true
}

// inflated is the compressed block that was read last. Readers go line by line.
type inflated struct {
	of     *byte
	data   []byte
	reader io.ReadCloser
}

// plain returns a block's lines, which are valid until the next call.
func (h *history) plain(b *block) []byte {
	if !b.compressed {
		return b.data
	}
	last := &h.inflated
	if last.of == &b.data[0] {
		return last.data
	}
	if resetter, reusable := last.reader.(flate.Resetter); reusable {
		_ = resetter.Reset(bytes.NewReader(b.data), nil)
	} else {
		last.reader = flate.NewReader(bytes.NewReader(b.data))
	}
	size := int(b.ends[len(b.ends)-1] &^ wrappedBit)
	last.of, last.data = &b.data[0], slices.Grow(last.data[:0], size)[:size]
	_, _ = io.ReadFull(last.reader, last.data) // Step wrote it.
	return last.data
}
