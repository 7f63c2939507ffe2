package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
)

const verdict = `
The demo worked: three agents wrote at once, and their work landed as turns 1 to 3.
logger's change conflicted with coder's, went back to logger, and landed merged.
The bad turn 4 was undone, and turn 5's edit to the same file was kept.
In between, docs stalled at a question, which baton noticed unasked:
`

// verify checks each claim of the verdict against the record and the files.
func (s *stage) verify(ctx context.Context, turns []control.TurnRecord) error {
	makers := []string{docs, coder, logger, coder, docs, control.Operator}
	madeWell := func(turn control.TurnRecord, maker string) bool {
		return turn.Agent == maker && turn.Outcome == control.OutcomeOK
	}
	if !slices.EqualFunc(turns, makers, madeWell) {
		return fmt.Errorf("the demo should have had one good turn each by %v", makers)
	}
	for _, turn := range turns[:len(cast)] {
		if turn.DraftedAt.IsZero() || !turn.DraftedAt.Before(turns[0].QueuedAt) {
			return fmt.Errorf("%s was not yet at work in its draft when the first agent finished", turn.Agent)
		}
	}
	if s.alert.Cause != control.CausePermission || s.alert.Agent != docs {
		return fmt.Errorf("the stall should have been a request for permission by %s: %+v", docs, s.alert)
	}
	return errors.Join(s.verifySendBack(ctx), s.verifyFiles())
}

func (s *stage) verifySendBack(ctx context.Context) error {
	prompts, err := s.client.Prompts.List(ctx, sandboxName, control.PromptsOptions{Last: 100})
	namesConflict := func(p control.Prompt) bool {
		return p.Agent == logger && strings.Contains(p.Text, "conflict") && strings.Contains(p.Text, "upload.sh")
	}
	if err == nil && !slices.ContainsFunc(prompts, namesConflict) {
		return fmt.Errorf("%s was never told of its conflict in upload.sh", logger)
	}
	return err
}

func (s *stage) verifyFiles() error {
	for _, kept := range []struct{ file, text string }{
		{"upload.sh", "for try in 1 2 3"},
		{"upload.sh", `log "sent $1" && return`},
		{"upload.sh", "# upload fails if"},
		{"cases.sh", "two drops"},
		{"README.md", "## Usage"},
	} {
		content, err := os.ReadFile(filepath.Join(s.project, kept.file))
		if !strings.Contains(string(content), kept.text) {
			return errors.Join(fmt.Errorf("after the undo, %s lacks %q", kept.file, kept.text), err)
		}
	}
	return nil
}
