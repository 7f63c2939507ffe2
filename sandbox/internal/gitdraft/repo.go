// Package gitdraft gives a draft a repository of its own, which borrows the checkout's objects and follows its refs, index and settings,
// and brings the draft's commits back.
//
// The draft's .git is an agent's work, and baton runs outside that agent's sandbox. So it is only ever read and written as files, by calls
// that cannot leave the draft. Git itself runs in a stand-in, which has copies of the draft's objects and index, and names no program.
package gitdraft

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// Options names a repository of a workspace, and a draft of it.
type Options struct {
	// Root is the workspace's host folder, and Tree the draft's. At is the path in both of the folder with the .git.
	// If it is ".", the repository may also be above the workspace.
	Root, Tree, At string
	// Dir keeps what baton knows of this pair. The agent must not be able to write it.
	Dir   string
	Agent string
	// Env says where git and the user's settings are. Nil is this process's environment.
	Env []string
	// Link makes a link to the checkout's objects, for a draft in which nobody shows them at [Repo.Loan].
	Link bool
}

// A Repo is a checkout's repository and a draft's. It is not safe for concurrent use.
type Repo struct {
	opts  Options
	state state
	// saved is the state as it is on the disk.
	saved []byte
	// counted caches the last answer that Unlanded got from git.
	counted struct {
		question string
		commits  int
	}
	// checkoutIndex and draftIndex summarize the two repositories' indexes.
	checkoutIndex, draftIndex indexSummary
}

const stateVersion = 1

// state is what is stored of a pair of repositories. Most of it is the checkout as the draft last followed it.
type state struct {
	Version int
	// Made means that the draft has its .git. Objects is the host folder that it borrows from.
	Made    bool
	Objects string

	// Branch and Source are where the checkout's HEAD was. Base is the commit on which the draft's own stand: Source, or its
	// projection for a subfolder. Up to Tip, those are known to hold nobody else's uncommitted work.
	Branch, Source, Base, Tip string
	// Rewritten leads from commits of the draft to those that took their places, for the repository around this one.
	Rewritten map[string]string
	// Stuck is why the draft's commits cannot go on top of the checkout's. StuckAt has the two HEADs with which that was tried.
	Stuck, StuckAt string

	// IndexSum is the [indexSummary] sum of the checkout's index.
	IndexSum string
	// Staged is what the draft's index got from the user's.
	Staged map[string]entry

	// Refs are the checkout's refs, and RefsStamp a stamp of their files.
	RefsStamp string
	Refs      map[string]string
	// Published has, for each of the draft's branches, the last tip that the checkout was given. Exported has the refs that baton set
	// in the checkout for those, by which it knows that it may move them again.
	Published, Exported map[string]string

	// Settings are those that the draft got from the checkout. Whatever differs from them in its config is the agent's.
	Settings []gitrepo.Setting
	// Copied has a stamp for each file that was copied, such as a hook.
	Copied map[string]string

	// Seen is the draft's traces as of the last catch-up.
	Seen traces
	// Untold has the notes that the model has had, and that the next landing gives the user.
	Untold []string
	// Pristine is the draftStamp after the last reset. While it holds, another reset has nothing to do.
	Pristine string
	// Moving is set while the checkout's branch and index are being changed.
	Moving *move
}

// Open reads what is known of a pair, which is nothing until its first [Repo.Follow].
func Open(opts Options) (*Repo, error) {
	opts.Root = hostfs.RealPath(opts.Root)
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	r := &Repo{opts: opts, state: state{Version: stateVersion}}
	data, err := os.ReadFile(r.file("state"))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&r.state)
	}
	if err == nil && r.state.Version != stateVersion {
		err = fmt.Errorf("it has version %d, which this baton does not know", r.state.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.file("state"), err)
	}
	r.saved = data
	return r, nil
}

func (r *Repo) file(name string) string { return filepath.Join(r.opts.Dir, name) }

// borrowedDir is the folder in the draft's .git at which the checkout's objects are seen.
const borrowedDir = "borrowed"

// Loan returns the host folder that the draft's programs must see, read-only, at a host path in the draft. Both are empty if there is none.
func (r *Repo) Loan() (host, at string) {
	at = filepath.Join(r.opts.Tree, r.opts.At, ".git", borrowedDir)
	if info, err := os.Lstat(at); err != nil || (!info.IsDir() && !r.opts.Link) || !r.state.Made {
		return "", ""
	}
	return r.state.Objects, at
}

// Rewritten leads from each commit of the draft that has been made anew to its successor.
func (r *Repo) Rewritten() map[string]string { return r.state.Rewritten }
