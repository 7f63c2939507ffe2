package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/gitdraft"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A draftGit gives a draft repositories of its own, which follow the workspace's. Without git, it does nothing.
// It keeps its own files in the draft's folder, under names that begin with "git".
type draftGit struct {
	view  *draftView
	agent string
	env   []string

	mu sync.Mutex
	// repos has each repository by the path of its folder. "." is always there, although its repository may be above the workspace, or
	// may not exist yet.
	repos map[string]*gitdraft.Repo
	loans []loan
}

func openGit(view *draftView, agent string, env []string) (*draftGit, error) {
	g := &draftGit{view: view, agent: agent, env: env, repos: map[string]*gitdraft.Repo{}}
	list, err := os.ReadFile(g.listFile())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for at := range strings.FieldsFuncSeq(".\x00"+string(list), func(c rune) bool { return c == 0 }) {
		if err := g.open(at); err != nil {
			return nil, err
		}
	}
	return g, g.lend()
}

// listFile has the paths of the repositories below the top.
func (g *draftGit) listFile() string { return filepath.Join(g.view.dir, "git", "list") }

func (g *draftGit) open(at string) error {
	repo, err := gitdraft.Open(gitdraft.Options{
		Root: g.view.root, Tree: g.view.tree, At: at, Agent: g.agent, Env: g.env, Link: g.view.cooperative != nil,
		Dir: filepath.Join(g.view.dir, "git", fmt.Sprintf("%.8x", sha256.Sum256([]byte(at)))),
	})
	if err == nil {
		g.repos[at] = repo
	}
	return err
}

// lend has the view show each repository the checkout's objects, which it borrows.
func (g *draftGit) lend() error {
	var loans []loan
	for _, at := range slices.Sorted(maps.Keys(g.repos)) {
		if host, at := g.repos[at].Loan(); host != "" {
			loans = append(loans, loan{Host: host, At: at})
		}
	}
	if slices.Equal(loans, g.loans) {
		return nil
	}
	err := g.view.lend(loans)
	if err == nil {
		g.loans = loans
	}
	return err
}

// each visits the repositories, inner ones first, and passes over those that the checkout lacks or that cannot be used.
func (g *draftGit) each(visit func(at string, repo *gitdraft.Repo) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	inner := slices.DeleteFunc(slices.Sorted(maps.Keys(g.repos)), func(at string) bool { return at == "." })
	slices.Reverse(inner)
	for _, at := range append(inner, ".") {
		if err := visit(at, g.repos[at]); err != nil && !lacksGit(err) {
			return fmt.Errorf("%s: %w", quotePath(path.Join(at, ".git")), err)
		}
	}
	return nil
}

func lacksGit(err error) bool {
	_, unavailable := errors.AsType[*gitdraft.UnavailableError](err)
	return unavailable || errors.Is(err, gitdraft.ErrNoRepository)
}

// filesIn returns those of some workspace paths that are files of the repository at a folder, relative to that folder.
func (g *draftGit) filesIn(at string, paths []string) (own []string) {
	for _, name := range paths {
		dir := path.Dir(name)
		for g.repos[dir] == nil {
			dir = path.Dir(dir)
		}
		if dir == at && !strings.HasSuffix(name, "/") {
			own = append(own, strings.TrimPrefix(name, at+"/"))
		}
	}
	return own
}

// optionsFor adapts opts to the repository at a folder. It adds the rewritten commits of the repositories inside, which its submodule
// entries may name.
func (g *draftGit) optionsFor(at string, opts gitdraft.FollowOptions) gitdraft.FollowOptions {
	opts.Rewritten = map[string]string{}
	if at != "." {
		opts.Commit = ""
	}
	for inner, repo := range g.repos {
		if inner != at && tree.Within(inner, at) {
			maps.Copy(opts.Rewritten, repo.Rewritten())
		}
	}
	return opts
}

// follow brings in the workspace's commits, branches, index and settings, and keeps the draft's own.
// repositories are the paths of the folders that have a .git. The notes are for the model.
func (g *draftGit) follow(ctx context.Context, repositories []string, opts gitdraft.FollowOptions) (notes []string, _ error) {
	if err := g.add(ctx, repositories); err != nil {
		return nil, err
	}
	err := g.each(func(at string, repo *gitdraft.Repo) error {
		told, err := repo.Follow(ctx, g.optionsFor(at, opts))
		if lacksGit(err) {
			reason, _ := errors.AsType[*gitdraft.UnavailableError](err)
			told, err = repo.Withdraw(ctx, reason)
		}
		notes = append(notes, told...)
		return err
	})
	g.mu.Lock()
	defer g.mu.Unlock()
	return notes, errors.Join(err, g.lend())
}

