package lifecycle

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// An Entry is something that a new sandbox starts with.
type Entry struct {
	path      string
	ephemeral bool
	write     func(ctx context.Context, to sandbox.FS) ([]tree.Skip, error)
}

// File is an entry with this content.
func File(at string, content []byte) Entry {
	return Entry{path: at, write: func(ctx context.Context, to sandbox.FS) ([]tree.Skip, error) {
		return nil, to.WriteFile(ctx, at, bytes.NewReader(content), sandbox.WriteOptions{ReplaceLink: true, NoSync: true})
	}}
}

// Folder is an entry for an empty folder.
func Folder(at string) Entry {
	return Entry{path: at, write: func(ctx context.Context, to sandbox.FS) ([]tree.Skip, error) { return nil, to.MkdirAll(ctx, at) }}
}

// HostFile is an entry copied from a file on the host, with its mode.
func HostFile(at, hostPath string) Entry {
	return Entry{path: at, write: func(ctx context.Context, to sandbox.FS) ([]tree.Skip, error) {
		info, err := os.Stat(hostPath)
		if err == nil && !info.Mode().IsRegular() {
			err = fmt.Errorf("%s is not a regular file: name one, or use HostFolder for a folder", hostPath)
		}
		if err != nil {
			return nil, err
		}
		file, err := os.Open(hostPath)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return nil, tree.Put(ctx, to, tree.Entry{Path: at, Mode: info.Mode().Perm()}, file, false)
	}}
}

// HostFolder is an entry copied from a folder on the host, with all that is in it.
func HostFolder(at, hostPath string) Entry {
	return Entry{path: at, write: func(ctx context.Context, to sandbox.FS) ([]tree.Skip, error) {
		host := &hostfs.FS{Root: hostPath}
		found, err := tree.Walk(ctx, host, ".", nil)
		if err == nil {
			err = to.MkdirAll(ctx, at)
		}
		if err == nil {
			err = found.Copy(ctx, host, to, tree.CopyOptions{Under: at})
		}
		return found.Skipped, err
	}}
}

// Ephemeral returns an entry that is written anew at every start, and left out of
// snapshots with all that is under it. It suits credentials and caches. If an
// agent's files come to be in its way, it is reported with [ErrSkipped].
func (e Entry) Ephemeral() Entry {
	e.ephemeral = true
	return e
}

// relative returns a path in the workspace in the form that a walk gives.
func relative(at string) (string, error) {
	if rel, ok := hostfs.Under(sandbox.WorkspaceDir, at); ok {
		at = rel
	}
	if !filepath.IsLocal(at) {
		return "", fmt.Errorf("%q: %w: use a path in the workspace", at, sandbox.ErrOutside)
	}
	return path.Clean(at), nil
}
