// Package gitrepo tells what git ignores and tracks, and where HEAD is, from a repository's
// own files. So it needs no git, takes no lock, and runs nothing that a repository names.
// It runs git only to read old commits and refs that are in binary tables, and to move a ref.
package gitrepo

import (
	"context"
	"os"
	"os/user"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Env is the user's environment, as NAME=value entries.
type Env []string

func (env Env) lookup(name string) (value string, set bool) {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

func (env Env) get(name string) string {
	value, _ := env.lookup(name)
	return value
}

func (env Env) home() string {
	if home := env.get("HOME"); home != "" {
		return home
	}
	if current, err := user.Current(); err == nil {
		return current.HomeDir
	}
	return "/"
}

// xdg returns one of git's files in the user's folder of settings.
func (env Env) xdg(name string) string {
	if dir := env.get("XDG_CONFIG_HOME"); dir != "" {
		return path.Join(dir, "git", name)
	}
	return path.Join(env.home(), ".config/git", name)
}

// A Finder opens repositories, and remembers what their indexes list.
type Finder struct {
	Env Env

	mu      sync.Mutex
	indexes map[string]*index
}

// Forget frees what the Finder remembers.
func (f *Finder) Forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.indexes = nil
}

// A Repo is a working tree's repository at one moment.
type Repo struct {
	Head Head

	disk Disk
	env  Env
	// gitDir has what belongs to this working tree, and commonDir what linked ones share.
	top, gitDir, commonDir string
	config                 config
	// excludes is the rules that come from outside the working tree.
	excludes *Patterns
	// tracked reads the index, which most folders never need.
	tracked func() (*index, error)
}

// Open reads the repository whose .git is in the folder top. A damaged repository is no error: it has no
// rules of its own, and no HEAD. The result reads the index later, so ctx must last as long as it is used.
func (f *Finder) Open(ctx context.Context, disk Disk, top string) (*Repo, error) {
	r := &reader{ctx: ctx, disk: disk}
	repo := &Repo{disk: disk, env: f.Env, top: top, gitDir: path.Join(top, ".git")}
	if target, isLink := strings.CutPrefix(r.text(repo.gitDir), "gitdir: "); isLink { // As in a submodule or a linked worktree.
		repo.gitDir = resolve(top, strings.TrimRight(target, "\r\n"))
	}
	repo.commonDir = resolve(repo.gitDir, strings.TrimRight(r.text(repo.gitDir+"/commondir"), "\r\n"))
	repo.Head = repo.readHead(r)
	repo.config = repo.readConfig(r)

	// The user's own files are on the host, wherever the repository is.
	host := &reader{ctx: ctx, disk: Host{}}
	if file := repo.config.excludesFile; file != "" {
		repo.excludes = repo.excludes.With("", host.text(resolve(top, file)))
	}
	repo.excludes = repo.excludes.With("", r.text(repo.commonDir+"/info/exclude"))
	r.note(host.err)
	repo.tracked = sync.OnceValues(func() (*index, error) { return f.index(&reader{ctx: ctx, disk: disk}, repo) })
	return repo, r.err
}

// Folders returns the top of the working tree, the folder of what belongs to it alone, and that of what linked ones share.
func (repo *Repo) Folders() (top, own, common string) { return repo.top, repo.gitDir, repo.commonDir }

// HashSize is how many bytes an object's name has.
func (repo *Repo) HashSize() int {
	if repo.config.sha256 {
		return 32
	}
	return 20
}

// resolve returns the path that is meant when a file in dir names given.
func resolve(dir, given string) string {
	if path.IsAbs(given) {
		return path.Clean(given)
	}
	return path.Join(dir, given)
}

// Enclosing returns the place of a host folder in the repository above it, before the folder's
// own .gitignore is read. It is the zero Folder if there is no such repository.
//
// A repository that ignores the whole folder, as one of dotfiles in a home folder does, would leave nothing
// in it to record. So its rules are dropped, and if it tracks nothing there, it counts as no repository.
func (f *Finder) Enclosing(ctx context.Context, dir string) (Folder, error) {
	r := &reader{ctx: ctx, disk: Host{}}
	top := findTop(r, dir)
	if top == "" || r.err != nil {
		return Folder{}, r.err
	}
	repo, err := f.Open(ctx, Host{}, top)
	if err != nil {
		return Folder{}, err
	}
	folder := repo.Top()
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(dir, top), func(c rune) bool { return c == '/' }) {
		file := path.Join(top, folder.prefix, ".gitignore")
		if info, exists := r.stat(file); exists && info.Mode.IsRegular() {
			folder = folder.WithIgnoreFile(r.text(file))
		}
		folder = folder.Enter(name, folder.Excludes(name, true))
	}
	if r.err != nil || !folder.excluded {
		return folder, r.err
	}
	folder.excluded, folder.rules = false, nil
	tracked, err := repo.tracked()
	if err != nil || !tracked.has(strings.TrimSuffix(folder.prefix, "/"), true) {
		return Folder{}, err
	}
	return folder, nil
}

// findTop looks for a repository in dir and above it. Like git, it stays on one file system.
func findTop(r *reader, dir string) string {
	start := device(dir)
	for ; device(dir) == start; dir = path.Dir(dir) {
		dotGit := path.Join(dir, ".git")
		if r.exists(dotGit+"/HEAD") || strings.HasPrefix(r.text(dotGit), "gitdir: ") {
			return dir
		}
		if dir == path.Dir(dir) {
			break
		}
	}
	return ""
}

func device(dir string) uint64 {
	info, err := os.Stat(dir)
	if err != nil {
		return 0
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev) //nolint:unconvert // It is narrower on macOS.
}
