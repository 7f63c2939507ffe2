package keeper

import "github.com/baton/baton/sandbox/mountns"

// mountDraft shows the program its draft. bubblewrap binds the workspace's path from here, and so shows the draft too.
func (k *keeper) mountDraft() {
	if k.spec.Draft == "" || mountns.InDraft(k.spec.Draft) { // In that case the keeper above refreshes it.
		return
	}
	cause := "the agent was given a draft meanwhile: run it again"
	if k.gate.allowed {
		draft, err := mountns.ShowDraft(k.spec.Draft, k.spec.Spared...)
		if err == nil {
			k.draft = draft
			return
		}
		cause = err.Error()
	}
	k.status.ExitCode = exitNotRun
	k.end(CauseNoStart, cause)
}

func (k *keeper) refreshDraft() {
	k.status.GateGap = ""
	if err := k.draft.Refresh(); err != nil {
		k.status.GateGap = err.Error()
	}
	k.reportGate(GateClosed, nil)
}
