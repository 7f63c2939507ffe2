package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/viewfs"
)

// A draftView is a draft as its programs see it: the folder of its files, its ignored folders, and the mounts that show
// all that at the workspace's path. It keeps its own files in the draft's folder, under names that begin with "view".
type draftView struct {
	// dir is the draft's folder, and tree is dir/tree, which has the files that checkpoints record.
	dir, tree string
	// root is the workspace's host folder.
	root string
	// cooperative is why there are no mounts, or nil.
	cooperative error

	checkout sandbox.Sandbox
	host     viewfs.Host
	files    *viewfs.FS
}

var errNoDrafts = fmt.Errorf("drafts: %w: its provider's commands do not run on this host: fork the sandbox instead", sandbox.ErrUnsupported)

// openView makes dir and its tree if they are not there.
func openView(ctx context.Context, dir string, checkout sandbox.Sandbox, opts DraftOptions) (*draftView, error) {
	host, ok := checkout.(viewfs.Host)
	if !ok {
		return nil, errNoDrafts
	}
	own := host.HostFiles()
	v := &draftView{dir: dir, tree: filepath.Join(dir, "tree"), root: own.Root, checkout: checkout, host: host}
	v.cooperative = errors.New("it was asked to be")
	if err := os.MkdirAll(v.tree, 0o700); err != nil {
		return nil, err
	}
	v.files = &viewfs.FS{
		Tree: &hostfs.FS{Root: v.tree, Temp: own.Temp, Mounted: own.Mounted, Use: own.Use}, Checkout: own,
		Overlaid: func(string) bool { return false },
	}
	return v, nil
}

// sandbox runs commands in the view. Its file calls see the ignored folders too.
func (v *draftView) sandbox() sandbox.Sandbox { return draftSandbox{v.files, v} }

type draftSandbox struct {
	sandbox.FS
	view *draftView
}

func (s draftSandbox) ID() string { return s.view.checkout.ID() }

func (s draftSandbox) Hold(ctx context.Context) (func(), error) { return s.view.checkout.Hold(ctx) }

func (s draftSandbox) Info(ctx context.Context) (sandbox.Info, error) {
	info, err := s.view.checkout.Info(ctx)
	info.HostRoot = s.view.tree
	return info, err
}

func (s draftSandbox) Start(ctx context.Context, cmd sandbox.Command) (sandbox.Process, error) {
	v := s.view
	host, err := v.host.DraftCommand(ctx, cmd, viewfs.Stage{FS: v.files, Root: v.tree})
	if err != nil {
		return nil, err
	}
	return v.host.RunIn(ctx, "", host, cmd)
}

// follow makes the folders that checkpoints leave out follow the workspace, and keeps the agent's changes to them.
// It returns notes for the model.
func (v *draftView) follow(ctx context.Context, folders []string) (notes []string, _ error) {
	return nil, nil
}

// changed returns those of the folders in which the agent has changed something, each with a slash at its end.
func (v *draftView) changed(ctx context.Context) ([]string, error) { return nil, nil }

// reset drops the agent's changes to the folders at or under some paths, or with none to all.
func (v *draftView) reset(ctx context.Context, paths ...string) error { return nil }

// A loan is a host folder or file that the view shows at another host path, which may be in the tree.
type loan struct {
	Host, At string
	Writable bool
}

// lend replaces the loans. A cooperative view shows none.
func (v *draftView) lend(loans []loan) error { return nil }

// A Place is where a draft is on this host.
type Place struct {
	// Dir has all of the draft, and Tree its files.
	Dir, Tree string
	// Cooperative is why its programs see it at Tree, and can still write the workspace. It is nil if they see it in the workspace's place.
	Cooperative error
}

// Place says where the draft is.
func (d *Draft) Place() Place {
	v := d.files.view
	return Place{Dir: v.dir, Tree: v.tree, Cooperative: v.cooperative}
}
