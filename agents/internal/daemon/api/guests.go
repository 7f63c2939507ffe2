package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/wire"
)

type guestKey struct{}

// What is not named here is closed to a guest, whatever its own access rule says.
var (
	// guestReports are about the guest's own sandbox, and guestActs done as its own agent.
	guestReports = []wire.Op{
		wire.OpStatus, wire.OpList, wire.OpShow, wire.OpEvents, wire.OpTurns, wire.OpDiff, wire.OpDiffExcept, wire.OpChanges,
		wire.OpWhy, wire.OpProcesses, wire.OpFileGet, wire.OpFileList, wire.OpPaneRead, wire.OpPaneWait,
		wire.OpDiffPart, wire.OpPromptList, wire.OpPromptWait, wire.OpStat, wire.OpBlame, wire.OpDraftDiff, wire.OpDraftStat,
		wire.OpTasks,
	}
	guestActs = []wire.Op{wire.OpSignal, wire.OpBorrow, wire.OpRelease, wire.OpToolsOpen, wire.OpToolsCall, wire.OpToolsEndTurn}
	// nameless are the operations that name no sandbox.
	nameless = []wire.Op{wire.OpStatus, wire.OpList, wire.OpSignal}
)

func guestOf(ctx context.Context) *launch.Guest {
	guest, _ := ctx.Value(guestKey{}).(*launch.Guest)
	return guest
}

func admitGuest(r *http.Request) error {
	guest, op := guestOf(r.Context()), wire.Op(r.URL.Path)
	switch {
	case guest == nil:
		return nil
	case !slices.Contains(guestReports, op) && (guest.Agent == "" || !slices.Contains(guestActs, op)):
		return wire.Refused.Withf("this runs inside the sandbox %s, and only the operator can do that: run it outside", guest.Sandbox)
	case r.URL.Query().Get(wire.KeySandbox) != guest.Sandbox && !slices.Contains(nameless, op):
		return wire.Refused.Withf("this runs inside the sandbox %s, and can reach no other", guest.Sandbox)
	}
	return nil
}

// visible leaves a guest only its own sandbox.
func visible(ctx context.Context, all []control.Sandbox) []control.Sandbox {
	guest := guestOf(ctx)
	return slices.DeleteFunc(all, func(sb control.Sandbox) bool { return guest != nil && sb.Name != guest.Sandbox })
}
