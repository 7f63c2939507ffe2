package checkpoint

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/tree"
)

// scanned is a folder as the last Take found it. Its sum and items never change.
type scanned struct {
	sum   sum
	items []item
	// complete says that it has no unseen name, at any depth.
	complete bool
	// basis holds only for the tree that was scanned, and not for a replica that has this folder as its guide.
	basis basis
}

func newScanned(s sum, items []item) *scanned {
	incomplete := slices.ContainsFunc(items, func(it item) bool { return it.unseen() || (it.inside != nil && !it.inside.complete) })
	return &scanned{sum: s, items: items, complete: !incomplete}
}

// An item is one name in a scanned folder. inside is set for a folder that is recorded.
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
	s := d.sum()
	items := make([]item, min(d.number(), uint64(len(d.data))))
	for i := range items {
		it := &items[i]
		it.node = d.node()
		if it.kind == folder {
			it.inside = d.scanned()
		} else {
			it.stamp = stamp{tree.Stamp{Changed: int64(d.number()), Inode: d.number()}, int64(d.number())}
		}
	}
	return newScanned(s, items)
}

// searchItems returns where a name is in sorted items, or where it would go.
func searchItems(items []item, name string) (index int, found bool) {
	return slices.BinarySearchFunc(items, name, func(it item, name string) int { return strings.Compare(it.name, name) })
}

var noItem item

// find returns an absent item if there is no such name. dir may be nil.
func (dir *scanned) find(name string) *item {
	if dir != nil {
		if i, found := searchItems(dir.items, name); found {
			return &dir.items[i]
		}
	}
	return &noItem
}

// walk visits each folder before what is in it, and enters it only if visit says so.
func (dir *scanned) walk(at string, visit func(dir string, it *item) (enter bool)) {
	for i := range dir.items {
		if it := &dir.items[i]; visit(at, it) && it.inside != nil {
			it.inside.walk(join(at, it.name), visit)
		}
	}
}
