package workspace

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/bwrap"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/local"
)

// A viewRig is a view of a checkout, in folders whose names would upset a list of mount options.
type viewRig struct {
	*testing.T
	*draftView
	opts DraftOptions
}

type viewForm string

const (
	viewMounted     viewForm = "mounted"
	viewInBwrap     viewForm = "bubblewrap"
	viewCooperative viewForm = "cooperative"
)

func eachViewForm(t *testing.T, test func(*viewRig), forms ...viewForm) {
	for _, form := range forms {
		t.Run(string(form), func(t *testing.T) { test(newViewRig(t, form, "../drafts, a:b/coder")) })
	}
}

// newViewRig takes the draft's folder as a path from the checkout, which the provider knows by a link.
func newViewRig(t *testing.T, form viewForm, dir string) *viewRig {
	top := hostfs.RealPath(t.TempDir())
	r := &viewRig{T: t, opts: DraftOptions{Cooperative: form == viewCooperative}}
	t.Cleanup(func() { r.must(hostfs.RemoveTree(top)) })
	root, link, state := filepath.Join(top, `my, pro:j\ect`), filepath.Join(top, "link"), filepath.Join(top, "state")
	r.must(os.Mkdir(root, 0o755))
	r.must(os.Symlink(root, link))
	var provider sandbox.Provider
	provider, err := local.New(local.Options{RootDir: link, StateDir: state, Shell: "/bin/sh", UnsafeAllowHostCommands: true})
	if form == viewInBwrap {
		provider, err = bwrap.New(bwrap.Options{RootDir: link, StateDir: state})
	}
	r.must(err)
	if err := provider.Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	checkout, err := provider.Create(t.Context(), sandbox.Spec{})
	r.must(err)
	t.Cleanup(func() { r.must(provider.Kill(context.Background(), checkout.ID())) })
	r.draftView, err = openView(t.Context(), filepath.Join(root, dir), checkout, r.opts)
	r.must(err)
	if form != viewCooperative && !r.canOverlay {
		t.Skip("this host has no overlays in namespaces: ", r.cooperative)
	}
	return r
}

func (r *viewRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *viewRig) reopen() {
	view, err := openView(r.Context(), r.dir, r.checkout, r.opts)
	r.must(err)
	r.draftView = view
}

// user runs a script in the checkout.
func (r *viewRig) user(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// agent runs a script in the view, and returns its words.
func (r *viewRig) agent(script string) string {
	r.Helper()
	result, err := sandbox.Run(r.Context(), r.sandbox(), sandbox.Command{Script: "set -e; " + script})
	if err != nil || result.ExitCode != 0 {
		r.Fatalf("%s: %v: exit %d: %s", script, err, result.ExitCode, result.Stderr)
	}
	return strings.Join(strings.Fields(string(result.Stdout)), " ")
}

func (r *viewRig) sees(script, want string) {
	r.Helper()
	if got := r.agent(script); got != want {
		r.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// large makes a folder of the checkout too large to copy.
func (r *viewRig) large(at string) {
	r.user(fmt.Sprintf("mkdir -p %[1]s; dd if=/dev/zero of=%[1]s/large bs=1 count=0 seek=%d", at, smallFolder.Bytes+1))
}

func (r *viewRig) catchUp(folders ...string) []string {
	r.Helper()
	notes, err := r.followFolders(r.Context(), folders)
	r.must(err)
	return notes
}

func (r *viewRig) wantChanged(want ...string) {
	r.Helper()
	got, err := r.changed(r.Context())
	if err != nil || !slices.Equal(got, want) {
		r.Errorf("changed: got %q, %v, want %q", got, err, want)
	}
}
