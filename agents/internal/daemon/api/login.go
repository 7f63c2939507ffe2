package api

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/process/sshagent"
	"github.com/baton/baton/agents/internal/wire"
)

// noteLogin offers a client's ssh agent to the panes. A client inside a pane or turn is no login, and may have its profile's own agent.
func (s *server) noteLogin(ctx context.Context, query url.Values) {
	since, _ := strconv.ParseInt(query.Get(wire.KeySince), 10, 64)
	s.Engine.Host.Logins.Offer(sshagent.Login{Socket: query.Get(wire.KeySSHAgent), Since: time.Unix(0, since)}, func() bool {
		peer, _ := ctx.Value(peerKey{}).(proc.Peer)
		caller, err := s.Engine.Identify(peer.PID)
		return err == nil && !caller.InProgram()
	})
}
