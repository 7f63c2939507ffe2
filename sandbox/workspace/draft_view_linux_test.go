package workspace

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// Root needs no user namespace, so it would miss what that forbids.
func TestTheViewAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return // The other tests are that already.
	}
	cmd := exec.Command("/proc/self/exe", "-test.run=^TestView", "-test.v")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "HOME=/nonexistent"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4321, Gid: 4321}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "=== RUN") {
		t.Fatalf("%v\n%s", err, out)
	} else if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("%s", out)
	}
}

func TestViewLetsNothingWriteTheCheckout(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		r.user("mkdir -p ../.git/objects; touch ../.git/HEAD ../.git/objects/old")
		objects := filepath.Join(hostfs.RealPath(r.root), "../.git/objects")
		r.agent("mkdir -p .git/borrowed")
		r.must(r.lend([]loan{{Host: objects, At: filepath.Join(r.tree, ".git/borrowed")}}))
		r.reopen()
		r.sees(`ls .git/borrowed; for f in .git/borrowed/new ../.git/new; do touch $f && echo wrote $f; done
			umount -l "$(pwd -P)" && echo unmounted; touch "$PWD/mine"`, "old")
		if got := r.user("ls -A . ../.git/objects | xargs"); got != ".: ../.git/objects: old\n" {
			r.Errorf("the checkout has %q", got)
		}
		if os.Geteuid() != 0 {
			r.sees("grep CapPrm /proc/self/status", "CapPrm: 0000000000000000")
		}
	}, viewMounted, viewInBwrap)
}

func TestViewInsideItsOwnWorkspace(t *testing.T) {
	r := newViewRig(t, viewMounted, ".state/drafts/coder")
	r.large("deps")
	r.catchUp("deps", ".state")
	r.sees("touch deps/mine; ls -A . deps", ".: deps deps: large mine")
}

// File calls and commands take turns at random changes to an overlay, and to a plain folder that serves as the model.
func TestViewsFileCallsAgreeWithTheKernelsOverlay(t *testing.T) {
	r := newViewRig(t, viewMounted, "../draft")
	const fill = "mkdir -p deps/a/a deps/a/b deps/b/c; for f in c a/c a/a/a a/a/b a/b/c b/a b/c/c; do echo old >deps/$f; done; ln -s ../a deps/b/b"
	model := &hostfs.FS{Root: t.TempDir()}
	inModel := func(script string) { r.user(fmt.Sprintf("cd '%s'; %s", model.Root, script)) }
	r.large("deps")
	r.user(fill)
	r.catchUp("deps")
	const list = `find . ! -name large ! -name . \( -type f -exec grep -H . {} \; -o -printf '%p:%y\n' \) | LC_ALL=C sort`
	original := r.user(list)

	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 1))
		somewhere := func() string {
			at := "deps"
			for range 1 + random.IntN(3) {
				at = path.Join(at, string(rune('a'+random.IntN(3))))
			}
			return at
		}
		r.must(r.reset(t.Context()))
		r.must(hostfs.RemoveTree(filepath.Join(r.tree, "outside")))
		inModel("rm -rf ./*; " + fill)
		for step := range 30 {
			at, other, ctx := somewhere(), cmp.Or([]string{"", "outside"}[random.IntN(2)], somewhere()), t.Context()
			calls := []func(sandbox.FS) error{
				func(f sandbox.FS) error {
					return f.WriteFile(ctx, at, strings.NewReader(fmt.Sprintln(step)), sandbox.WriteOptions{})
				},
				func(f sandbox.FS) error { return f.MkdirAll(ctx, at) },
				func(f sandbox.FS) error { return f.Remove(ctx, at) },
				func(f sandbox.FS) error { return f.RemoveAll(ctx, at) },
				func(f sandbox.FS) error { return f.Chmod(ctx, at, 0o750) },
				func(f sandbox.FS) error { return f.Symlink(ctx, "a", at) },
				func(f sandbox.FS) error {
					if _, err := f.Lstat(ctx, other); !os.IsNotExist(err) || strings.HasPrefix(other, at) {
						return nil
					}
					return f.Rename(ctx, at, other)
				},
			}
			choice := random.IntN(len(calls) + 1)
			if choice == len(calls) {
				script := fmt.Sprintf("(rm -rf %[1]s && mkdir %[1]s && echo shell >%[1]s/b) 2>/dev/null || :", at)
				r.agent(script)
				inModel(script)
			} else if got, want := calls[choice](r.sandbox()), calls[choice](model); (got == nil) != (want == nil) {
				t.Fatalf("seed %d, step %d, call %d on %s and %s: got %v, want %v", seed, step, choice, at, other, got, want)
			}
			if got, want := r.listThrough(r.sandbox(), "."), r.listThrough(model, "."); !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d, call %d on %s and %s:\ngot  %q\nwant %q", seed, step, choice, at, other, got, want)
			}
		}
		r.sees(list, strings.Join(slices.Sorted(slices.Values(r.listThrough(model, "."))), " "))
	}
	if got := r.user(list); got != original {
		t.Errorf("the checkout now has %s", got)
	}
	if content, err := sandbox.ReadFile(t.Context(), r.sandbox(), filepath.Join(r.root, "deps/large")); len(content) == 0 {
		t.Errorf("by the checkout's path: %v", err)
	}
}

func (r *viewRig) listThrough(files sandbox.FS, at string) (lines []string) {
	listing, err := files.ReadDir(r.Context(), at)
	r.must(err)
	for _, info := range listing {
		switch inner := at + "/" + info.Name; {
		case info.Name == "large":
		case info.Mode.IsDir():
			lines = append(append(lines, inner+":d"), r.listThrough(files, inner)...)
		case info.Mode.IsRegular():
			content, err := sandbox.ReadFile(r.Context(), files, inner)
			r.must(err)
			lines = append(lines, inner+":"+strings.TrimSpace(string(content)))
		default:
			lines = append(lines, inner+":l")
		}
	}
	return lines
}
