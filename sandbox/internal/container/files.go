package container

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// files is a container's files as a [sandbox.FS].
type files struct {
	remote *remote
	mirror mirror
	// use runs before each call, and can refuse it.
	use func() error
}

var _ sandbox.FS = (*files)(nil)

// at runs one file call on a resolved path.
func (f *files) at(ctx context.Context, op, path string, followLast bool, call func(place) error) error {
	err := cmp.Or(ctx.Err(), f.use())
	var resolved place
	if err == nil {
		resolved, err = f.remote.resolve(ctx, path, followLast)
	}
	if err == nil {
		err = call(resolved)
	}
	if said, refused := errors.AsType[refusal](err); refused {
		err = cmp.Or(said.Unwrap(), err)
	}
	return hostfs.Failure(op, path, err)
}

// existing is at, for a path that must be there.
func (f *files) existing(ctx context.Context, op, path string, followLast bool, call func(place) error) error {
	return f.at(ctx, op, path, followLast, func(at place) error {
		if !at.exists {
			return syscall.ENOENT
		}
		return call(at)
	})
}

func (f *files) sh(ctx context.Context, script string) error {
	_, err := f.remote.ask(ctx, request{script: script})
	return err
}

func (f *files) Open(ctx context.Context, path string) (file io.ReadCloser, err error) {
	err = f.existing(ctx, "read", path, true, func(at place) (err error) {
		if !at.Mode.IsRegular() {
			return sandbox.ErrNotFile
		}
		file, err = f.remote.stream(ctx, words("cat", at.Path))
		return err
	})
	return file, err
}

// stream returns a script's output, or its failure if that comes before any.
func (r *remote) stream(ctx context.Context, script string) (io.ReadCloser, error) {
	output, sink := io.Pipe()
	go func() {
		_, err := r.do(ctx, request{script: script, output: sink})
		sink.CloseWithError(r.explain(ctx, err))
	}()
	buffered := bufio.NewReader(output)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{buffered, output}, nil
}

func (f *files) WriteFile(ctx context.Context, name string, content io.Reader, opts sandbox.WriteOptions) error {
	return f.at(ctx, "write", name, !opts.ReplaceLink, func(at place) error {
		var perm, modified string
		if at.exists && !at.isLink() {
			if !at.Mode.IsRegular() {
				return sandbox.ErrNotFile
			}
			opts.Perm = cmp.Or(opts.Perm, at.Mode)
		}
		if opts.Perm != 0 {
			perm = octal(opts.Perm)
		}
		if !opts.ModTime.IsZero() {
			modified = opts.ModTime.UTC().Format("200601021504.05")
		}
		// The container has to be told the size first.
		staging, size, err := f.mirror.stage(hostfs.Cancellable(ctx, content))
		if err != nil {
			return err
		}
		defer os.Remove(staging.Name())
		defer staging.Close()
		script := words("receive", path.Join(path.Dir(at.Path), tree.StagingName()), at.Path, strconv.FormatInt(size, 10), perm, modified)
		output, err := f.remote.ask(ctx, request{script: script, body: staging})
		if err != nil {
			return err
		}
		written, _, err := parseLook(output, at.Path, nil)
		if err != nil {
			return err
		}
		written.distrust()
		return f.mirror.noteWritten(ctx, written, staging.Name())
	})
}

// octal has five digits, without which chmod leaves a folder's special bits alone.
func octal(mode fs.FileMode) string { return fmt.Sprintf("%05o", mode.Perm()) }

func (f *files) ReadDir(ctx context.Context, name string) (infos []sandbox.FileInfo, err error) {
	err = f.existing(ctx, "list", name, true, func(at place) error {
		if !at.Mode.IsDir() {
			return sandbox.ErrNotDir
		}
		entries, err := f.remote.list(ctx, at.Path, oneLevel)
		if err == nil && entries[0].closed {
			err = syscall.EACCES
		}
		for i := 1; i < len(entries) && err == nil; i++ {
			infos = append(infos, entries[i].info())
		}
		return err
	})
	return infos, err
}

func (f *files) Lstat(ctx context.Context, path string) (info sandbox.FileInfo, err error) {
	err = f.existing(ctx, "stat", path, false, func(at place) error {
		info = at.info()
		return nil
	})
	return info, err
}

func (f *files) MkdirAll(ctx context.Context, path string) error {
	return f.at(ctx, "mkdir", path, true, func(at place) error {
		switch {
		case !at.exists:
			return f.sh(ctx, words("mkdir", "-p", at.Path))
		case !at.Mode.IsDir():
			return sandbox.ErrNotDir
		}
		return nil
	})
}

func (f *files) Chmod(ctx context.Context, path string, perm fs.FileMode) error {
	return f.existing(ctx, "chmod", path, true, func(at place) error { return f.sh(ctx, words("chmod", octal(perm), at.Path)) })
}

func (f *files) Symlink(ctx context.Context, target, path string) error {
	return f.at(ctx, "link", path, false, func(at place) error {
		if at.exists {
			return syscall.EEXIST
		}
		return f.sh(ctx, withParents(at)+words("ln", "-s", "--", target, at.Path))
	})
}

func withParents(at place) string { return words("mkdir", "-p", path.Dir(at.Path)) + " && " }

func (f *files) Rename(ctx context.Context, from, to string) error {
	return f.unlink(ctx, "move", from, func(source place) error {
		return hostfs.MoveFailure(f.at(ctx, "to", to, false, func(target place) error {
			switch {
			case target.Path == source.Path:
				return nil
			case target.exists && target.Mode.IsDir() && !source.Mode.IsDir():
				return sandbox.ErrNotFile
			case target.exists && !target.Mode.IsDir() && source.Mode.IsDir():
				return sandbox.ErrNotDir
			}
			return f.sh(ctx, withParents(target)+words("mv", "-fT", source.Path, target.Path))
		}))
	})
}

func (f *files) Remove(ctx context.Context, path string) error {
	return f.unlink(ctx, "remove", path, func(at place) error {
		if at.Mode.IsDir() {
			return f.sh(ctx, words("rmdir", at.Path))
		}
		return f.sh(ctx, words("rm", "-f", at.Path))
	})
}

func (f *files) RemoveAll(ctx context.Context, path string) error {
	return f.unlink(ctx, "remove", path, func(at place) error { return f.sh(ctx, words("rm", "-rf", at.Path)) })
}

// unlink runs a call that takes a path away.
func (f *files) unlink(ctx context.Context, op, path string, call func(place) error) error {
	return f.existing(ctx, op, path, false, func(at place) error {
		if at.isTop {
			return fmt.Errorf("%w: it is the top folder", fs.ErrInvalid)
		}
		return call(at)
	})
}
