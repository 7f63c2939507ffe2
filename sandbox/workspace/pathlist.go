package workspace

import (
	"slices"

	"github.com/baton/baton/sandbox/checkpoint"
)

// listsPath reports whether a list has a path, as a file or as a folder.
func listsPath(list []string, at string) bool {
	return slices.Contains(list, at) || slices.Contains(list, at+"/")
}

// union returns a new list, in order and with nothing twice.
func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// without returns a new list of what is in a and not in b.
func without(a, b []string) []string {
	b = union(b, nil)
	return slices.DeleteFunc(slices.Clone(a), func(at string) bool {
		_, found := slices.BinarySearch(b, at)
		return found
	})
}

// common returns a new list of what is in both a and b.
func common(a, b []string) []string { return without(a, without(a, b)) }

func editedPaths(edits []checkpoint.Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}
