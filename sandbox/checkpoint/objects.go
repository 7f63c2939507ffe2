package checkpoint

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/sandbox/internal/tree"
)

// A sum is the SHA-256 of an object: a file's content, or a folder's listing.
type sum [sha256.Size]byte

func (s sum) id() ID { return ID(hex.EncodeToString(s[:])) }

func (id ID) sum() (s sum, ok bool) {
	decoded, err := hex.DecodeString(string(id))
	copy(s[:], decoded)
	return s, err == nil && len(decoded) == len(s)
}

// A pack is a file of records that only grows. A file for each object would cost
// several times as much, in system calls and in disk blocks.
type pack struct {
	// size is the file's. The records up to whole can be read, those up to synced are
	// on the disk, and those up to indexed are in the index file.
	size, whole, synced, indexed int64
	// retired says that Collect is emptying it.
	retired bool
}

type packID uint32

const (
	// packLimit bounds what Collect copies to free one object.
	packLimit = 16 << 20
	// A record is a sum, a length, a checksum of those two, and the content or its delta.
	headerSize = sha256.Size + 8 + crc32.Size
	// deltaBit marks a delta's length, in its header and in the index file.
	deltaBit = 1 << 62
)

func header(s sum, length uint64) []byte {
	data := binary.BigEndian.AppendUint64(append(make([]byte, 0, headerSize), s[:]...), length)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// A location is where an object's content is, or its delta.
type location struct {
	offset, size int64
	// base is set for a delta.
	base *sum
	pack packID
	// damaged says that a read found it damaged, so that Take stores it again.
	damaged bool
	// expired says that Collect has no use for it but as a base.
	expired bool
}

func (at location) length() uint64 {
	if at.base != nil {
		return uint64(at.size) | deltaBit
	}
	return uint64(at.size)
}

// objects is the content of a store, by sum.
type objects struct {
	dir  string
	size atomic.Int64
	// losses counts the times that objects were dropped, or found damaged.
	losses atomic.Uint64

	// appending guards the pack that is being written, and comes before mu.
	appending sync.Mutex
	active    *os.File
	activeID  packID

	mu sync.RWMutex
	// index and packs are nil while the store is not loaded.
	index map[sum]location
	packs map[packID]*pack
}

func openObjects(dir string) (*objects, error) {
	o := &objects{dir: dir}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, tree.StagingPrefix):
			_ = os.Remove(filepath.Join(dir, name)) // A crash left it.
		case name != cacheFile:
			o.size.Add(fileSize(filepath.Join(dir, name)))
		}
	}
	return o, err
}

func (o *objects) path(id packID) string {
	return filepath.Join(o.dir, fmt.Sprintf("%08x%s", id, packSuffix))
}

// lists reports whether an object is there, even if it is damaged.
func (o *objects) lists(s sum) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	at, ok := o.index[s]
	return ok && !at.expired
}

// has reports whether an object is there and not known to be damaged, so that a new tree can rely on it.
func (o *objects) has(s sum) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.hasLocked(s)
}

func (o *objects) hasLocked(s sum) bool {
	at, ok := o.index[s]
	ok = ok && !at.expired
	for ok && !at.damaged && at.base != nil {
		at, ok = o.index[*at.base]
	}
	return ok && !at.damaged
}

// put stores content, unless it is there.
func (o *objects) put(content []byte) (sum, error) {
	return o.putVersion(content, sum{})
}

// putStream stores content that is too long to hold in memory.
func (o *objects) putStream(content io.Reader) (sum, int64, error) {
	return o.add(location{}, nil, func(w io.Writer) (sum, error) {
		s, _, err := tree.Digest(io.TeeReader(content, w))
		return s, err
	})
}

func (o *objects) addBytes(s sum, data []byte, base *sum, wanted func() bool) error {
	_, _, err := o.add(location{base: base}, wanted, func(w io.Writer) (sum, error) {
		_, err := w.Write(data)
		return s, err
	})
	return err
}

var errOvertaken = errors.New("the index has changed")

// add appends the record whose content fill writes, and indexes it as at, with its place filled in. The header is written last, so
// that a process that is killed leaves no record that looks whole. wanted, if set, is a last check of the index, made when no other
// record can come between. If it returns false, add fails with errOvertaken.
func (o *objects) add(at location, wanted func() bool, fill func(io.Writer) (sum, error)) (sum, int64, error) {
	o.appending.Lock()
	defer o.appending.Unlock()
	p, err := o.activePack()
	if err != nil {
		return sum{}, 0, err
	}
	o.mu.RLock()
	overtaken := wanted != nil && !wanted()
	o.mu.RUnlock()
	if overtaken {
		return sum{}, 0, errOvertaken
	}
	w := packWriter{file: o.active, start: p.size + headerSize}
	s, err := fill(&w)
	at.pack, at.offset, at.size = o.activeID, w.start, w.size
	if err == nil {
		if _, err = o.active.WriteAt(header(s, at.length()), p.size); err != nil {
			err = writeFailure(err)
		}
	}
	if err != nil {
		_ = o.active.Truncate(p.size) // Failing that, the next record overwrites it.
		return sum{}, 0, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.index[s] = at
	p.size = w.start + w.size
	p.whole = p.size
	o.size.Add(headerSize + w.size)
	return s, w.size, nil
}

type packWriter struct {
	file        *os.File
	start, size int64
}

func (w *packWriter) Write(p []byte) (int, error) {
	n, err := w.file.WriteAt(p, w.start+w.size)
	w.size += int64(n)
	if err != nil {
		err = writeFailure(err)
	}
	return n, err
}

func (p *pack) hasRoom() bool { return p.size < packLimit && p.whole == p.size && !p.retired }

// activePack opens a pack to append to. The caller holds appending.
func (o *objects) activePack() (p *pack, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.index == nil {
		return nil, errClosed
	}
	p = o.packs[o.activeID]
	if o.active != nil && p != nil && p.hasRoom() {
		return p, nil
	}
	o.closeActive()
	// A new pack gets a random name, since an old index may still describe a pack that was deleted.
	id, flags := packID(rand.Uint32()), os.O_WRONLY|os.O_CREATE|os.O_EXCL
	p = &pack{}
	for other, existing := range o.packs {
		if existing.hasRoom() {
			id, flags, p = other, os.O_WRONLY, existing
		}
	}
	if o.active, err = os.OpenFile(o.path(id), flags, 0o600); err != nil {
		return nil, writeFailure(err)
	}
	o.activeID, o.packs[id] = id, p
	return p, nil
}

func (o *objects) closeActive() {
	if o.active != nil {
		o.active.Close()
		o.active = nil
	}
}
