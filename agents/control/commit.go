package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/agents/internal/git"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// CommitOptions says what [Git.Commit] commits, and how.
type CommitOptions struct {
	// Turns are the numbers of the turns whose changes go into the commit.
	Turns []int
	// Paths limits the commit to what is at or under them. A file that may hold secrets is committed only if Paths names it.
	Paths []string
	// Message is proposed from the turns' prompts if it is empty.
	Message string
	// DryRun only works out the result. It runs the repository's filters, but no hook.
	DryRun bool
	// Output gets what git and its hooks print.
	Output io.Writer
	// Terminal lets git and its hooks use this process's terminal, as to ask for a passphrase.
	Terminal bool
	// OnWait is told the place in line whenever it changes. A commit waits for a turn only if it has hooks.
	OnWait func(Place)
}

// Commit is what [Git.Commit] made, or would make.
type Commit struct {
	// ID is empty if no commit was made. Branch is empty if HEAD is detached.
	ID      string `json:"commit"`
	Branch  string `json:"branch"`
	Message string `json:"message"`
	// Turns are those of the chosen turns that contribute to the commit.
	Turns   []int               `json:"turns"`
	Changes []checkpoint.Change `json:"changes"`
	// Left has the reason for each file that the turns changed and that the commit leaves out.
	Left map[string]LeftOut `json:"left"`
	// Conflicts are the files whose changes do not apply to HEAD by themselves. Needs are the turns to add so that they do.
	Conflicts []string `json:"conflicts"`
	Needs     []int    `json:"needs"`
	// Rewritten are the files that a hook changed in the commit, or added to it.
	Rewritten []string `json:"rewritten"`
	// Hooks names the hooks that git runs for the commit, and Signed says whether git signs it.
	Hooks  []string `json:"hooks"`
	Signed bool     `json:"signed"`
}

// LeftOut is why a commit leaves out a file.
type LeftOut string

// The reasons.
const (
	// LeftIgnored is a file that git ignores, or has been told to overlook.
	LeftIgnored LeftOut = git.LeftIgnored
	// LeftSecret is a file that may hold secrets, and that [CommitOptions.Paths] does not name.
	LeftSecret LeftOut = git.LeftSecret
	// LeftTooLarge is a file whose content was too large for a checkpoint.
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

// attempt plans the commit, and makes it. Without hasTurn, it stops with errNeedsTurn if git would run hooks.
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
	if err != nil {
		return result, err
	}
	if err := refusal(plan, opts.Turns, history.Turns); err != nil || opts.DryRun {
		return result, err
	}
	if len(result.Hooks) > 0 && !hasTurn {
		return result, errNeedsTurn
	}

	record := func(ctx context.Context, made git.Made) error {
		return tell(ctx, g.rpc, request{op: wire.OpGitRecord, sandbox: sandbox}, made)
	}
	// Only the operator may record a commit. An empty record finds that out before there is one.
	if err := record(ctx, git.Made{}); err != nil {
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

// describe returns the commit that plan would make. If message is empty, it proposes one from the turns' prompts.
func (g Git) describe(ctx context.Context, sandbox string, plan *git.Plan, message string) (Commit, error) {
	result := Commit{ // No list is nil, so that each is [] in JSON.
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

// nameTurns words a list of turns. It remarks on each that known shows to be outside edits, an undo or a restore.
func nameTurns(numbers []int, known []git.Turn) string {
	var names []string
	for _, number := range numbers {
		name := strconv.Itoa(number)
		switch i := slices.IndexFunc(known, func(t git.Turn) bool { return t.Number == number }); {
		case i < 0:
		case known[i].Outside:
			name += " (outside edits)"
		case known[i].Undoes != 0:
			name += fmt.Sprintf(" (an undo of turn %d)", known[i].Undoes)
		case known[i].Restores != nil:
			name += fmt.Sprintf(" (a restore to turn %d)", *known[i].Restores)
		}
		names = append(names, name)
	}
	if len(names) == 1 {
		return "turn " + names[0]
	}
	return "turns " + strings.Join(names, ", ")
}
