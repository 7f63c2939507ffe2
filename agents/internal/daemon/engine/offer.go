package engine

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/supervised"
)

// offers is what one sandbox remembers of the environments that it was offered.
type offers struct {
	// mu is held through an offer, so that a request waits for one that is about to succeed.
	mu sync.Mutex
	// unasked is the environment of the last offer in the background, and outOfReach how the sandbox stood then.
	// A workbench makes the same offer with every request, and the repeats are skipped.
	unasked    envSum
	outOfReach bool
	// knocked is the environment with which the container was last tried.
	knocked envSum
}

type envSum [sha256.Size]byte

func sumOf(env []string) envSum { return sha256.Sum256([]byte(strings.Join(env, "\x00"))) }

// offersOf returns what s remembers of its offers, and forgets those of the sandboxes that have been removed.
func (e *Engine) offersOf(s *supervised.Sandbox) *offers {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.offers, func(other *supervised.Sandbox, _ *offers) bool { return other.Journal().Removed() })
	if e.offers[s] == nil {
		e.offers[s] = new(offers)
	}
	return e.offers[s]
}

func (e *Engine) site(setup backend.Setup) backend.Site {
	return e.provisioner.Site(ledger.Sandbox{Setup: setup})
}

// HasContainers reports whether any sandbox has a use for an offer.
func (e *Engine) HasContainers() bool {
	return slices.ContainsFunc(e.all(), (*supervised.Sandbox).InContainer)
}

// Offer lets the named sandbox reach its engine or cluster with the operator's environment, if its own no longer does.
func (e *Engine) Offer(ctx context.Context, name string, env []string) {
	for _, s := range e.all() {
		if s.Name == name && s.InContainer() {
			o := e.offersOf(s)
			o.mu.Lock()
			o.makeLocked(ctx, s, e.site(s.Stored().Setup), env)
			o.mu.Unlock()
		}
	}
}

// OfferToNeedy makes that offer, in the background, to each live sandbox that is out of reach or has taken none since a restart.
func (e *Engine) OfferToNeedy(env []string) {
	sum := sumOf(env)
	for _, s := range e.all() {
		if !s.InContainer() {
			continue
		}
		go func() {
			o := e.offersOf(s)
			o.mu.Lock()
			defer o.mu.Unlock()
			site, outOfReach := e.site(s.Stored().Setup), s.OutOfReach()
			repeated := o.unasked == sum && o.outOfReach == outOfReach
			o.unasked, o.outOfReach = sum, outOfReach
			if !repeated && s.Live() && (outOfReach || !site.Borrowing()) {
				o.makeLocked(context.Background(), s, site, env)
			}
		}()
	}
}

// makeLocked offers env to the sandbox's site, and tries its container at once if that may now be within reach.
func (o *offers) makeLocked(ctx context.Context, s *supervised.Sandbox, site backend.Site, env []string) {
	taken := site.Offer(ctx, env)
	// Another sandbox with the same setup may have taken one for both.
	if now := sumOf(site.HostEnv()); taken || (s.OutOfReach() && now != o.knocked) {
		o.knocked = now
		s.Knock(ctx)
	}
}
