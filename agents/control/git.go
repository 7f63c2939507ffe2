package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/agents/internal/git"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Git is the requests about the repository that a sandbox's folder is in. They run git in this process, with its environment.
// Only [Git.Commit] runs what the repository names, such as a filter or a hook.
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

// open refuses a sandbox that has no repository.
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

// WatchStatus yields the status at once, soon after git has changed anything, and otherwise every ten seconds or
// so, for edits of files. It is zero for as long as there is none, as outside a repository.
func (g Git) WatchStatus(ctx context.Context, sb Sandbox) iter.Seq[GitStatus] {
	return func(yield func(GitStatus) bool) {
		if sb.Kind == SandboxInPlace {
			git.Watch(ctx, sb.Root, os.Environ(), func(status git.Status) bool { return yield(GitStatus(status)) })
		}
	}
}

// A GitTurn is how much of a turn is in git's HEAD.
type GitTurn struct {
	State GitState `json:"state"`
	// Commit is the one that baton made of the turn or of a part, if HEAD descends from it.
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

// history returns the latest turns that changed something, and all those that are chosen.
func (g Git) history(ctx context.Context, sandbox string, chosen wire.CommitChoice) (git.History, wire.Words, error) {
	answer, err := ask[git.Choice](ctx, g.rpc, request{op: wire.OpGitTurns, sandbox: sandbox}, chosen)
	read := func(ctx context.Context, files []git.Stored) iter.Seq2[[]byte, error] {
		return stream[[]byte](ctx, g.rpc, request{op: wire.OpGitRead, sandbox: sandbox}, files)
	}
	return git.History{Turns: answer.Turns, Read: read}, answer.Paths, err
}

// Turns returns, by their numbers, the latest 500 turns that changed something and have not expired.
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

// CommitOptions says what [Git.Commit] commits, and how.
type CommitOptions struct {
	Turns []int
	// Paths limits the commit to what is at or under them. A secret is committed only if it is one of them.
	Paths []string
	// Message is proposed from the turns' prompts if it is empty.
	Message string
	// DryRun only works out the result. It runs the repository's filters, but no hook.
	DryRun bool
	// Output gets what git and its hooks print.
	Output io.Writer
	// Terminal lets them ask on this process's terminal, as for a passphrase. Otherwise they have none.
	Terminal bool
	// OnWait is told the place in line whenever it changes. A commit waits for a turn only if it has hooks.
	OnWait func(Place)
}

// Commit is what [Git.Commit] made, or would make.
type Commit struct {
	// ID is empty unless it was made. Branch is empty if HEAD is detached.
	ID      string `json:"commit"`
	Branch  string `json:"branch"`
	Message string `json:"message"`
	// Turns are those of the chosen ones that it has something of.
	Turns   []int               `json:"turns"`
	Changes []checkpoint.Change `json:"changes"`
	// Left has the files that the turns changed and that it leaves out, each with the reason.
	Left map[string]LeftOut `json:"left"`
	// Conflicts are the files whose changes cannot be committed by themselves, and Needs the further turns that they take.
	Conflicts []string `json:"conflicts"`
	Needs     []int    `json:"needs"`
	// Rewritten are the files that a hook changed in it, or added to it.
	Rewritten []string `json:"rewritten"`
	// Hooks names those that git runs for it, and Signed says whether git signs it.
	Hooks  []string `json:"hooks"`
	Signed bool     `json:"signed"`
}

// LeftOut is why a commit leaves out a file.
type LeftOut string

// The reasons.
const (
	LeftIgnored  LeftOut = git.LeftIgnored
	LeftSecret   LeftOut = git.LeftSecret
	LeftTooLarge LeftOut = git.LeftTooLarge
	// LeftInSubmodule is a file of a submodule, or of another repository inside this one.
	LeftInSubmodule LeftOut = git.LeftInSubmodule
	// LeftTakenBack is a file that you have since put back as it was.
	LeftTakenBack LeftOut = git.LeftTakenBack
)

// Commit makes one commit on HEAD of just some turns' changes. It leaves the working files alone, and whatever else is
// staged stays staged. If the turns cannot be committed it returns [ErrRefused], along with all that it has worked out.
func (g Git) Commit(ctx context.Context, sandbox string, opts CommitOptions) (Commit, error) {
	if len(opts.Turns) == 0 {
		return Commit{}, wire.Invalid.With("a commit needs at least one turn")
	}
	result, err := g.attempt(ctx, sandbox, opts, false)
	if !errors.Is(err, errNeedsTurn) {
		return result, err
	}
	// A hook may stash or rewrite files, so no agent must be writing them. Much can change during the wait, so the plan is made again.
	for place, err := range stream[Place](ctx, g.rpc, request{op: wire.OpGitHold, sandbox: sandbox}, wire.None{}) {
		switch {
		case err != nil:
			return result, err
		case place.Position == 0:
			return g.attempt(ctx, sandbox, opts, true)
		case opts.OnWait != nil:
			opts.OnWait(place)
		}
	}
	return result, errDied
}

var errNeedsTurn = errors.New("the commit's hooks need the turn")

func (g Git) attempt(ctx context.Context, sandbox string, opts CommitOptions, hasTurn bool) (Commit, error) {
	repo, err := g.open(ctx, sandbox)
	if err != nil {
		return Commit{}, err
	}
	defer repo.Close()
	history, paths, err := g.history(ctx, sandbox, wire.CommitChoice{Turns: opts.Turns, Paths: opts.Paths})
	if err != nil {
		return Commit{}, err
	}
	plan, err := repo.Plan(ctx, history, opts.Turns, paths)
	if err != nil {
		return Commit{}, err
	}
	result, err := g.describe(ctx, sandbox, plan, opts.Message)
	if err = cmp.Or(err, refusal(plan, opts.Turns, history.Turns)); err != nil || opts.DryRun {
		return result, err
	}
	if len(result.Hooks) > 0 && !hasTurn {
		return result, errNeedsTurn
	}

	record := func(ctx context.Context, made git.Made) error {
		return tell(ctx, g.rpc, request{op: wire.OpGitRecord, sandbox: sandbox}, made)
	}
	if err := record(ctx, git.Made{}); err != nil { // It refuses an agent, while there is still nothing to record.
		return result, err
	}
	made, rewritten, err := plan.Commit(git.CommitOptions{Message: result.Message, Output: opts.Output, Terminal: opts.Terminal})
	if made.Commit == "" {
		return result, err
	}
	result.ID, result.Rewritten = made.Commit, append(result.Rewritten, rewritten...)
	if failure := record(context.WithoutCancel(ctx), made); failure != nil && err == nil {
		err = fmt.Errorf("commit %.7s was made, but baton's log lacks it: %w", made.Commit, failure)
	}
	return result, err
}

func (g Git) describe(ctx context.Context, sandbox string, plan *git.Plan, message string) (Commit, error) {
	result := Commit{
		Branch: plan.Branch, Message: message, Turns: []int{}, Changes: plan.Changes, Left: map[string]LeftOut{}, Signed: plan.Signs(),
		Conflicts: append([]string{}, plan.Conflicts...), Needs: append([]int{}, plan.Needs...), Rewritten: []string{}, Hooks: plan.Hooks,
	}
	for path, reason := range plan.Left {
		result.Left[path] = LeftOut(reason)
	}
	var asked []string
	for _, turn := range plan.Turns {
		result.Turns = append(result.Turns, turn.Number)
		if message != "" {
			continue
		}
		prompts, err := Prompts(g).List(ctx, sandbox, PromptsOptions{Turn: turn.Number})
		if err != nil {
			return result, err
		}
		for _, prompt := range prompts {
			asked = append(asked, prompt.Text)
		}
		if len(prompts) == 0 {
			asked = append(asked, turn.Prompt)
		}
	}
	result.Message = cmp.Or(message, git.Propose(asked, plan.Changes))
	return result, nil
}

// refusal says why a plan cannot be committed, if it cannot.
func refusal(plan *git.Plan, chosen []int, known []git.Turn) error {
	switch {
	case len(plan.Hopeless) > 0:
		return wire.Refused.Withf("the changes of %s build on something that is neither in HEAD nor in a turn, such as an edit from before "+
			"the sandbox began: commit that with git, or choose the other files with --path", git.Some(plan.Hopeless))
	case len(plan.Needs) > 0:
		return wire.Refused.Withf("the changes of %s cannot be committed without %s",
			git.Some(plan.Conflicts), nameTurns(plan.Needs, known))
	case len(plan.Staged) > 0:
		return wire.Refused.Withf("what you have staged in %s overlaps these changes: commit it first, or unstage it with `git restore --staged`",
			git.Some(plan.Staged))
	case len(plan.Changes) == 0 && len(plan.Left) > 0:
		return wire.Refused.Withf("there is nothing to commit in %s but files that are left out", nameTurns(chosen, nil))
	case len(plan.Changes) == 0:
		return wire.Refused.Withf("there is nothing to commit in %s: HEAD has the changes, or they were taken back; "+
			"`baton status` lists the turns that are left", nameTurns(chosen, nil))
	}
	return nil
}

// nameTurns also says which of the turns are in known and no agent's own work.
func nameTurns(numbers []int, known []git.Turn) string {
	var names []string
	for _, number := range numbers {
		name := strconv.Itoa(number)
		if i := slices.IndexFunc(known, func(t git.Turn) bool { return t.Number == number }); i >= 0 && known[i].Outside {
			name += " (outside edits)"
		} else if i >= 0 && known[i].Undoes != 0 {
			name += fmt.Sprintf(" (an undo of turn %d)", known[i].Undoes)
		} else if i >= 0 && known[i].Restores != nil {
			name += fmt.Sprintf(" (a restore to turn %d)", *known[i].Restores)
		}
		names = append(names, name)
	}
	if len(names) == 1 {
		return "turn " + names[0]
	}
	return "turns " + strings.Join(names, ", ")
}
