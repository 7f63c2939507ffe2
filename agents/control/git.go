package control

import (
	"context"
	"errors"
	"iter"
	"os"

	"github.com/baton/baton/agents/internal/git"
	"github.com/baton/baton/agents/internal/wire"
)

// Git groups the requests about the repository that a sandbox's folder is in. They run git in this process, with its
// environment. Only [Git.Commit] runs programs that the repository's settings name, such as filters and hooks.
type Git struct{ rpc *rpcClient }

// GitStatus is where a checkout stands.
type GitStatus struct {
	// Branch is empty if HEAD is detached, and Commit until the branch has one.
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Operation is what git has stopped in the middle of, such as "rebase" or "merge".
	Operation string `json:"operation"`
	// Uncommitted counts the files in the sandbox's folder that are changed, staged or untracked.
	Uncommitted int `json:"uncommitted"`
}

// open opens the repository of the sandbox with that name, or says why it has none.
func (g Git) open(ctx context.Context, name string) (*git.Repo, error) {
	sb, err := ask[Sandbox](ctx, g.rpc, request{op: wire.OpShow, sandbox: name}, wire.None{})
	switch {
	case err != nil:
		return nil, err
	case sb.Kind == SandboxCopy:
		return nil, wire.Refused.Withf("%s is a copy, which has no repository: run `baton flush %[1]s`, and commit in %s", name, sb.Source)
	case sb.Kind != SandboxInPlace:
		return nil, wire.Refused.Withf("%s does not work on a folder of yours, so it has no repository", name)
	}
	repo, err := git.Open(ctx, sb.Root, os.Environ())
	if errors.Is(err, git.ErrNoRepository) {
		err = wire.Refused.Withf("%s is in no git repository, or in one that ignores it: run `git init` there", sb.Root)
	}
	return repo, err
}

// Status returns where a sandbox's checkout stands. It takes none of git's locks.
func (g Git) Status(ctx context.Context, sandbox string) (GitStatus, error) {
	repo, err := g.open(ctx, sandbox)
	if err != nil {
		return GitStatus{}, err
	}
	defer repo.Close()
	status, err := repo.Status(ctx)
	return GitStatus(status), err
}

// WatchStatus yields the status at once, and again soon after git has changed anything. To notice edited files, it also
// looks about every ten seconds. It yields the zero GitStatus while the folder is in no repository, and nothing for a
// sandbox that does not work in place.
func (g Git) WatchStatus(ctx context.Context, sb Sandbox) iter.Seq[GitStatus] {
	return func(yield func(GitStatus) bool) {
		if sb.Kind == SandboxInPlace {
			git.Watch(ctx, sb.Root, os.Environ(), func(status git.Status) bool { return yield(GitStatus(status)) })
		}
	}
}

// A GitTurn says how much of a turn's changes are in git's HEAD.
type GitTurn struct {
	State GitState `json:"state"`
	// Commit is the commit that baton made of all or part of the turn, if HEAD descends from it.
	Commit string `json:"commit,omitempty"`
}

// GitState is the state of a [GitTurn].
type GitState string

// The states.
const (
	GitUncommitted GitState = "uncommitted"
	GitPartly      GitState = "partly_committed"
	GitCommitted   GitState = "committed"
	// GitClean is a turn that baton has not committed and of which nothing is left to commit: it was committed with git,
	// later changes took it back, or it changed only what a commit leaves out.
	GitClean GitState = "clean"
)

// Pending reports whether some of the turn is left to commit.
func (t GitTurn) Pending() bool { return t.State == GitUncommitted || t.State == GitPartly }

// history fetches the latest turns that changed something, and any older ones that are chosen.
// It also returns the chosen paths, made relative to the sandbox's folder.
func (g Git) history(ctx context.Context, sandbox string, chosen wire.CommitChoice) (git.History, wire.Words, error) {
	answer, err := ask[git.Choice](ctx, g.rpc, request{op: wire.OpGitTurns, sandbox: sandbox}, chosen)
	read := func(ctx context.Context, files []git.Stored) iter.Seq2[[]byte, error] {
		return stream[[]byte](ctx, g.rpc, request{op: wire.OpGitRead, sandbox: sandbox}, files)
	}
	return git.History{Turns: answer.Turns, Read: read}, answer.Paths, err
}

// Turns says how much of each turn is committed, by the turn's number. It covers the latest 500
// turns that changed something and whose checkpoints have not expired.
func (g Git) Turns(ctx context.Context, sandbox string) (map[int]GitTurn, error) {
	repo, err := g.open(ctx, sandbox)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	history, _, err := g.history(ctx, sandbox, wire.CommitChoice{})
	if err != nil {
		return nil, err
	}
	standings, err := repo.Standings(ctx, history)
	if err != nil {
		return nil, err
	}
	turns := map[int]GitTurn{}
	for number, standing := range standings {
		turn := GitTurn{GitClean, standing.Commit}
		switch {
		case standing.Pending && turn.Commit != "":
			turn.State = GitPartly
		case standing.Pending:
			turn.State = GitUncommitted
		case turn.Commit != "":
			turn.State = GitCommitted
		}
		turns[number] = turn
	}
	return turns, nil
}
