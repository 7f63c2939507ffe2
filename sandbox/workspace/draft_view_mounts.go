package workspace

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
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

// A loan is a host folder or file that the view shows at another host path, which may be in the tree.
type loan struct {
	Host, At string
	Writable bool
}

// viewShown never changes.
type viewShown struct {
	overlaid map[string]bool
	// lent are the loans in the draft's folder but outside its tree, which a sandbox has to let in.
	lent   []string
	layout []byte
}

// lend replaces the loans. A cooperative view shows none.
func (v *draftView) lend(loans []loan) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.state.dirty = v.state.dirty || !slices.Equal(loans, v.state.Loans)
	v.state.Loans = slices.Clone(loans)
	return v.publishLocked(context.Background())
}

// publishLocked stores the state, and shows it to file calls, to new commands, and to running ones at their next refresh.
func (v *draftView) publishLocked(ctx context.Context) error {
	err := v.saveLocked(ctx)
	shown := &viewShown{overlaid: map[string]bool{}}
	if v.cooperative == nil {
		mounts, failed := v.mountsLocked(shown)
		shown.layout, err = layout.Encode(mounts), errors.Join(err, failed)
	}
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
	return hostfs.Replace(context.WithoutCancel(ctx), filepath.Join(dir, layout.File), bytes.NewReader(encoded), sandbox.WriteOptions{NoSync: true})
}

// mountsLocked also fills in shown, and makes the loans' mount points.
func (v *draftView) mountsLocked(shown *viewShown) (mounts []layout.Mount, failed error) {
	root := hostfs.RealPath(v.root)
	byPath := map[string]layout.Mount{}
	for _, folder := range mountns.GitFolders(root) {
		byPath[folder] = layout.Mount{Kind: layout.ReadOnly, Host: folder}
	}
	for _, l := range v.state.Loans {
		m, at := layout.Mount{Kind: layout.ReadOnly, Host: hostfs.RealPath(l.Host)}, l.At
		if l.Writable {
			m.Kind = layout.Writable
		}
		if _, inRoot := hostfs.Under(v.root, l.Host); inRoot && v.files.Tree.Mounted && !hostfs.Contains(root, m.Host) {
			continue // A command in the sandbox could have made that link, to see more of the host.
		}
		failed = errors.Join(failed, v.makeMountPoint(l))
		if rel, inTree := hostfs.Under(v.tree, at); inTree {
			at = filepath.Join(root, rel)
		} else if _, inDir := hostfs.Under(v.dir, at); inDir {
			shown.lent = append(shown.lent, at)
		} else {
			at = hostfs.RealPath(at)
		}
		byPath[at] = m
	}
	for _, at := range v.state.ignored() {
		if v.state.Folders[at].Overlaid && v.canOverlay {
			shown.overlaid[at] = true
			byPath[filepath.Join(root, at)] = layout.Mount{Kind: layout.Overlay, Host: filepath.Join(v.files.Upper.Root, at)}
		}
	}
	byPath[root] = layout.Mount{Kind: layout.Top, Host: v.tree}
	for _, at := range slices.Sorted(maps.Keys(byPath)) {
		mounts = append(mounts, layout.Mount{Kind: byPath[at].Kind, Host: byPath[at].Host, At: at})
	}
	return mounts, failed
}

// makeMountPoint makes one that lies in the draft's folder, be it by way of another loan. Any other is the host's own.
func (v *draftView) makeMountPoint(l loan) error {
	at := l.At
	for _, outer := range v.state.Loans {
		if rel, inside := hostfs.Under(outer.At, l.At); inside && outer.Writable && outer != l {
			at = filepath.Join(outer.Host, rel)
		}
	}
	rel, ours := hostfs.Under(v.dir, at)
	source, unseen := os.Stat(l.Host)
	if _, err := os.Lstat(at); !ours || unseen != nil || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	files := hostfs.FS{Root: v.dir}
	if source.IsDir() {
		return files.MkdirAll(context.Background(), rel)
	}
	return files.WriteFile(context.Background(), rel, bytes.NewReader(nil), sandbox.WriteOptions{NoSync: true})
}

// mountable says for each device that can have drafts mounted from it whether it can have overlays too.
var mountable sync.Map

// tryMounts finds out what a draft in dir can have, by mounting a small one.
func tryMounts(dir string) (canOverlay bool, whyNone error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(dir, &stat); err != nil {
		return false, err
	}
	if known, ok := mountable.Load(stat.Dev); ok {
		return known == true, nil
	}
	trial := filepath.Join(dir, "view-trial")
	defer hostfs.RemoveTree(trial) //nolint:errcheck // It goes with the draft, at the latest.
	in := func(name string) string { return filepath.Join(trial, name) }
	for _, name := range []string{layout.Tree + "/laid", "root/laid", layout.Upper} {
		if err := os.MkdirAll(in(name), 0o700); err != nil {
			return false, err
		}
	}
	try := func(mounts ...layout.Mount) error {
		mounts = append(mounts, layout.Mount{Kind: layout.Top, Host: in(layout.Tree), At: in("root")})
		if err := writeLayout(context.Background(), trial, layout.Encode(mounts)); err != nil {
			return err
		}
		return hostproc.TryDraft(trial)
	}
	canOverlay = viewfs.CanBeUpper(trial) && try(layout.Mount{Kind: layout.Overlay, Host: in(layout.Upper), At: in("root/laid")}) == nil
	if !canOverlay {
		whyNone = try()
	}
	if whyNone == nil {
		mountable.Store(stat.Dev, canOverlay)
	}
	return canOverlay, whyNone
}
