package checkpoint

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// The index file lists only records that are known to be on the disk. Later ones are
// found by reading and checking the ends of the packs. So Take needs no fsync, and
// a record that a power cut tore is never taken for whole.

// maxUnindexed is how much is quicker to check at the next load than to sync now.
const maxUnindexed = 1 << 20

func (o *objects) load() error {
	entries, err := os.ReadDir(o.dir)
	if err != nil {
		return readFailure(err)
	}
	packs := map[packID]*pack{}
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), packSuffix)
		if id, err := strconv.ParseUint(name, 16, 32); isPack && err == nil {
			packs[packID(id)] = &pack{size: fileSize(o.path(packID(id)))}
		}
	}
	index, deltas := readIndex(readDerived(o.dir, indexFile), packs)
	for id, p := range packs {
		if p.whole < p.size {
			found, err := o.scan(id, p, index)
			if err != nil {
				return readFailure(err)
			}
			deltas = append(deltas, found...)
		}
	}
	linkDeltas(index, deltas)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.index, o.packs = index, packs
	return nil
}

func (o *objects) unload() {
	o.appending.Lock()
	defer o.appending.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeActive()
	o.index, o.packs = nil, nil
}

// readIndex returns the whole records, and apart from them the deltas.
func readIndex(data []byte, packs map[packID]*pack) (index map[sum]location, deltas []record) {
	index = make(map[sum]location, len(data)/headerSize)
	d := decoder{data: data}
	for range d.number() {
		// A pack that has shrunk is read again from its start.
		if p, length := packs[packID(d.number())], int64(d.number()); p != nil && length <= p.size {
			p.whole, p.synced, p.indexed = length, length, length
		}
	}
	for d.more() {
		s, at := d.sum(), location{pack: packID(d.number()), offset: int64(d.number()), size: int64(d.number())}
		if at.size&deltaBit != 0 {
			at.size, at.base = at.size&^deltaBit, new(d.sum())
		}
		switch p := packs[at.pack]; {
		case p == nil || at.offset+at.size > p.indexed:
		case at.base != nil:
			deltas = append(deltas, record{s, at})
		default:
			index[s] = at
		}
	}
	return index, deltas
}

// scan adds the whole records that the index file lacks, and returns the sound deltas. It stops at a torn header,
// and nothing is then appended to that pack.
func (o *objects) scan(id packID, p *pack, index map[sum]location) (deltas []record, _ error) {
	file, err := os.Open(o.path(id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := bufio.NewReaderSize(io.NewSectionReader(file, p.whole, p.size-p.whole), 64<<10)
	for head := make([]byte, headerSize); p.whole+headerSize <= p.size; {
		if _, err := io.ReadFull(r, head); err != nil {
			return nil, err
		}
		s, length := sum(head[:sha256.Size]), binary.BigEndian.Uint64(head[sha256.Size:])
		at := location{pack: id, offset: p.whole + headerSize, size: int64(length &^ deltaBit)}
		if !bytes.Equal(head, header(s, length)) || at.size < 0 || at.size > p.size-at.offset {
			break
		}
		if length&deltaBit != 0 {
			data := make([]byte, at.size)
			if _, err := io.ReadFull(r, data); err != nil {
				return nil, err
			}
			if base, _, ok := splitDelta(data); ok {
				at.base = &base
				deltas = append(deltas, record{s, at})
			}
		} else if found, _, err := tree.Digest(io.LimitReader(r, at.size)); err != nil {
			return nil, err
		} else if _, known := index[s]; found == s || !known {
			at.damaged = found != s
			index[s] = at
		}
		p.whole = at.offset + at.size
	}
	return deltas, nil
}

func (o *objects) unindexed() (size int64) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, p := range o.packs {
		size += p.whole - p.indexed
	}
	return size
}

// sync waits until all that has been stored is on the disk.
func (o *objects) sync() error {
	pending := map[packID]int64{}
	o.mu.RLock()
	for id, p := range o.packs {
		if p.synced < p.whole {
			pending[id] = p.whole
		}
	}
	o.mu.RUnlock()
	if len(pending) == 0 {
		return nil
	}
	for id := range pending {
		// Collect deletes a pack only when what it held is on the disk elsewhere.
		if err := hostfs.Sync(o.path(id)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return writeFailure(err)
		}
	}
	if err := hostfs.Sync(o.dir); err != nil {
		return writeFailure(err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for id, length := range pending {
		if p := o.packs[id]; p != nil {
			p.synced = max(p.synced, length)
		}
	}
	return nil
}

// writeIndex syncs the packs, and lists their records in the index file. The caller holds the store's upkeep.
func (o *objects) writeIndex() error {
	if err := o.sync(); err != nil {
		return err
	}
	o.mu.RLock()
	covered := make(map[*pack]int64, len(o.packs))
	data := binary.AppendUvarint(make([]byte, 0, len(o.index)*headerSize), uint64(len(o.packs)))
	for id, p := range o.packs {
		covered[p] = p.synced
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(id)), uint64(p.synced))
	}
	for s, at := range o.index {
		if !at.damaged && at.offset+at.size <= o.packs[at.pack].synced {
			data = binary.AppendUvarint(append(data, s[:]...), uint64(at.pack))
			data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(at.offset)), at.length())
			if at.base != nil {
				data = append(data, at.base[:]...)
			}
		}
	}
	o.mu.RUnlock()

	old := fileSize(filepath.Join(o.dir, indexFile))
	size, err := writeDerived(o.dir, indexFile, data)
	if err != nil {
		return err
	}
	o.size.Add(size - old)
	o.mu.Lock()
	defer o.mu.Unlock()
	for p, length := range covered {
		p.indexed = length
	}
	return nil
}
