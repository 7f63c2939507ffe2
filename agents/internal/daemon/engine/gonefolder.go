package engine

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// goneFolder stands for a deleted folder as an empty one, so that a restore can be previewed without
// making it. It has only the calls that an empty folder is asked.
type goneFolder struct{ sandbox.FS }

func (goneFolder) Lstat(_ context.Context, path string) (sandbox.FileInfo, error) {
	if path != "." {
		return sandbox.FileInfo{}, fs.ErrNotExist
	}
	return sandbox.FileInfo{Name: path, Mode: fs.ModeDir | 0o755}, nil
}

func (g goneFolder) ReadDir(ctx context.Context, path string) ([]sandbox.FileInfo, error) {
	_, err := g.Lstat(ctx, path)
	return nil, err
}

// remakeFolder makes a deleted folder anew for a restore to fill, unless that restore cannot work.
func (e *Engine) remakeFolder(ctx context.Context, b *box, span control.Span, asked wire.Revert) error {
	asked.DryRun = true
	if _, err := e.revert(ctx, b.Name, span, asked); err != nil {
		return err
	}
	if err := os.MkdirAll(b.Root, 0o755&^fs.FileMode(originOf(ctx).Umask)); err != nil {
		return fmt.Errorf("make the deleted folder anew: %w", err)
	}
	if b.Provider.Remote() { // A running container still has the deleted folder mounted.
		if err := e.Stop(ctx, b.Name, control.StopOptions{NoFlush: true}, nil); err != nil {
			return err
		}
	}
	return e.Start(ctx, b.Name)
}
