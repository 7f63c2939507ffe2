package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

const ownerAll fs.FileMode = 0o700

// folderMode reports whether a path is a folder that is reached through no link, and its mode if so.
func folderMode(ctx context.Context, side sandbox.FS, at string) (mode fs.FileMode, isFolder bool, err error) {
	for _, dir := range append([]string{"."}, lineage(at)...) {
		info, err := side.Lstat(ctx, dir)
		if errors.Is(err, fs.ErrNotExist) {
			return 0, false, nil
		}
		if err != nil || !info.Mode.IsDir() {
			return 0, false, err
		}
		mode = info.Mode & (fs.ModePerm | tree.SpecialBits)
	}
	return mode, true, nil
}

// setFolderPerm changes a folder's permissions. It does nothing if no folder is there.
func setFolderPerm(ctx context.Context, side sandbox.FS, at string, perm fs.FileMode) error {
	mode, isFolder, err := folderMode(ctx, side, at)
	if !isFolder || mode.Perm() == perm {
		return err
	}
	return side.Chmod(ctx, at, perm|mode&tree.SpecialBits)
}

// sealedFolders holds the read-only folders that a flush makes writable for a while, with the permissions that they end with.
type sealedFolders map[string]fs.FileMode

// findSealed returns the read-only folders among those that steps write in, or make.
func findSealed(ctx context.Context, side sandbox.FS, steps []step) (sealedFolders, error) {
	sealed := sealedFolders{}
	for _, dir := range writtenFolders(steps) {
		mode, isFolder, err := folderMode(ctx, side, dir)
		if err != nil && !errors.Is(err, fs.ErrPermission) { // The step itself reports a denied permission.
			return nil, err
		}
		if isFolder && mode&ownerAll != ownerAll {
			sealed[dir] = mode.Perm()
		}
	}
	for _, s := range steps {
		_, opened := sealed[s.path]
		if s.new.IsDir() && (opened || s.new.Mode&ownerAll != ownerAll) {
			sealed[s.path] = s.new.Mode.Perm()
		}
	}
	return sealed, nil
}

// writtenFolders returns the folders in which steps add, replace or delete a name.
func writtenFolders(steps []step) []string {
	var folders []string
	for _, s := range steps {
		folders = append(folders, path.Dir(s.path))
		if s.old.IsDir() && !s.new.IsDir() {
			folders = append(folders, s.path)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func (sealed sealedFolders) open(ctx context.Context, side sandbox.FS) {
	for _, dir := range slices.Sorted(maps.Keys(sealed)) {
		// Another user's folder may be open to us as it is. If not, the step says so.
		_ = setFolderPerm(ctx, side, dir, sealed[dir]|ownerAll)
	}
}

func (sealed sealedFolders) close(ctx context.Context, side sandbox.FS) (err error) {
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(sealed))) {
		err = errors.Join(err, setFolderPerm(ctx, side, dir, sealed[dir]))
	}
	return err
}

// sweepStaging deletes what an earlier flush was writing when it was killed.
func sweepStaging(ctx context.Context, side sandbox.FS, folders []string) {
	for _, dir := range folders {
		if _, isFolder, _ := folderMode(ctx, side, dir); !isFolder {
			continue
		}
		inside, _ := side.ReadDir(ctx, dir) // A step in that folder will report the failure.
		for _, info := range inside {
			tree.RemoveIfAbandoned(ctx, side, path.Join(dir, info.Name))
		}
	}
}
