package gitdraft

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// ErrNoRepository means that the checkout has no repository at that place.
var ErrNoRepository = errors.New("no repository")

// An UnavailableError says why the draft cannot have git although the checkout has.
type UnavailableError struct{ Why string }

func (e *UnavailableError) Error() string { return "git does not work in this draft: " + e.Why }

// findCheckout reads the checkout's repository as it is now. It fails if there is none, or none that the draft can use.
func (p *pair) findCheckout() (err error) {
	finder, dir := gitrepo.Finder{Env: p.opts.Env}, filepath.Join(p.opts.Root, p.opts.At)
	if p.checkout, err = finder.Open(p.ctx, gitrepo.Host{}, dir); err != nil {
		return err
	}
	_, own, _ := p.checkout.Folders()
	if _, err := os.Lstat(filepath.Join(own, "HEAD")); err != nil {
		if p.opts.At != "." {
			return ErrNoRepository
		}
		above, err := finder.Enclosing(p.ctx, dir)
		if err != nil {
			return err
		} else if above.Repo == nil {
			return ErrNoRepository
		}
		p.checkout, p.prefix = above.Repo, above.Path("")
	}
	top, own, common := p.checkout.Folders()
	p.top, p.checkoutGit, p.sharedGit = top, p.hostFolder(own), p.hostFolder(common)
	if _, err := p.checkout.Program(); err != nil {
		return &UnavailableError{"git is not installed, or not on baton's PATH"}
	}
	if p.checkout.Head == (gitrepo.Head{}) {
		return &UnavailableError{"the checkout's HEAD cannot be read"}
	}
	if !p.checkoutBelongsHere() {
		return &UnavailableError{"the checkout's .git leads to a repository outside the workspace that does not name it as its working tree"}
	}
	return nil
}

// checkoutBelongsHere reports whether the checkout's repository is really the workspace's. Another agent could point .git at any
// repository of the host, and the draft would then show its objects. So one outside the workspace must name this working tree as its
// own.
func (p *pair) checkoutBelongsHere() bool {
	within := func(dir, outer string) bool { return tree.Within(hostfs.RealPath(dir), outer) }
	root := p.opts.Root
	allInside := within(p.objects(), root) && within(p.checkoutGit.host(""), root) && within(p.sharedGit.host(""), root)
	if p.prefix != "" || allInside {
		return true
	}
	// A linked worktree's repository names its working tree in the file gitdir, and a submodule's in core.worktree.
	back := path.Dir(strings.TrimSpace(string(p.checkoutGit.read("gitdir"))))
	for _, s := range gitrepo.ParseConfig(string(p.checkoutGit.read("config"))) {
		if s.Key() == "core.worktree" {
			back = s.Value
		}
	}
	if !path.IsAbs(back) {
		back = p.checkoutGit.host(back)
	}
	return !within(p.checkoutGit.host(""), root) && hostfs.RealPath(back) == hostfs.RealPath(p.top)
}

func (p *pair) objects() string { return hostfs.RealPath(p.sharedGit.host("objects")) }
