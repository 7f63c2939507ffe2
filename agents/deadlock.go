package agents

import (
	"fmt"
	"slices"
	"sync"

	"github.com/baton/baton/sandbox/workspace"
)

// claims spans all agents, since a cycle of waits can. Package workspace finds the cycles that are made only
// of turns. It cannot see one that passes through a conversation, as when a reader's tool waits for the turn
// and the holder's tool waits for the reader's conversation.
var claims struct {
	mu  sync.Mutex
	all []*claim
}

// A claim is an invocation's wait for, and then hold on, one lock.
type claim struct {
	by   *invocation
	lock lockID
	held bool
}

// A lockID names a workspace's turn, the turn in one of its drafts, or a conversation.
type lockID struct {
	turn         *workspace.Workspace
	draft        *workspace.Draft
	conversation *conversation
}

// claim records a wait, unless that could never end.
func (in *invocation) claim(lock lockID) (*claim, error) {
	claims.mu.Lock()
	defer claims.mu.Unlock()
	if holder := in.blockerLocked(lock); holder != nil {
		return nil, fmt.Errorf("%w: it waits for %q, which waits for this call: "+
			"call it afterwards, or in another conversation with WithConversation", workspace.ErrDeadlock, holder.Name())
	}
	c := &claim{by: in, lock: lock}
	claims.all = append(claims.all, c)
	return c, nil
}

// blockerLocked follows the waits that begin at lock. If they lead to an invocation that
// this one is inside of, the wait would never end, and it returns that invocation.
func (in *invocation) blockerLocked(lock lockID) *invocation {
	for i, wanted := 0, []lockID{lock}; i < len(wanted); i++ {
		for _, holder := range claims.all {
			if !holder.held || holder.lock != wanted[i] {
				continue
			}
			if in.inside(holder.by) {
				if i == 0 && lock.turn != nil {
					return nil // The workspace joins that turn, or refuses.
				}
				return holder.by
			}
			for _, waiter := range claims.all {
				if !waiter.held && waiter.by.inside(holder.by) && !slices.Contains(wanted, waiter.lock) {
					wanted = append(wanted, waiter.lock)
				}
			}
		}
	}
	return nil
}

func (in *invocation) inside(other *invocation) bool {
	for ; in != nil; in = in.outer {
		if in == other {
			return true
		}
	}
	return false
}

func (c *claim) hold() {
	claims.mu.Lock()
	defer claims.mu.Unlock()
	c.held = true
}

func (c *claim) end() {
	claims.mu.Lock()
	defer claims.mu.Unlock()
	claims.all = slices.DeleteFunc(claims.all, func(other *claim) bool { return other == c })
}
