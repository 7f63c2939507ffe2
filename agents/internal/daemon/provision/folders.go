package provision

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// IsGone reports whether a sandbox's folder on this host has been deleted. One in a container has no root.
func IsGone(root string) bool {
	_, err := os.Stat(root)
	return root != "" && errors.Is(err, fs.ErrNotExist)
}

// Overlap reports whether one of two folders is in the other. A sandbox with no folder overlaps none.
func Overlap(a, b string) bool { return a != "" && b != "" && (Contains(a, b) || Contains(b, a)) }

// Contains reports whether inner is outer, or is in it. It also compares identities, for bind
// mounts and for file systems that ignore case.
func Contains(outer, inner string) bool {
	outerInfo, _ := os.Stat(outer)
	for dir := inner; ; dir = filepath.Dir(dir) {
		if info, _ := os.Stat(dir); dir == outer || os.SameFile(info, outerInfo) {
			return true
		}
		if dir == "/" {
			return false
		}
	}
}

// RemoveTree is os.RemoveAll that also removes folders with no permissions, such as an overlay's work folder.
func RemoveTree(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports whatever stays in its way.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
