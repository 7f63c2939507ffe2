package agents

import (
	"context"
	"errors"
	"strings"

	"github.com/baton/baton/sandbox/workspace"
)

// maxSentBack is how often one invocation asks the model to mend what kept its work from landing.
const maxSentBack = 2

// A setback is a conflict or a failed check. Prompt asks the model to mend it.
type setback interface {
	error
	Prompt() string
}

// toolMode is the mode whose tools an agent has. A reader has them all in a draft, which never lands.
func toolMode(mode workspace.Mode, draft *workspace.Draft) workspace.Mode {
	if draft != nil {
		return workspace.ReadWrite
	}
	return mode
}

// inDraft runs the invocation of an agent that has a draft, and sends each setback back to the model.
func (in *invocation) inDraft(ctx context.Context, c *conversation, text string) (string, error) {
	var answers []string
	for sentBack := 0; ; sentBack++ {
		answer, finished, err := in.draftOnce(ctx, c, text)
		answers = append(answers, answer)
		setback, mendable := errors.AsType[setback](err)
		if !finished || !mendable || sentBack == maxSentBack {
			return strings.Join(answers, "\n\n"), err
		}
		text = setback.Prompt()
	}
}

// draftOnce catches up, gives the model one prompt, and lands. If the model finished, the error is the landing's.
func (in *invocation) draftOnce(ctx context.Context, c *conversation, text string) (answer string, finished bool, err error) {
	var landing *claim
	defer func() { landing.end() }()
	err = in.inTurn(ctx, func(ctx context.Context) (err error) {
		if answer, err = in.converse(ctx, c, briefed(workspace.NewsIn(ctx), text)); err != nil {
			return err
		}
		finished = true
		landing, err = in.claimLanding(ctx)
		return err
	})
	return answer, finished, err
}

// claimLanding records, for the deadlock check, that the landing will wait for the workspace's turn. It returns nil if nothing
// will land. The claim is never marked as held, since a landing invokes no agent and so cannot be part of a cycle.
func (in *invocation) claimLanding(ctx context.Context) (*claim, error) {
	if in.mode == workspace.ReadOnly || in.config.Draft.Review {
		return nil, nil
	}
	landing, err := in.claim(lockID{turn: in.workspace})
	if err != nil {
		if work, unknown := in.draft.Work(ctx); unknown == nil && !work.Unlanded() {
			return nil, nil
		}
	}
	return landing, err
}

// briefed puts news of the draft before a prompt, so that it stays in the conversation: some of it comes only once.
// It leaves out conflicts that the prompt itself is about.
func briefed(news workspace.News, text string) string {
	if text == (&workspace.ConflictError{Conflicts: news.Conflicts}).Prompt() {
		news.Conflicts = nil
	}
	if briefing := news.Briefing(); briefing != "" {
		return briefing + "\n\n" + text
	}
	return text
}
