package api

import (
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/git"
	"github.com/baton/baton/agents/internal/wire"
)

func (s *server) gitRoutes() {
	committing := operator("commit turns")
	s.inSandbox(wire.OpGitTurns, anyone, recorded(func(c call, r *history.Recorder, asked wire.CommitChoice) (git.Choice, error) {
		return r.ToCommit(c, asked)
	}))
	s.inSandbox(wire.OpGitRead, anyone, stream(func(c call, files []git.Stored, send func([]byte) error) error {
		return c.History.Read(func(r *history.Recorder) error { return r.Contents(c, files, send) })
	}))
	s.inSandbox(wire.OpGitHold, committing, stream(func(c call, _ none, send places) error { return c.History.HoldForHooks(c, send) }))
	s.inSandbox(wire.OpGitRecord, committing, recorded(func(_ call, r *history.Recorder, made git.Made) (none, error) {
		return none{}, r.Committed(made)
	}))
}
