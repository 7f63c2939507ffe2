package supervised

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// checkLanded refuses to drop the work in any draft. One that is not open counts as it was last seen.
func (ds *Drafts) checkLanded(ctx context.Context) error {
	s := ds.s
	var refusals []string // All are named, since --force drops all.
	for _, d := range ds.all() {
		if d.agent.Mode == workspace.ReadOnly {
			continue
		}
		var problem error
		if d.handle != nil {
			problem = d.look(ctx)
		}
		keep := fmt.Sprintf("`baton land %s %s`", s.Name, d.Agent)
		if s.stored.State != control.SandboxRunning {
			keep = fmt.Sprintf("`baton start %s` and %s", s.Name, keep)
		}
		switch problem = cmp.Or(problem, d.problem); {
		case d.Unlanded():
			refusals = append(refusals, fmt.Sprintf("%s has work that has not landed in %s (%s): keep it with %s", d.Agent, s.Name, d.size(), keep))
		case problem != nil:
			refusals = append(refusals, fmt.Sprintf("the draft of %s may hold work, but it cannot be read: %v", d.Agent, problem))
		case d.handle == nil && !d.Since.IsZero(): // No look has followed the end of its work.
			refusals = append(refusals, fmt.Sprintf("the draft of %s may hold work: keep it with %s", d.Agent, keep))
		}
	}
	if len(refusals) > 0 {
		return wire.Refused.Withf("%s; or drop the work with --force", strings.Join(refusals, "; "))
	}
	return nil
}

// size is how much has not landed, as in "2 files".
func (d *draft) size() string {
	if files := max(d.Files, len(d.Conflicts)); files > 0 {
		return phrase.Count(files, "file")
	}
	return phrase.Count(d.Commits, "commit")
}

// logKept names the drafts that hold work in a sandbox that has halted.
func (ds *Drafts) logKept() {
	for _, d := range ds.all() {
		if d.Unlanded() && d.agent.Mode == workspace.ReadWrite {
			ds.s.journal.Logf(control.EventDraft, d.Agent, "has work that has not landed (%s), which its draft keeps", d.size())
		}
	}
}
