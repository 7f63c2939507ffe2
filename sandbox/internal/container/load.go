package container

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

var _ tree.Loader = (*files)(nil)

// Load sends all that fill puts as one tar stream. The mirror keeps it, so it is never fetched back.
func (f *files) Load(ctx context.Context, fill func(put tree.Putter) error) error {
	if err := f.use(); err != nil {
		return err
	}
	input, sink := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		var said head
		code, err := f.remote.run(ctx, sandbox.Command{Script: "umask 0 && exec tar -xof -", Stdin: input, Stderr: &said})
		if err == nil && code != 0 {
			err = sandbox.Unavailablef("the container's tar failed: %s", strings.TrimSpace(string(said)))
		}
		// It may exit before the archive's padding is sent.
		unpacked <- err
		if err == nil {
			_, _ = io.Copy(io.Discard, input)
		}
		input.CloseWithError(errUnpacking)
	}()

	buffered := bufio.NewWriterSize(sink, 128<<10)
	l := &loader{mirror: f.mirror, archive: tar.NewWriter(buffered), staged: map[string]string{}}
	defer l.discard()
	err := fill(l.put)
	if err == nil {
		err = cmp.Or(l.archive.Close(), buffered.Flush())
	}
	sink.Close()
	if failed := <-unpacked; err == nil || errors.Is(err, errUnpacking) {
		err = failed
	}
	if err != nil {
		return err
	}

	for _, folder := range slices.Backward(l.sealed) {
		seal := words("chmod", octal(folder.Mode), path.Join(sandbox.WorkspaceDir, folder.Path))
		if _, err := f.remote.ask(ctx, request{script: seal, early: true}); err != nil {
			return err
		}
	}

	listing, err := f.remote.list(ctx, sandbox.WorkspaceDir, wholeUntouched)
	if err != nil {
		return err
	}
	staged := map[string]string{}
	for _, e := range listing {
		if staging, sent := l.staged[e.Path]; sent && e.Mode.IsRegular() {
			staged[e.Content] = staging
		}
	}
	if len(staged) < len(l.staged) { // A flush would take the rest for deleted.
		return sandbox.Unavailablef("the container's tar unpacked only %d of %d files", len(staged), len(l.staged))
	}
	return f.mirror.record(ctx, sandbox.WorkspaceDir, listing, staged)
}

var errUnpacking = errors.New("the container stopped unpacking")

type loader struct {
	mirror mirror

	mu      sync.Mutex
	archive *tar.Writer
	staged  map[string]string // by path
	// sealed are the folders whose own modes would keep tar from filling them.
	sealed []tree.Entry
}

func (l *loader) put(e tree.Entry, content io.Reader) error {
	header := tar.Header{Name: "./" + e.Path, Mode: int64(e.Mode.Perm()), ModTime: e.ModTime, Format: tar.FormatGNU}
	var staging *os.File
	if e.IsFile() { // Its size may have changed since it was listed.
		var err error
		if staging, header.Size, err = l.mirror.stage(content); err != nil {
			return err
		}
		defer staging.Close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case e.IsLink():
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Target
	case e.IsDir():
		header.Typeflag = tar.TypeDir
		if header.Mode&0o700 != 0o700 {
			l.sealed = append(l.sealed, e)
		}
		header.Mode |= 0o700
	default:
		l.staged[path.Join(sandbox.WorkspaceDir, e.Path)] = staging.Name()
	}
	if err := l.archive.WriteHeader(&header); err != nil || staging == nil {
		return err
	}
	_, err := io.Copy(l.archive, io.NewSectionReader(staging, 0, header.Size))
	return err
}

// discard removes the staging files that the mirror has not kept.
func (l *loader) discard() {
	for _, staging := range l.staged {
		_ = os.Remove(staging)
	}
}

// restore fills a new container from the mirror.
func (f *files) restore(ctx context.Context) error {
	entries, err := f.mirror.restorable()
	if err != nil || len(entries) == 0 {
		return err
	}
	return f.Load(ctx, func(put tree.Putter) error {
		for _, e := range entries {
			if err := f.restoreOne(e, put); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *files) restoreOne(e entry, put tree.Putter) error {
	restored := tree.Entry{Path: strings.TrimPrefix(e.Path, sandbox.WorkspaceDir+"/"), Mode: e.Mode, ModTime: e.ModTime, Target: e.Target}
	if !e.Mode.IsRegular() {
		return put(restored, nil)
	}
	file, err := os.Open(f.mirror.path(e.Content))
	if err != nil {
		return hostfs.Unavailable(err)
	}
	defer file.Close()
	return put(restored, kept{file})
}
