package checkpoint

import (
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
)

// A kind is stored by its number.
type kind uint8

const (
	absent kind = iota
	file
	link
	folder
	// largeFile has a sum, and no content in the store.
	largeFile
	// An unseen file or folder was there, but ignored, skipped or unreadable. Left
	// out altogether it would look deleted or added when .gitignore changes.
	unseenFile
	unseenFolder
	// noted is no node's kind. It marks a note, which comes before its node.
	noted
)

// A node is one name in a recorded folder.
type node struct {
	name   string
	target string
	size   int64
	sum    sum
	perm   fs.FileMode
	kind   kind
	note   note
}

func (n node) unseen() bool { return n.kind == unseenFile || n.kind == unseenFolder }

func (n node) regular() bool { return n.kind == file || n.kind == largeFile }

// leaf reports whether n is a recorded file or link: what a diff calls a file.
func (n node) leaf() bool { return n.regular() || n.kind == link }

func (n node) recorded() bool { return n.leaf() || n.kind == folder }

// masks reports whether n is unseen, and is of the same sort as other, which is recorded. The two may then be the very same file or
// folder, so their difference is no change.
func (n node) masks(other node) bool {
	return (n.kind == unseenFolder && other.kind == folder) || (n.kind == unseenFile && other.leaf())
}

// sameContent reports whether both are files with one content, even if only one of them was small enough to store.
func (n node) sameContent(other node) bool {
	return n.regular() && other.regular() && n.sum == other.sum
}

func appendNode(data []byte, n node) []byte {
	if n.note.remark != 0 {
		data = appendText(append(data, byte(noted), byte(n.note.remark)), n.note.text)
	}
	data = appendText(append(data, byte(n.kind)), n.name)
	switch n.kind {
	case link:
		return appendText(data, n.target)
	case file, largeFile, folder:
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(n.perm)), uint64(n.size))
		return append(data, n.sum[:]...)
	}
	return data
}

func (d *decoder) node() node {
	n := node{kind: kind(d.number())}
	if n.kind == noted {
		n.note = note{remark(d.number()), d.text()}
		n.kind = kind(d.number())
	}
	n.name = d.text()
	switch n.kind {
	case link:
		n.target = d.text()
	case file, largeFile, folder:
		n.perm, n.size, n.sum = fs.FileMode(d.number()).Perm(), int64(d.number()), d.sum()
	case unseenFile, unseenFolder:
	default:
		d.fail()
	}
	if n.name == "" || n.name == "." || n.name == ".." || strings.Contains(n.name, "/") {
		d.fail()
	}
	return n
}

// children lists a folder in order of name, without notes. A node that is not a folder has none.
func (s *Store) children(ctx context.Context, parent node) ([]node, error) {
	nodes, err := s.notedChildren(ctx, parent)
	nodes = slices.DeleteFunc(nodes, node.onlyNoted)
	for i, n := range nodes {
		nodes[i] = n.bare()
	}
	return nodes, err
}

func (s *Store) notedChildren(ctx context.Context, parent node) ([]node, error) {
	if parent.kind != folder {
		return nil, nil
	}
	data, err := s.objects.read(ctx, parent.sum)
	if err != nil {
		return nil, err
	}
	var nodes []node
	d := decoder{data: data}
	for d.more() {
		nodes = append(nodes, d.node())
	}
	if d.bad {
		return nil, damaged(s.dir, fmt.Sprintf("object %.6x is not a folder", parent.sum))
	}
	return nodes, nil
}

// align yields each name in any of the parents, with its node in each, as children lists them.
// The slice is used again for the next name.
func align(ctx context.Context, children func(context.Context, node) ([]node, error), parents ...node) (iter.Seq2[string, []node], error) {
	lists := make([][]node, len(parents))
	for i, parent := range parents {
		if i > 0 && parent == parents[i-1] {
			lists[i] = lists[i-1]
			continue
		}
		var err error
		if lists[i], err = children(ctx, parent); err != nil {
			return nil, err
		}
	}
	return func(yield func(string, []node) bool) {
		for row := make([]node, len(lists)); ; {
			name := ""
			for _, list := range lists {
				if len(list) > 0 && (name == "" || list[0].name < name) {
					name = list[0].name
				}
			}
			for i, list := range lists {
				row[i] = node{}
				if len(list) > 0 && list[0].name == name {
					row[i], lists[i] = list[0], list[1:]
				}
			}
			if name == "" || !yield(name, row) {
				return
			}
		}
	}, nil
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// only returns n if it is wanted, and otherwise an absent node.
func only(n node, wanted bool) node {
	if wanted {
		return n
	}
	return node{}
}
