package workspace

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/baton/baton/sandbox"
)

// AddFiles writes each of files at the path that is its key. Like the other file calls of a Workspace, it is
// the operator's: no mode or lock binds it. To stream a file, use [Workspace.Sandbox].
func (w *Workspace) AddFiles(ctx context.Context, files map[string][]byte) error {
	return w.each(slices.Sorted(maps.Keys(files)), func(sb sandbox.Sandbox, path string) error {
		return sb.WriteFile(ctx, path, bytes.NewReader(files[path]), sandbox.WriteOptions{})
	})
}

// DeleteFiles deletes files, and folders with all that is in them.
func (w *Workspace) DeleteFiles(ctx context.Context, paths ...string) error {
	return w.each(paths, func(sb sandbox.Sandbox, path string) error { return sb.RemoveAll(ctx, path) })
}

// MoveFile renames a file or folder.
func (w *Workspace) MoveFile(ctx context.Context, from, to string) error {
	return w.each([]string{from}, func(sb sandbox.Sandbox, from string) error { return sb.Rename(ctx, from, to) })
}

// DownloadFiles returns the content of the files at paths, keyed by path.
func (w *Workspace) DownloadFiles(ctx context.Context, paths ...string) (map[string][]byte, error) {
	files := make(map[string][]byte, len(paths))
	err := w.each(paths, func(sb sandbox.Sandbox, path string) (err error) {
		files[path], err = sandbox.ReadFile(ctx, sb, path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// each runs call for each path, and stops at the first failure.
func (w *Workspace) each(paths []string, call func(sandbox.Sandbox, string) error) error {
	sb, err := w.Sandbox()
	for i := 0; err == nil && i < len(paths); i++ {
		err = call(sb, paths[i])
	}
	return err
}
