package sandbox

import (
	"context"
	"io"
	"io/fs"
	"time"
)

// FS is a sandbox's files.
//
// A path uses slashes, and is relative to [WorkspaceDir], or absolute under
// WorkspaceDir or [TempDir]. A path that leaves its folder, by ".." or through a
// link, is [ErrOutside]. Links that stay inside are followed. A missing path is
// [fs.ErrNotExist], the wrong kind of file is [ErrNotDir] or [ErrNotFile], and a
// failure of the backend is [ErrUnavailable].
type FS interface {
	// Open streams a regular file.
	Open(ctx context.Context, path string) (io.ReadCloser, error)

	// WriteFile replaces a file with all of content, making its parents. Readers
	// see the old file or the new one, and a failed write leaves the old one.
	WriteFile(ctx context.Context, path string, content io.Reader, opts WriteOptions) error

	// ReadDir lists a folder, sorted by name.
	ReadDir(ctx context.Context, path string) ([]FileInfo, error)

	// Lstat describes a path. If that is a link, it describes the link.
	Lstat(ctx context.Context, path string) (FileInfo, error)

	// MkdirAll makes a folder and its parents. One that exists is left as it is.
	MkdirAll(ctx context.Context, path string) error

	// Chmod sets the permissions of a file or folder.
	Chmod(ctx context.Context, path string, perm fs.FileMode) error

	// Symlink makes path a link to target, making its parents.
	Symlink(ctx context.Context, target, path string) error

	// Rename moves a file, link or folder, making the parents of to and replacing
	// a file that is there.
	Rename(ctx context.Context, from, to string) error

	// Remove deletes a file, a link or an empty folder.
	Remove(ctx context.Context, path string) error

	// RemoveAll deletes a path and all that is under it.
	RemoveAll(ctx context.Context, path string) error
}

// WriteOptions adjusts [FS.WriteFile].
type WriteOptions struct {
	// Perm sets the file's permissions. Zero keeps those of an existing file.
	Perm fs.FileMode
	// ModTime sets the time of the last change. Zero means now.
	ModTime time.Time
	// ReplaceLink replaces a link at the path instead of writing through it.
	ReplaceLink bool
	// NoSync skips the wait for the disk, for a file that exists elsewhere too.
	NoSync bool
}

// FileInfo describes one file, folder or link.
type FileInfo struct {
	Name    string
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	// LinkTarget is set for a link.
	LinkTarget string
}

// ReadFile returns the whole of a file. Use [FS.Open] for one that may be large.
func ReadFile(ctx context.Context, fsys FS, path string) ([]byte, error) {
	file, err := fsys.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
