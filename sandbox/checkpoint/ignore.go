package checkpoint

import (
	"context"
	"io"
	"path"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// maxIgnoreFile bounds what is read of a .gitignore.
const maxIgnoreFile = 4 << 20

// A site is the files of a workspace or a replica, with what is needed to find their repositories and ignore rules.
type site struct {
	*Store
	files sandbox.FS
	// hostRoot is empty if the files are not in a folder of this host.
	hostRoot string
	ignore   *gitrepo.Patterns
	// repositories is nil unless the files are a replica. It has the folders in which hostRoot, the original, has a .git.
	repositories tree.PathSet
}

func (s *Store) site(ctx context.Context, files sandbox.FS) (site, error) {
	found := site{Store: s, files: files}
	if s.ignoreLines != nil {
		found.ignore = found.ignore.With("", s.ignoreLines())
	}
	sb, isSandbox := files.(sandbox.Sandbox)
	if !isSandbox {
		return found, nil
	}
	info, err := sb.Info(ctx)
	if info.HostRoot != "" {
		found.hostRoot = hostfs.RealPath(info.HostRoot)
	}
	return found, err
}

// A scope is one folder of a workspace, as git sees it.
type scope struct {
	gitrepo.Folder
	// at is its path in the workspace. repoAt is the path of its repository's top, or "." if that is above the workspace.
	at, repoAt string
	// guide is set only in a scan of a replica. It is the same folder in the base checkpoint, if that has it. The scan records what
	// the guide records and leaves out what it leaves out, whatever the replica's own rules say.
	guide *scanned
}

func (sc scope) enter(name string, excluded bool) scope {
	return scope{sc.Enter(name, excluded), join(sc.at, name), sc.repoAt, sc.guide.find(name).inside}
}

// withOwnRules adds a folder's own .git and .gitignore to the scope that it inherits.
func (s site) withOwnRules(ctx context.Context, in scope, dir tree.Folder, listing []tree.Listed) (_ scope, err error) {
	switch {
	case s.repositories[in.at], s.repositories == nil && lookUp(listing, ".git") != nil: // A repository inherits no rules.
		disk, top := gitrepo.Disk(s.files), sandbox.WorkspaceDir
		if s.hostRoot != "" {
			disk, top = gitrepo.Host{}, s.hostRoot
		}
		var repo *gitrepo.Repo
		repo, err = s.repos.Open(ctx, disk, path.Join(top, in.at))
		in.Folder, in.repoAt = repo.Top(), in.at
	case in.at == "." && s.copyOf != "":
		in.Folder, err = s.repos.Enclosing(ctx, hostfs.RealPath(s.copyOf))
	case in.at == "." && s.hostRoot != "":
		in.Folder, err = s.repos.Enclosing(ctx, s.hostRoot)
	}
	if own := lookUp(listing, ".gitignore"); err != nil || own == nil || !own.Mode.IsRegular() {
		return in, err
	}
	text, err := readStart(ctx, dir, ".gitignore", maxIgnoreFile)
	in.Folder = in.WithIgnoreFile(string(text))
	return in, err
}

// readStart reads up to limit bytes of a file. It returns nothing for one that is gone or closed to us.
func readStart(ctx context.Context, dir tree.Folder, name string, limit int64) ([]byte, error) {
	file, err := dir.Open(ctx, name)
	if inaccessible(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// excludes reports whether a name is left out of checkpoints, unless git tracks it. A single file
// that git ignores is not: .env and its like are worth an undo.
func (s site) excludes(in scope, name string, isDir bool) bool {
	switch {
	case in.Excluded(), s.ignore != nil && s.ignore.Match(join(in.at, name), isDir, false):
		return true
	case isDir:
		return in.Excludes(name, true)
	}
	return isEditorFile(name)
}

// scopes finds the scope of any folder, as the workspace is now.
type scopes struct {
	site
	known map[string]foundScope
}

func (s site) newScopes() scopes { return scopes{site: s, known: map[string]foundScope{}} }

type foundScope struct {
	scope
	// exists is false for a folder that is not there, which has only the rules that it would inherit.
	exists bool
}

// of returns the scope of the folder at a path.
func (s scopes) of(ctx context.Context, at string) (foundScope, error) {
	if found, known := s.known[at]; known {
		return found, nil
	}
	found := foundScope{scope: scope{at: ".", repoAt: "."}}
	if at != "." {
		name := path.Base(at)
		parent, err := s.of(ctx, path.Dir(at))
		if err != nil {
			return foundScope{}, err
		}
		found.scope = parent.enter(name, s.excludes(parent.scope, name, true))
		if !parent.exists {
			return found, nil
		}
	}
	info, err := s.files.Lstat(ctx, at)
	found.exists = err == nil && info.Mode.IsDir()
	if found.exists {
		var listing []tree.Listed // Only these two names matter, and a folder may have thousands.
		for _, name := range []string{".git", ".gitignore"} {
			if info, err := s.files.Lstat(ctx, join(at, name)); err == nil {
				listing = append(listing, tree.Listed{FileInfo: info})
			} else if !inaccessible(err) {
				return foundScope{}, err
			}
		}
		found.scope, err = s.withOwnRules(ctx, found.scope, tree.FolderAt(s.files, at), listing)
	}
	if err != nil && !inaccessible(err) {
		return foundScope{}, err
	}
	s.known[at] = found
	return found, nil
}

// ignored reports whether git or the store's own patterns ignore a file.
func (s scopes) ignored(ctx context.Context, file string) (bool, error) {
	name := path.Base(file)
	in, err := s.of(ctx, path.Dir(file))
	if err != nil || (!s.excludes(in.scope, name, false) && !in.Excludes(name, false)) {
		return false, err
	}
	tracked, err := in.Tracks(name, false)
	return !tracked, err
}
