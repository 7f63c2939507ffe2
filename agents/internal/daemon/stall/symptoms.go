package stall

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
)

// symptoms is what can be told of a stall without looking at any process.
type symptoms struct {
	// turns are those whose silence counts, by their ids.
	turns map[int64]silence
	// certain is a fingerprint of the stalls that are alerts with no silence. It is empty if there are none.
	certain string
	waiting int
	// overdue are the agents whose queued prompt has waited too long, and nextOverdue the time until another's has, or zero.
	overdue     []string
	nextOverdue time.Duration
}

// sooner returns the shorter of two waits, where zero means never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// alertsAmong returns the findings that call for the user now. silent are the agents that have been silent for too long.
func (s symptoms) alertsAmong(findings []control.Finding, silent []string) []control.Finding {
	due := slices.DeleteFunc(findings, func(f control.Finding) bool {
		if f.Cause == control.CausePromptHeld {
			return !slices.Contains(s.overdue, f.Agent)
		}
		return !f.Stalled || (needsSilence(f) && !slices.Contains(silent, f.Agent))
	})
	// Another alert about the same pane, such as a request for permission, is what holds the prompt up.
	return slices.DeleteFunc(slices.Clone(due), func(f control.Finding) bool {
		return f.Cause == control.CausePromptHeld && slices.ContainsFunc(due, func(other control.Finding) bool {
			return other.Cause != f.Cause && other.Pane == f.Pane
		})
	})
}

// A silence has lasted since an agent's last sign of life in a turn.
type silence struct {
	agent string
	since time.Time
}

// silent returns the agents that have been silent for at least limit, and the time until the next one has, which is zero for none.
func (s symptoms) silent(limit time.Duration) (agents []string, next time.Duration) {
	for _, quiet := range s.turns {
		if left := time.Until(quiet.since.Add(limit)); left <= 0 {
			agents = append(agents, quiet.agent)
		} else {
			next = sooner(next, left)
		}
	}
	slices.Sort(agents)
	return agents, next
}

func (w *Watcher) symptoms(facts Facts) symptoms {
	s := symptoms{waiting: len(facts.Queue), turns: map[int64]silence{}}
	for _, p := range facts.Programs {
		if !p.Over && p.Signal.Kind == control.SignalPermission {
			s.certain += fmt.Sprint(p.Keeper, p.SignalAt)
		}
		if slices.ContainsFunc(p.Writers, isAgentsOwn) {
			s.certain += p.Keeper
		}
	}
	for _, held := range facts.Prompts {
		switch {
		case held.Unconfirmed:
			s.certain += fmt.Sprint(held.ID)
		case held.overdue():
			s.certain += fmt.Sprint(held.ID, held.Reason)
			s.overdue = append(s.overdue, held.Agent)
		case !held.AlertAt.IsZero():
			s.nextOverdue = sooner(s.nextOverdue, max(time.Until(held.AlertAt), time.Millisecond))
		}
	}
	for _, d := range facts.Drafts {
		if d.NeedsUser {
			s.certain += fmt.Sprint(d.Agent, d.State, d.Reason)
		}
	}
	turns := facts.work()
	// The operator needs no telling of a turn of their own, until somebody waits for it.
	if t := facts.Holder; t != nil && (t.Agent != control.Operator || s.waiting > 0) {
		turns = append(turns, t)
	}
	for _, t := range turns {
		s.turns[t.ID] = silence{t.Agent, w.lastSignOfLife(facts, t)}
	}
	return s
}

func (w *Watcher) lastSignOfLife(facts Facts, t *Turn) time.Time {
	last := t.Since
	for _, p := range facts.Programs {
		// The screen counts only without hooks: an agent may draw a spinner for as long as its command is stuck.
		alive := p.SignalAt
		if alive.IsZero() && p.Screen != nil {
			alive = p.Screen.LastOutput()
		}
		if alive.After(last) && slices.Contains(t.Acting, p.Keeper) {
			last = alive
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Contains(w.silentTurns, t.ID) && last.Before(w.redrawnBy) {
		return time.Time{}
	}
	return last
}
