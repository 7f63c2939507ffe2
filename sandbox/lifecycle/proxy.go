package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/baton/baton/sandbox"
)

// An FS acts on whichever sandbox is bound to the context of each of its calls. With none it fails
// with [ErrNoSandbox], and once that sandbox is released with [ErrReleased]. Paths are those of [sandbox.FS].
type FS struct {
	_ byte // Distinct proxies need distinct addresses.
}

// NewFS returns a proxy, for one [Middleware] to bind.
func NewFS() *FS { return new(FS) }

// Sandbox returns the call's sandbox. Do not keep it beyond the call.
func (f *FS) Sandbox(ctx context.Context) (sandbox.Sandbox, error) {
	b := bindingOf(ctx, f)
	if b == nil {
		return nil, ErrNoSandbox
	}
	if b.over() {
		return nil, ErrReleased
	}
	return b.sandbox, nil
}

// with runs call on the sandbox that is bound to ctx.
func (f *FS) with(ctx context.Context, call func(sandbox.Sandbox) error) error {
	sb, err := f.Sandbox(ctx)
	if err != nil {
		return err
	}
	if err := call(sb); err != nil {
		return err
	}
	// What was still under way when the call ended may have missed the snapshot.
	if b := bindingOf(ctx, f); b.owned() && b.ended.Load() {
		return ErrReleased
	}
	return nil
}

// Execute runs a command to its end.
func (f *FS) Execute(ctx context.Context, cmd sandbox.Command) (result sandbox.Result, err error) {
	err = f.with(ctx, func(sb sandbox.Sandbox) (err error) {
		result, err = sandbox.Run(ctx, sb, cmd)
		return err
	})
	return result, err
}

// Upload streams content into a file.
func (f *FS) Upload(ctx context.Context, path string, content io.Reader) error {
	return f.with(ctx, func(sb sandbox.Sandbox) error { return sb.WriteFile(ctx, path, content, sandbox.WriteOptions{}) })
}

// Download streams a file to out.
func (f *FS) Download(ctx context.Context, path string, out io.Writer) error {
	return f.open(ctx, path, func(file io.Reader) error {
		_, err := io.Copy(out, file)
		return err
	})
}

func (f *FS) open(ctx context.Context, path string, read func(io.Reader) error) error {
	return f.with(ctx, func(sb sandbox.Sandbox) error { return open(ctx, sb, path, read) })
}

func open(ctx context.Context, files sandbox.FS, path string, read func(io.Reader) error) error {
	file, err := files.Open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

// List lists a folder.
func (f *FS) List(ctx context.Context, path string) (files []sandbox.FileInfo, err error) {
	err = f.with(ctx, func(sb sandbox.Sandbox) (err error) {
		files, err = sb.ReadDir(ctx, path)
		return err
	})
	return files, err
}

// Write replaces a file with text.
func (f *FS) Write(ctx context.Context, path, text string) error {
	return f.Upload(ctx, path, strings.NewReader(text))
}

// maxEdit bounds the files that Edit holds in memory.
const maxEdit = 32 << 20

// Edit replaces text that occurs exactly once in a file.
func (f *FS) Edit(ctx context.Context, path, old, replacement string) error {
	var content []byte
	err := f.open(ctx, path, func(file io.Reader) (err error) {
		content, err = io.ReadAll(io.LimitReader(file, maxEdit+1))
		return err
	})
	switch first := bytes.Index(content, []byte(old)); {
	case err != nil:
		return err
	case len(content) > maxEdit:
		return fmt.Errorf("edit %s: it is larger than %d MiB: use a command", path, maxEdit>>20)
	case old == "" || first < 0:
		return fmt.Errorf("edit %s: the text to replace is not in it: read the file, and copy the text exactly", path)
	case bytes.LastIndex(content, []byte(old)) != first:
		return fmt.Errorf("edit %s: the text to replace is in it more than once: include more of what surrounds it", path)
	}
	return f.Upload(ctx, path, bytes.NewReader(bytes.Replace(content, []byte(old), []byte(replacement), 1)))
}

// Move renames a file or folder.
func (f *FS) Move(ctx context.Context, from, to string) error {
	return f.with(ctx, func(sb sandbox.Sandbox) error { return sb.Rename(ctx, from, to) })
}

// Delete deletes a file, or a folder with all that is in it.
func (f *FS) Delete(ctx context.Context, path string) error {
	return f.with(ctx, func(sb sandbox.Sandbox) error { return sb.RemoveAll(ctx, path) })
}

// Exists reports whether anything has that path. A failure to look is an error.
func (f *FS) Exists(ctx context.Context, path string) (bool, error) {
	err := f.with(ctx, func(sb sandbox.Sandbox) error {
		_, err := sb.Lstat(ctx, path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, sandbox.ErrNotDir) {
		return false, nil
	}
	return err == nil, err
}