// add opens those of the repositories that are new, and stores their paths for a later process.
func (g *draftGit) add(ctx context.Context, repositories []string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	fresh := slices.DeleteFunc(slices.Clone(repositories), func(at string) bool { return g.repos[at] != nil })
	if len(fresh) == 0 {
		return nil
	}
	list := strings.Join(slices.AppendSeq(fresh, maps.Keys(g.repos)), "\x00")
	err := hostfs.WritePrivate(ctx, g.listFile(), strings.NewReader(list))
	for _, at := range fresh {
		if err == nil {
			err = g.open(at)
		}
	}
	return err
}

// standing combines the standings of all repositories. One that has stopped midway outweighs one on another branch.
func (g *draftGit) standing(ctx context.Context) (all gitdraft.Standing, _ error) {
	err := g.each(func(at string, repo *gitdraft.Repo) error {
		one, err := repo.Standing(ctx)
		all.Stirred = all.Stirred || one.Stirred
		if one.Away != "" && !all.Midway {
			all.Away, all.Midway = one.Away, one.Midway
			if at != "." {
				all.Away += " (in " + quotePath(at) + ")"
			}
		}
		return err
	})
	return all, err
}

// displaced is [gitdraft.Repo.Displaced] for paths in the workspace.
func (g *draftGit) displaced(ctx context.Context, base, own sandbox.FS, changed []string) (map[string][]byte, error) {
	all := map[string][]byte{}
	return all, g.each(func(at string, repo *gitdraft.Repo) error {
		paths := g.filesIn(at, changed)
		if len(paths) == 0 {
			return nil
		}
		files, err := repo.Displaced(ctx, base, own, paths)
		for name, content := range files {
			all[path.Join(at, name)] = content
		}
		return err
	})
}

// wiped is [gitdraft.Repo.Wiped] for paths in the workspace.
func (g *draftGit) wiped(ctx context.Context, base, own sandbox.FS, changed []string) (all []string, _ error) {
	err := g.each(func(at string, repo *gitdraft.Repo) error {
		paths := g.filesIn(at, changed)
		if len(paths) == 0 {
			return nil
		}
		found, err := repo.Wiped(ctx, base, own, paths)
		for _, name := range found {
			all = append(all, path.Join(at, name))
		}
		return err
	})
	return all, err
}

// countUnlanded counts the draft's commits that the workspace lacks.
func (g *draftGit) countUnlanded(ctx context.Context) (commits int, _ error) {
	err := g.each(func(_ string, repo *gitdraft.Repo) error {
		count, err := repo.Unlanded(ctx)
		commits += count
		return err
	})
	return commits, err
}

// publish makes the draft's branches reachable from the workspace. It needs no turn, since it changes no file and no branch in use.
func (g *draftGit) publish(ctx context.Context) (notes []string, _ error) {
	err := g.each(func(_ string, repo *gitdraft.Repo) error {
		told, err := repo.Publish(ctx)
		notes = append(notes, told...)
		return err
	})
	return notes, err
}

// noteLanded notes which uncommitted changes of the workspace are the agent's own, and so may be in its later commits.
func (g *draftGit) noteLanded(ctx context.Context, before, after sandbox.FS, changed []string) error {
	return g.each(func(at string, repo *gitdraft.Repo) error {
		return repo.Landed(ctx, before, after, g.filesIn(at, changed))
	})
}

// land brings the draft's commits to the workspace, whose files have just landed. It can be repeated after a crash.
func (g *draftGit) land(ctx context.Context, landing *Landing, opts gitdraft.FollowOptions) error {
	return g.each(func(at string, repo *gitdraft.Repo) error {
		commits, notes, err := repo.Land(ctx, g.optionsFor(at, opts))
		landing.Commits, landing.Notes = landing.Commits+commits, append(landing.Notes, notes...)
		return err
	})
}

// discard drops the draft's commits, and returns the workspace's ref that keeps them. With paths, it spares a repository whose commits
// change none of them.
func (g *draftGit) discard(ctx context.Context, paths []string) (ref string, _ error) {
	err := g.each(func(at string, repo *gitdraft.Repo) error {
		own := g.filesIn(at, paths)
		if paths != nil && len(own) == 0 {
			return nil
		}
		kept, err := repo.Discard(ctx, own...)
		if kept != "" {
			ref = kept
		}
		return err
	})
	return ref, err
}

// keepRefs gives the workspace the draft's branches and stash, before the draft is removed.
func (g *draftGit) keepRefs(ctx context.Context) error {
	_, err := g.publish(ctx)
	return errors.Join(err, g.each(func(_ string, repo *gitdraft.Repo) error { return repo.KeepStash(ctx) }))
}
