package container

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
)

// maxNames bounds the bytes of names on one command line.
const maxNames = 48 << 10

// fetch brings the files that the mirror lacks of some under dir, as tar streams. It passes
// over those that tar does not deliver, such as one that has vanished or a second hard link.
func (f *files) fetch(ctx context.Context, dir string, entries []entry) error {
	select {
	case f.remote.fetching <- struct{}{}:
		defer func() { <-f.remote.fetching }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	wanted, length := map[string]string{}, 0
	for i, e := range entries {
		if e.Mode.IsRegular() && !e.closed && !f.mirror.has(e.Content) {
			name := "." + strings.TrimPrefix(e.Path, dir)
			wanted[name], length = e.Content, length+len(name)+3
		}
		if length > maxNames || (i == len(entries)-1 && length > 0) {
			if err := f.fetchNamed(ctx, dir, wanted); err != nil {
				return err
			}
			wanted, length = map[string]string{}, 0
		}
	}
	return nil
}

func (f *files) fetchNamed(ctx context.Context, dir string, wanted map[string]string) error {
	names := slices.Sorted(maps.Keys(wanted))
	// A file that has become a folder would bring all that is in it.
	stream, err := f.remote.stream(ctx, words("cd", dir)+" && { tar -cf - --no-recursion "+words(names...)+" 2>/dev/null || :; }")
	if err != nil {
		return err
	}
	defer stream.Close()
	for archive := tar.NewReader(stream); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err == nil && header.Typeflag == tar.TypeReg {
			if content, asked := wanted["./"+path.Clean(header.Name)]; asked {
				err = f.mirror.store(content, archive)
			}
		}
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, tar.ErrHeader) {
		return err
	}
	_, err = io.Copy(io.Discard, stream) // Only a shell that has finished can be used again.
	return err
}

func (f *files) fetchOne(ctx context.Context, at, content string) error {
	file, err := f.Open(ctx, at)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.mirror.store(content, file)
}

// save ends every process in the first container, and brings all of the workspace into the mirror.
func (f *files) save(ctx context.Context) error {
	if err := f.sh(ctx, "signal '' KILL"); err != nil {
		return err
	}
	listing, err := f.remote.list(ctx, sandbox.WorkspaceDir, whole)
	opened := false
	for _, e := range listing {
		if err == nil && e.closed { // Its content matters more than its mode.
			opened, err = true, f.sh(ctx, words("chmod", "-R", "u+rX", e.Path)+" || :")
		}
	}
	if err == nil && opened {
		listing, err = f.remote.list(ctx, sandbox.WorkspaceDir, whole)
	}
	if err == nil {
		err = f.mirror.record(ctx, sandbox.WorkspaceDir, listing, nil)
	}
	if err == nil {
		err = f.fetch(ctx, sandbox.WorkspaceDir, listing)
	}
	for _, e := range listing {
		if err == nil && e.Mode.IsRegular() && !e.closed && !f.mirror.has(e.Content) {
			if err = f.fetchOne(ctx, e.Path, e.Content); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return err
}
