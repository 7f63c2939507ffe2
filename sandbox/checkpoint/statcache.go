package checkpoint

import (
	"encoding/binary"

	"github.com/baton/baton/sandbox/internal/tree"
)

// scanned is a folder as the last Take found it. It never changes once it is made.
type scanned struct {
	sum   sum
	items []item
}

type item struct {
	node
	// stamp is zero if the file must be read again.
	stamp  stamp
	inside *scanned
}

type stamp struct {
	tree.Stamp
	modified int64
}

func stampOf(listed *tree.Listed) stamp { return stamp{listed.Stamp, listed.ModTime.UnixNano()} }

func appendScanned(data []byte, dir *scanned) []byte {
	data = binary.AppendUvarint(append(data, dir.sum[:]...), uint64(len(dir.items)))
	for _, it := range dir.items {
		data = appendNode(data, it.node)
		if it.kind == folder {
			data = appendScanned(data, it.inside)
			continue
		}
		for _, number := range [...]uint64{uint64(it.stamp.Changed), it.stamp.Inode, uint64(it.stamp.modified)} {
			data = binary.AppendUvarint(data, number)
		}
	}
	return data
}

// loadCache returns nil if the cache is missing or damaged. The next Take then reads every file.
func loadCache(dir string) *scanned {
	d := decoder{data: readDerived(dir, cacheFile)}
	if root := d.scanned(); !d.bad {
		return root
	}
	return nil
}

func (d *decoder) scanned() *scanned {
	dir := &scanned{sum: d.sum()}
	dir.items = make([]item, min(d.number(), uint64(len(d.data))))
	for i := range dir.items {
		it := &dir.items[i]
		it.node = d.node()
		if it.kind == folder {
			it.inside = d.scanned()
		} else {
			it.stamp = stamp{tree.Stamp{Changed: int64(d.number()), Inode: d.number()}, int64(d.number())}
		}
	}
	return dir
}
