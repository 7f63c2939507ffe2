package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/layout"
	"github.com/baton/baton/sandbox/internal/viewfs"
)

// A draftView is a draft as its programs see it: the folder of its files, its ignored folders, and the mounts that show
// all that at the workspace's path. It keeps its own files in the draft's folder, under names that begin with "view".
type draftView struct {
	// dir is the draft's folder, and tree is dir/tree, which has the files that checkpoints record.
	dir, tree string
	// root is the workspace's host folder.
	root string
	// cooperative says why the draft cannot be mounted at the workspace's path. It is nil if it can.
	cooperative error
	// canOverlay is false where even large folders have to be copied.
	canOverlay bool

	checkout sandbox.Sandbox
	host     viewfs.Host
	files    *viewfs.FS
	// shown is what commands and file calls need of the state, so that they never wait for mu.
	shown atomic.Pointer[viewShown]

	mu    sync.Mutex
	state viewState
}

var (
	errNoDrafts         = fmt.Errorf("drafts: %w: its commands do not run on this host: fork the sandbox instead", sandbox.ErrUnsupported)
	errAskedToCooperate = errors.New("that was asked for")
)

// openView makes dir and its tree if they are not there.
func openView(ctx context.Context, dir string, checkout sandbox.Sandbox, opts DraftOptions) (*draftView, error) {
	host, ok := checkout.(viewfs.Host)
	if !ok {
		return nil, errNoDrafts
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	own := *host.HostFiles()
	if err := makeTree(dir, own.Root); err != nil {
		return nil, err
	}
	dir = hostfs.RealPath(dir)
	v := &draftView{dir: dir, tree: filepath.Join(dir, layout.Tree), root: own.Root, checkout: checkout, host: host}
	v.files = &viewfs.FS{
		Tree:     &hostfs.FS{Root: v.tree, Temp: own.Temp, Mounted: own.Mounted, Use: own.Use},
		Upper:    &hostfs.FS{Root: filepath.Join(dir, layout.Upper), Use: own.Use},
		Checkout: &own,
		Overlaid: func(at string) bool { return v.shown.Load().overlaid[at] },
	}
	v.cooperative = errAskedToCooperate
	if !opts.Cooperative {
		if v.canOverlay, v.cooperative, err = tryMounts(dir); err != nil {
			return nil, fmt.Errorf("try the draft's mounts: %w", err)
		}
	}
	if err := v.load(); err != nil {
		return nil, err
	}
	return v, v.publishLocked(ctx)
}

// makeTree gives a new tree the permissions of the folder that it stands for. dir keeps other users out.
func makeTree(dir, root string) error {
	info, err := os.Stat(root)
	if err != nil {
		return hostfs.Unavailable(err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Join(dir, layout.Tree), info.Mode().Perm()|0o700)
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
	host, err := v.host.DraftCommand(ctx, cmd, v.stage())
	if err != nil {
		return nil, err
	}
	if v.cooperative != nil {
		return v.host.RunIn(ctx, "", host, cmd)
	}
	return v.host.RunIn(ctx, v.dir, host, cmd)
}

func (v *draftView) stage() viewfs.Stage {
	stage := viewfs.Stage{FS: v.files, Root: v.root, Lent: v.shown.Load().lent}
	if v.cooperative != nil {
		stage.Root = v.tree
	}
	return stage
}

// HostCommand is [sandbox.HostCommander.HostCommand] for the draft. on is a handle on the workspace's sandbox, whose provider's
// settings apply. Unless the draft is cooperative, whoever runs the result must first mount it, with mountns.ShowDraft.
func (d *Draft) HostCommand(ctx context.Context, on sandbox.Sandbox, cmd sandbox.Command) (sandbox.HostCommand, error) {
	host, ok := on.(viewfs.Host)
	if !ok {
		return sandbox.HostCommand{}, errNoDrafts
	}
	return host.DraftCommand(ctx, cmd, d.files.view.stage())
}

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
