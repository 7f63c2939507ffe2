package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// withFiles runs one of the operator's file calls, which no mode or lock binds.
// If it succeeds, change goes in the log.
func (e *Engine) withFiles(name, change string, call func(sandbox.Sandbox) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findRunningLocked(name)
	if err != nil {
		return err
	}
	sb := b.live.sandbox
	e.mu.Unlock()
	err = call(sb)
	e.mu.Lock()
	e.touchLocked(b) // The time to expiry has changed.
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return wire.NotFound.With(fmt.Sprintf("%v: see what is there with `baton file ls %s`", err, name))
	case err == nil && change != "":
		e.logLocked(b, control.EventFileChanged, "", change)
	}
	return b.explain(err)
}

// reading is withFiles for a call that changes nothing, which an external allows too.
func (e *Engine) reading(ctx context.Context, name string, call func(sandbox.Sandbox) error) error {
	if !isExternal(name) {
		return e.withFiles(name, "", call)
	}
	found, err := e.findExternal(ctx, name)
	if err != nil {
		return err
	}
	sb, err := found.provider.Connect(ctx, found.ID)
	if err != nil {
		return err
	}
	return call(sb)
}

// PutFile replaces a file.
func (e *Engine) PutFile(ctx context.Context, name, path string, content io.Reader) error {
	return e.withFiles(name, "wrote "+describe([]string{path}), func(sb sandbox.Sandbox) error {
		release, err := sb.Hold(ctx) // The content may be slow to come.
		if err != nil {
			return err
		}
		defer release()
		var opts sandbox.WriteOptions
		if _, err := sb.Lstat(ctx, path); errors.Is(err, fs.ErrNotExist) {
			opts.Perm = 0o666 &^ fs.FileMode(originOf(ctx).Umask)
		}
		return sb.WriteFile(ctx, path, content, opts)
	})
}

// GetFile opens a file.
func (e *Engine) GetFile(ctx context.Context, name, path string) (file io.ReadCloser, err error) {
	err = e.reading(ctx, name, func(sb sandbox.Sandbox) (err error) {
		file, err = sb.Open(ctx, path)
		return err
	})
	return file, err
}

// ListFiles lists a folder, or describes one file.
func (e *Engine) ListFiles(ctx context.Context, name, path string) ([]control.File, error) {
	var infos []sandbox.FileInfo
	err := e.reading(ctx, name, func(sb sandbox.Sandbox) (err error) {
		if infos, err = sb.ReadDir(ctx, path); errors.Is(err, sandbox.ErrNotDir) {
			infos = make([]sandbox.FileInfo, 1)
			infos[0], err = sb.Lstat(ctx, path)
		}
		return err
	})
	files := make([]control.File, len(infos))
	for i, info := range infos {
		files[i] = control.File{
			Name: info.Name, Kind: kindOf(info.Mode), Mode: fmt.Sprintf("%04o", info.Mode.Perm()),
			Size: info.Size, ModifiedAt: info.ModTime, Target: info.LinkTarget,
		}
	}
	return files, err
}

func kindOf(mode fs.FileMode) control.FileKind {
	switch {
	case mode.IsRegular():
		return control.KindFile
	case mode.IsDir():
		return control.KindFolder
	case mode&fs.ModeSymlink != 0:
		return control.KindLink
	}
	return control.KindOther
}

// RemoveFile deletes a path.
func (e *Engine) RemoveFile(ctx context.Context, name, path string, opts control.RemoveFileOptions) error {
	return e.withFiles(name, "removed "+describe([]string{path}), func(sb sandbox.Sandbox) error {
		if opts.Recursive {
			return sb.RemoveAll(ctx, path)
		}
		err := sb.Remove(ctx, path)
		if errors.Is(err, syscall.ENOTEMPTY) {
			return fmt.Errorf("%w: add --recursive to remove all that is in it", err)
		}
		return err
	})
}

// MoveFile renames a path.
func (e *Engine) MoveFile(ctx context.Context, name, from, to string) error {
	return e.withFiles(name, "moved "+describe([]string{from})+" to "+describe([]string{to}), func(sb sandbox.Sandbox) error {
		return sb.Rename(ctx, from, to)
	})
}
