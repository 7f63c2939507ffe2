package gitrepo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox/internal/tree"
)

// An index is the paths that a repository tracks.
type index struct {
	// paths is sorted. In a sparse index, one that ends in a slash stands for a whole folder.
	paths                       []string
	ignoreCase, sparse, damaged bool
	// version is zero if the file was too new for that to be trusted.
	version IndexVersion
}

func (x *index) has(path string, isDir bool) bool {
	if x.ignoreCase {
		path = lowerASCII(path)
	}
	if _, found := slices.BinarySearch(x.paths, path); found {
		return true
	}
	if isDir {
		i, _ := slices.BinarySearch(x.paths, path+"/")
		if i < len(x.paths) && strings.HasPrefix(x.paths[i], path+"/") {
			return true
		}
	}
	// Only git's objects say what a folder of a sparse index holds, so all in it may be tracked.
	for end := 0; x.sparse && end < len(path); end++ {
		if _, found := slices.BinarySearch(x.paths, path[:end+1]); found && path[end] == '/' {
			return true
		}
	}
	return false
}

func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c | 0x20
		}
	}
	return string(lower)
}

// An IndexVersion tells one state of an index file from the next.
type IndexVersion struct {
	size, modified int64
	ignoreCase     bool
}

var noIndex = IndexVersion{size: -1}

// index reads a repository's index, unless it is unchanged since the last time.
func (f *Finder) index(r *reader, repo *Repo) (*index, error) {
	file, began := repo.gitDir+"/index", time.Now()
	info, exists := r.stat(file)
	if !exists {
		return &index{version: noIndex}, r.err
	}
	version := IndexVersion{info.Size, info.ModTime.UnixNano(), repo.config.ignoreCase}
	f.mu.Lock()
	defer f.mu.Unlock()
	if cached, known := f.indexes[file]; known && cached.version == version {
		return cached, nil
	}
	x := repo.readIndex(r)
	if r.err == nil && (tree.Stamp{Changed: version.modified}).Settles().Before(began) {
		if f.indexes == nil {
			f.indexes = map[string]*index{}
		}
		x.version, f.indexes[file] = version, x
	}
	return x, r.err
}

func (repo *Repo) readIndex(r *reader) *index {
	hashSize := repo.HashSize()
	paths, link, ok := parseIndex(r.bytes(repo.gitDir+"/index", maxList), hashSize)
	// A split index lists what differs from a shared one. An entry with no name replaces one of the shared entries.
	if sharedID := link.take(hashSize); slices.ContainsFunc(sharedID, func(c byte) bool { return c != 0 }) {
		shared, _, sharedOK := parseIndex(r.bytes(repo.gitDir+"/sharedindex."+hex.EncodeToString(sharedID), maxList), hashSize)
		if len(link.data) > 0 {
			link.eachBit(len(shared), func(deleted int) { shared[deleted] = "" })
		}
		paths, ok = append(paths, shared...), ok && sharedOK && !link.short
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	x := &index{paths: paths, ignoreCase: repo.config.ignoreCase, damaged: !ok}
	for i, path := range x.paths {
		x.sparse = x.sparse || strings.HasSuffix(path, "/")
		if x.ignoreCase {
			x.paths[i] = lowerASCII(path)
		}
	}
	slices.Sort(x.paths)
	return x
}

func parseIndex(data []byte, hashSize int) (paths []string, link cursor, ok bool) {
	link.data, ok = ScanIndex(data, hashSize, func(e IndexEntry) { paths = append(paths, string(e.Path)) })
	return paths, link, ok
}

// An IndexEntry is one entry of an index file. Stat and Object are slices of that file, and Path lasts until the next entry.
type IndexEntry struct {
	Path []byte
	// Stat is what git noted of the working file, with the mode in bytes 24 to 27. Object is the object's name, and the flags.
	Stat, Object []byte
}

// ScanIndex reads versions 2 to 4 of the format in gitformat-index(5). link is the extension of a split index.
func ScanIndex(data []byte, hashSize int, visit func(IndexEntry)) (link []byte, ok bool) {
	const statSize, hasMoreFlags = 40, 0x4000
	c := cursor{data: data}
	signature, version, count := string(c.take(4)), c.number(4), c.number(4)
	if signature != "DIRC" || version < 2 || version > 4 {
		return nil, false
	}
	for path := []byte(nil); count > 0; count-- {
		entry := c.data
		c.take(statSize + hashSize)
		if c.number(2)&hasMoreFlags != 0 {
			c.take(2)
		}
		kept, fixed := 0, len(entry)-len(c.data)
		if version == 4 { // A path is the one before it, less some bytes, and then its own.
			kept = len(path) - int(min(c.varint(), uint64(len(path))))
		}
		own := c.take(bytes.IndexByte(c.data, 0))
		if version == 4 {
			c.take(1)
		} else {
			c.take(8 - (len(entry)-len(c.data))%8)
		}
		if c.short {
			return nil, false
		}
		path = append(path[:kept], own...)
		visit(IndexEntry{Path: path, Stat: entry[:statSize], Object: entry[statSize:fixed]})
	}
	for len(c.data) > hashSize {
		name := string(c.take(4))
		content := c.take(int(c.number(4)))
		if name == "link" {
			link = content
		}
	}
	return link, !c.short
}

// A cursor returns zeros once its data has run out, and remembers that.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// number reads a big-endian number of some bytes.
func (c *cursor) number(size int) uint64 {
	var padded [8]byte
	copy(padded[8-size:], c.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

// varint reads seven bits from each byte, high ones first. Each further byte adds one too.
func (c *cursor) varint() uint64 {
	next := c.number(1)
	value := next & 0x7f
	for next&0x80 != 0 {
		next = c.number(1)
		value = (value+1)<<7 | next&0x7f
	}
	return value
}

// eachBit visits the set bits below limit of an EWAH bitmap. That is a series of markers, each of which
// gives a run of equal bits and says how many plain words follow.
func (c *cursor) eachBit(limit int, visit func(int)) {
	c.take(4)
	words := cursor{data: c.take(8 * int(c.number(4)))}
	for position := 0; len(words.data) > 0 && position < limit; {
		marker := words.number(8)
		runEnd := min(position+64*int(uint32(marker>>1)), limit)
		for ; position < runEnd; position++ {
			if marker&1 != 0 {
				visit(position)
			}
		}
		for plain := marker >> 33; plain > 0 && position < limit; plain-- {
			word := words.number(8)
			for bit := 0; bit < 64 && position < limit; bit, position = bit+1, position+1 {
				if word>>bit&1 != 0 {
					visit(position)
				}
			}
		}
	}
}
