package workspace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/hostproc"
	"github.com/baton/baton/sandbox/internal/layout"
	"github.com/baton/baton/sandbox/internal/viewfs"
	"github.com/baton/baton/sandbox/mountns"
)

// A loan is a host folder that the view shows, read-only, on a folder of the tree. At is a host path too.
type loan struct{ Host, At string }

// A viewShown is what commands and file calls need of the view's state. It is replaced whole, and never changed.
type viewShown struct {
	overlaid map[string]bool
	// lent has the host folders of a cooperative view's loans. They have no mounts, so a sandbox must let commands read them in place.
	lent   []string
	layout []byte
}

// lend replaces the loans. In a cooperative view, links have to stand for them.
func (v *draftView) lend(loans []loan) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.state.dirty = v.state.dirty || !slices.Equal(loans, v.state.Loans)
	v.state.Loans = slices.Clone(loans)
	return v.publishLocked(context.Background())
}

// publishLocked stores the state, and shows it to file calls, to new commands, and to running ones at their next refresh.
func (v *draftView) publishLocked(ctx context.Context) error {
	shown, err := v.showLocked(), v.saveLocked(ctx)
	if last := v.shown.Swap(shown); last != nil && bytes.Equal(last.layout, shown.layout) {
		return err
	}
	if failed := writeLayout(ctx, v.dir, shown.layout); failed != nil {
		v.shown.Store(&viewShown{overlaid: shown.overlaid, lent: shown.lent}) // The next call writes it again.
		return errors.Join(err, failed)
	}
	return err
}

// writeLayout does not wait for the disk, since opening a draft writes it anew.
func writeLayout(ctx context.Context, dir string, encoded []byte) error {
	file := filepath.Join(dir, layout.File)
	return hostfs.Replace(context.WithoutCancel(ctx), file, bytes.NewReader(encoded), sandbox.WriteOptions{NoSync: true})
}

// showLocked works out what commands and file calls are to see.
func (v *draftView) showLocked() *viewShown {
	shown, root := &viewShown{overlaid: map[string]bool{}}, hostfs.RealPath(v.root)
	mounts := []layout.Mount{{Kind: layout.Top, Host: v.tree, At: root}}
	for _, l := range v.state.Loans {
		host := hostfs.RealPath(l.Host)
		if _, inRoot := hostfs.Under(v.root, l.Host); inRoot && v.files.Tree.Mounted && !hostfs.Contains(root, host) {
			continue // A command in the sandbox could have made that link, to see more of the host.
		}
		if rel, inTree := hostfs.Under(v.tree, l.At); v.cooperative != nil {
			shown.lent = append(shown.lent, l.Host)
		} else if inTree {
			mounts = append(mounts, layout.Mount{Kind: layout.ReadOnly, Host: host, At: filepath.Join(root, rel)})
		}
	}
	if v.cooperative != nil {
		return shown
	}
	for _, folder := range mountns.GitFolders(root) {
		mounts = append(mounts, layout.Mount{Kind: layout.ReadOnly, Host: folder, At: folder})
	}
	for _, at := range v.state.ignored() {
		if v.state.Folders[at].Overlaid && v.canOverlay {
			shown.overlaid[at] = true
			mounts = append(mounts, layout.Mount{Kind: layout.Overlay, Host: filepath.Join(v.files.Upper.Root, at), At: filepath.Join(root, at)})
		}
	}
	shown.layout = layout.Encode(mounts)
	return shown
}

// mountable remembers what tryMounts found. It has each device on which drafts can be mounted, with whether overlays work there too.
var mountable sync.Map

// tryMounts finds out what a draft in dir can have, by mounting a small one. err means that the trial could not be made,
// as on a full disk. That says nothing of mounts, so it must not make the draft cooperative.
func tryMounts(dir string) (canOverlay bool, whyNone, err error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(dir, &stat); err != nil {
		return false, nil, err
	}
	if known, ok := mountable.Load(stat.Dev); ok {
		return known == true, nil, nil
	}
	trial := filepath.Join(dir, "view-trial")
	defer hostfs.RemoveTree(trial) //nolint:errcheck // It goes with the draft, at the latest.
	in := func(name string) string { return filepath.Join(trial, name) }
	for _, name := range []string{layout.Tree + "/laid", "root/laid", layout.Upper} {
		if err := os.MkdirAll(in(name), 0o700); err != nil {
			return false, nil, err
		}
	}
	var notTried error
	try := func(mounts ...layout.Mount) error {
		mounts = append(mounts, layout.Mount{Kind: layout.Top, Host: in(layout.Tree), At: in("root")})
		if err := writeLayout(context.Background(), trial, layout.Encode(mounts)); err != nil {
			notTried = err
			return err
		}
		err := hostproc.TryDraft(trial)
		if hostfs.IsShortage(err) && !errors.Is(err, syscall.ENOSPC) { // ENOSPC is how a host says that it allows no namespaces.
			notTried = err
		}
		return err
	}
	cannotBeUpper := viewfs.TryAsUpper(trial)
	if hostfs.IsShortage(cannotBeUpper) {
		return false, nil, cannotBeUpper
	}
	canOverlay = cannotBeUpper == nil && try(layout.Mount{Kind: layout.Overlay, Host: in(layout.Upper), At: in("root/laid")}) == nil
	if !canOverlay {
		whyNone = try()
	}
	if notTried != nil {
		return false, nil, notTried
	}
	if whyNone == nil {
		mountable.Store(stat.Dev, canOverlay)
	}
	return canOverlay, whyNone, nil
}
