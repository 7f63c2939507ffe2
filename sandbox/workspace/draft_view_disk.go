package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// isFolder reports whether a path in a host folder is a folder, with no link on the way.
func isFolder(top, at string) bool {
	for ; at != "."; at = path.Dir(at) {
		if info, err := os.Lstat(filepath.Join(top, at)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

// isVacant reports whether a path in a host folder has nothing, or only an empty folder.
func isVacant(top, at string) bool {
	dir, err := os.OpenFile(filepath.Join(top, at), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) == 0
}

// removeIn deletes a path in a host folder, unless a link is on the way.
func removeIn(top, at string) error {
	if !isFolder(top, path.Dir(at)) {
		return nil
	}
	return hostfs.RemoveTree(filepath.Join(top, at))
}

// toolCaches are written by merely running a project, so that is no change worth telling of.
var toolCaches = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".cache", ".vite", ".vite-temp"}

func isToolCache(at string) bool {
	return slices.ContainsFunc(hostfs.Components(at), func(name string) bool { return slices.Contains(toolCaches, name) })
}

// hasChanges reports whether an overlay's upper folder has a file or a deletion outside the tools' caches.
func hasChanges(upper string) bool {
	entries, _ := os.ReadDir(upper)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !isToolCache(entry.Name()) && (!entry.IsDir() || hasChanges(filepath.Join(upper, entry.Name())))
	})
}

// hasUnmappedOwner looks at a few names in a folder for another user or group than ours. An ordinary user's
// namespace has no id for those, and an overlay there refuses to change their files.
func hasUnmappedOwner(folder string) bool {
	dir, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer dir.Close()
	infos, _ := dir.Readdir(100)
	return os.Geteuid() != 0 && slices.ContainsFunc(infos, func(info fs.FileInfo) bool {
		stat, ok := info.Sys().(*syscall.Stat_t)
		return ok && (int(stat.Uid) != os.Geteuid() || int(stat.Gid) != os.Getegid())
	})
}
