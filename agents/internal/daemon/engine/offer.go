package engine

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/supervised"
)

// lend gives a new sandbox's provider the environment of whoever asks for it.
func (e *Engine) lend(ctx context.Context, setup backend.Setup, env []string) error {
	return e.provisioner.Site(ledger.Sandbox{Setup: setup}).Lend(ctx, env)
}

// HasRemote reports whether any sandbox has a use for an offer.
func (e *Engine) HasRemote() bool {
	return slices.ContainsFunc(e.all(), (*supervised.Sandbox).InContainer)
}

// Offer lets the named sandbox reach its engine or cluster with the operator's environment, if its own no longer does.
func (e *Engine) Offer(ctx context.Context, name string, env []string) {
	for _, s := range e.all() {
		if s.Name == name && s.InContainer() {
			e.offer(ctx, s, env)
		}
	}
}

// A pastOffer keeps a workbench, which asks all the time, from having one environment tried again and again.
type pastOffer struct {
	env        [sha256.Size]byte
	outOfReach bool
}

// OfferToNeedy makes that offer, in the background, to each live sandbox that is out of reach or has taken none since a restart.
func (e *Engine) OfferToNeedy(env []string) {
	sum := sha256.Sum256([]byte(strings.Join(env, "\x00")))
	for _, s := range e.all() {
		if !s.InContainer() {
			continue
		}
		go func() {
			now := pastOffer{sum, s.OutOfReach()}
			if last, _ := e.offered.Swap(s.Name, now); last != now && s.Live() && (now.outOfReach || !e.site(s).Borrowing()) {
				e.offer(context.Background(), s, env)
			}
		}()
	}
}

func (e *Engine) site(s *supervised.Sandbox) backend.Site {
	return e.provisioner.Site(ledger.Sandbox{Setup: s.Stored().Setup})
}

func (e *Engine) offer(ctx context.Context, s *supervised.Sandbox, env []string) {
	if e.site(s).Offer(ctx, env) {
		s.Knock(ctx)
	}
}
