package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
)

// An object may be stored as a delta against an earlier version, which may be one too. Such a record holds its base's sum,
// the pieces, and a checksum of both. An object's chain is its record and those of its bases, and ends in a whole one.
//
// No chain has a loop: a delta is added only for an object that the index lacks, against a whole one, or against one of its own bases.

const (
	// A content outside these sizes is stored whole. Below them a delta saves little, and above them it takes too much memory.
	minDeltaSize = 512
	maxDeltaSize = 8 << 20
	// maxChain bounds the records that one read needs.
	maxChain = 32
)

// A record is an object and its place.
type record struct {
	sum sum
	location
}

// chainLocked returns an object's record and those of its bases, with the whole one last. It returns nil if any is missing.
func (o *objects) chainLocked(s sum) (chain []record) {
	for next := &s; next != nil; {
		at, ok := o.index[*next]
		if !ok {
			return nil
		}
		chain, next = append(chain, record{*next, at}), at.base
	}
	return chain
}

// putVersion is put for content that may differ little from the object former, which need not be there.
func (o *objects) putVersion(content []byte, former sum) (sum, error) {
	s := sum(sha256.Sum256(content))
	if o.has(s) {
		return s, nil
	}
	if base, limit := o.baseFor(former, int64(len(content))); limit > 0 {
		if data := o.deltaRecord(content, base, limit); data != nil {
			err := o.addBytes(s, data, &base, func() bool {
				_, listed := o.index[s]
				return !listed && o.hasLocked(base)
			})
			if !errors.Is(err, errOvertaken) {
				return s, err
			}
		}
	}
	return s, o.addBytes(s, content, nil, nil)
}

// streamVersion is putStream for a version of former, which has about that size.
func (o *objects) streamVersion(content io.Reader, size int64, former sum) (sum, int64, error) {
	if _, limit := o.baseFor(former, size); limit <= 0 {
		return o.putStream(content)
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := data.ReadFrom(content); err != nil {
		return sum{}, 0, err
	}
	s, err := o.putVersion(data.Bytes(), former)
	return s, int64(data.Len()), err
}

// baseFor chooses the base for a new version of former, and the most bytes that its delta may take. A limit of zero or less means that
// the version is stored whole. The deltas of a chain are together no longer than the content. Once a chain is full, a new one starts
// from the same whole record, if the version differs little from that.
func (o *objects) baseFor(former sum, size int64) (base sum, limit int) {
	if size < minDeltaSize || size > maxDeltaSize {
		return sum{}, 0
	}
	o.mu.RLock()
	defer o.mu.RUnlock()
	chain := o.chainLocked(former)
	if chain == nil || !o.hasLocked(former) {
		return sum{}, 0
	}
	deltas, whole := chain[:len(chain)-1], chain[len(chain)-1]
	switch {
	case whole.size > maxDeltaSize:
		return sum{}, 0
	case len(chain) >= maxChain:
		return whole.sum, int(size / 16)
	}
	room := size
	for _, r := range deltas {
		room -= r.size
	}
	return former, int(min(room, size/2))
}

// deltaRecord returns nil if the base cannot be read, or if the record would be longer than limit.
func (o *objects) deltaRecord(content []byte, base sum, limit int) []byte {
	old, err := o.read(context.Background(), base)
	if err != nil {
		return nil
	}
	data, ok := appendDelta(slices.Clone(base[:]), old, content, limit)
	if !ok {
		return nil
	}
	return withChecksum(data)
}

// splitDelta takes a delta's record apart. It is not ok for a damaged one.
func splitDelta(data []byte) (base sum, pieces []byte, ok bool) {
	d := decoder{data: withoutChecksum(data)}
	base = d.sum()
	return base, d.data, !d.bad
}

// assemble returns the checked content of a chain's first object. Damage is put down to the record
// that has it, so that storing that one again mends the others.
func (o *objects) assemble(chain []record, packs openPacks) ([]byte, error) {
	deltas := make([]delta, len(chain)-1)
	var whole []byte
	var size int
	for i, r := range slices.Backward(chain) {
		data := make([]byte, r.size)
		if _, err := packs[r.pack].ReadAt(data, r.offset); errors.Is(err, io.EOF) {
			return nil, o.markDamaged(r)
		} else if err != nil {
			return nil, readFailure(err)
		}
		if r.base == nil {
			whole, size = data, len(data)
			continue
		}
		_, pieces, ok := splitDelta(data)
		if ok {
			deltas[i], ok = parseDelta(pieces, size)
		}
		if !ok {
			return nil, o.markDamaged(r)
		}
		size = deltas[i].size()
	}
	content := whole
	if len(deltas) > 0 {
		content = make([]byte, size)
		applyDeltas(content, 0, deltas, whole)
	}
	switch last := chain[len(chain)-1]; {
	case sha256.Sum256(content) == chain[0].sum:
		return content, nil
	case sha256.Sum256(whole) != last.sum:
		return nil, o.markDamaged(last)
	}
	return nil, o.markDamaged(chain[0])
}

// linkDeltas adds to an index of whole records each delta whose chain is complete and sound. A crash can leave
// several records of one object, and deltas that have lost their base. The shortest chain wins.
func linkDeltas(index map[sum]location, deltas []record) {
	byBase := map[sum][]record{}
	var reached []sum
	for _, r := range deltas {
		if at, ok := index[*r.base]; ok && !at.damaged && byBase[*r.base] == nil {
			reached = append(reached, *r.base)
		}
		byBase[*r.base] = append(byBase[*r.base], r)
	}
	for ; len(reached) > 0; reached = reached[1:] {
		for _, r := range byBase[reached[0]] {
			if at, known := index[r.sum]; !known || at.damaged {
				index[r.sum], reached = r.location, append(reached, r.sum)
			}
		}
	}
}
