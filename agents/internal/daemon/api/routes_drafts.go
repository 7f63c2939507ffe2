package api

import (
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

func (s *server) draftRoutes() {
	s.inSandbox(wire.OpDraftDiff, anyone, diff)
	s.inSandbox(wire.OpDraftStat, anyone, answer(func(c call, asked wire.Diff) ([]checkpoint.Change, error) {
		return c.Drafts.Stat(c, c.name, asked)
	}))
	s.inSandbox(wire.OpDraftSides, anyone, answer(func(c call, path wire.Words) (workspace.Sides, error) {
		return c.Drafts.Sides(c, c.name, strings.Join(path, ""))
	}))
	s.inSandbox(wire.OpDraftLand, operator("land a draft"), queued(func(c call, asked wire.Land, send places) (control.Landed, error) {
		return c.Drafts.Land(c, c.name, asked, send)
	}))
	s.inSandbox(wire.OpDraftDiscard, operator("discard a draft's work"), answer(func(c call, paths wire.Words) (workspace.Discarded, error) {
		return c.Drafts.Discard(c, c.name, paths)
	}))
}
