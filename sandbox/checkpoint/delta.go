package checkpoint

import (
	"encoding/binary"
	"math/bits"
	"sort"
)

// A delta describes a content as a series of pieces. Each is a run of bytes from another content, its base, or bytes of its own. A
// piece is stored as a number, twice its length, followed by its own bytes; or as that number plus one, followed by the run's offset.
type delta struct {
	stored []byte
	pieces []piece
}

type piece struct {
	// end is where the piece ends in the content. from is where its bytes start: in stored if they are its own, and otherwise in the
	// base.
	end, from int32
	own       bool
}

// minRun is the length of the blocks in which a base is searched.
const minRun = 16

// appendDelta appends to data the delta from base to content. It gives up once data would be longer than limit.
func appendDelta(data, base, content []byte, limit int) (_ []byte, ok bool) {
	encoded := 0 // how much of content the pieces so far cover
	// run adds the bytes up to at as a piece of their own, and then a run from the base.
	run := func(at, from, length int) {
		if at > encoded {
			data = append(binary.AppendUvarint(data, uint64(at-encoded)<<1), content[encoded:at]...)
		}
		if length > 0 {
			data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(length)<<1|1), uint64(from))
		}
		encoded = at + length
	}
	// Most edits are in one place, and then there is next to nothing to search.
	head := commonPrefix(base, content)
	tail := commonSuffix(base[head:], content[head:])
	run(0, 0, head)
	end, blocks := len(content)-tail, indexBlocks(base, head, len(base)-tail)
	for at := head; at+minRun <= end; at++ {
		if len(data)+at-encoded > limit {
			return nil, false
		}
		from := int(*blocks.slot(content[at:]))
		if length := commonPrefix(base[from:], content[at:end]); length >= minRun {
			back := commonSuffix(base[:from], content[encoded:at])
			run(at-back, from-back, back+length)
			at = encoded - 1
		}
	}
	run(end, len(base)-tail, tail)
	return data, len(data) <= limit
}

// A blockIndex guesses the offset of a block from its bytes. Its length is a power of two.
type blockIndex []int32

func indexBlocks(base []byte, start, end int) blockIndex {
	blocks := make(blockIndex, 2<<bits.Len(uint(end-start)/minRun))
	// Of equal blocks the first is kept, since the longest run follows it.
	for at := end - minRun; at >= start; at -= minRun {
		*blocks.slot(base[at:]) = int32(at)
	}
	return blocks
}

func (b blockIndex) slot(block []byte) *int32 {
	const odd = 0x9e3779b97f4a7c15
	mixed := (bits.RotateLeft64(binary.LittleEndian.Uint64(block)*odd, 32) ^ binary.LittleEndian.Uint64(block[8:])) * odd
	return &b[mixed>>(64-bits.TrailingZeros(uint(len(b))))]
}

func commonPrefix(a, b []byte) (n int) {
	most := min(len(a), len(b))
	for n+8 <= most && [8]byte(a[n:]) == [8]byte(b[n:]) {
		n += 8
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b []byte) (n int) {
	most := min(len(a), len(b))
	for n+8 <= most && [8]byte(a[len(a)-n-8:]) == [8]byte(b[len(b)-n-8:]) {
		n += 8
	}
	for n < most && a[len(a)-n-1] == b[len(b)-n-1] {
		n++
	}
	return n
}

// parseDelta is not ok for pieces that reach outside a base of that size, or make too long a content.
func parseDelta(stored []byte, baseSize int) (_ delta, ok bool) {
	parsed, d := delta{stored, make([]piece, 0, len(stored)/8)}, decoder{data: stored}
	for d.more() {
		code, start := d.number(), parsed.size()
		length, own := code>>1, code&1 == 0
		from := uint64(len(stored) - len(d.data))
		if own {
			d.bytes(length)
		} else if from = d.number(); from > uint64(baseSize) || from+length > uint64(baseSize) {
			return delta{}, false
		}
		if length == 0 || length > uint64(maxDeltaSize-start) {
			return delta{}, false
		}
		parsed.pieces = append(parsed.pieces, piece{int32(start) + int32(length), int32(from), own})
	}
	return parsed, !d.bad
}

func (d delta) size() int { return d.start(len(d.pieces)) }

// start is where a piece begins in the content.
func (d delta) start(piece int) int {
	if piece == 0 {
		return 0
	}
	return int(d.pieces[piece-1].end)
}

// applyDeltas fills out with a content from offset on. Each of the deltas has the next as its base, and the last has whole.
// It makes none of the versions between, so each byte is copied once.
func applyDeltas(out []byte, offset int, deltas []delta, whole []byte) {
	if len(deltas) == 0 {
		copy(out, whole[offset:])
		return
	}
	d := &deltas[0]
	for i := sort.Search(len(d.pieces), func(i int) bool { return int(d.pieces[i].end) > offset }); len(out) > 0; i++ {
		p := d.pieces[i]
		n, from := min(len(out), int(p.end)-offset), int(p.from)+offset-d.start(i)
		if p.own {
			copy(out[:n], d.stored[from:])
		} else {
			applyDeltas(out[:n], from, deltas[1:], whole)
		}
		out, offset = out[n:], offset+n
	}
}
