package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/external"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// Stop ends a sandbox's processes and turns, and then flushes a copy.
func (e *Engine) Stop(ctx context.Context, name string, opts control.StopOptions, send func(control.Place) error) error {
	if external.IsName(name) {
		return e.Externals.kill(ctx, name)
	}
	s := e.lookUp(name)
	if s == nil {
		return e.unknown(name)
	}
	if err := e.stopUnrestored(s); err != nil {
		return err
	}
	if hopeless := s.Unrestored(); hopeless != nil {
		return fmt.Errorf("its programs are ended, but %w", hopeless.Refusal)
	}
	if s.Kind != control.SandboxCopy || opts.NoFlush {
		return s.Stop(ctx, nil)
	}
	ctx = context.WithoutCancel(ctx) // The client may be one of the processes that are ended.
	return s.Stop(ctx, func() error {
		result, err := e.Flush(ctx, s, wire.Flush{DryRun: true}, nil)
		if err == nil && len(result.Changes) > 0 {
			result, err = e.Flush(ctx, s, wire.Flush{}, func(place control.Place) error {
				_ = send(place)
				return nil
			})
		}
		return cmp.Or(err, result.Err())
	})
}

// Remove forgets a sandbox, and deletes the files of a copy.
func (e *Engine) Remove(ctx context.Context, name string, opts control.RemoveOptions) error {
	if external.IsName(name) {
		return e.Externals.kill(ctx, name)
	}
	s := e.lookUp(name)
	if s == nil {
		if err := e.unknown(name); !errors.Is(err, wire.NotFound) {
			return err
		}
		return wire.NotFound.Withf("no sandbox is named %s: see `baton ls`", name) // The usual advice is to make one.
	}
	if opts.Force {
		if err := e.stopUnrestored(s); err != nil {
			return err
		}
	}
	switch unrestored := s.Unrestored(); {
	case unrestored == nil:
		return s.Remove(ctx, opts.Force)
	case opts.Force:
		return s.Restoration().Forget()
	default:
		return unrestored.Refusal
	}
}

// Flush writes a copy's changes back, in a turn of each sandbox that works on its source.
// Conflicts are in the result, and are no error.
func (e *Engine) Flush(
	ctx context.Context, s *supervised.Sandbox, asked wire.Flush, send func(control.Place) error,
) (result workspace.FlushResult, _ error) {
	if s.Kind != control.SandboxCopy {
		return result, wire.Refused.Withf("%s is not a copy, so it has nothing to flush: its files are those in %s", s.Name, s.Root)
	}
	if asked.DryRun {
		return s.Files.Flush(ctx, asked)
	}
	flush := func(ctx context.Context) (err error) {
		result, err = s.Files.Flush(ctx, asked)
		return err
	}
	// Every flush asks for its turns in the same order, so two cannot deadlock.
	for _, target := range e.withoutPaneHosts() {
		if provision.Overlap(target.Root, s.Source) && target.Live() {
			inner := flush
			flush = func(ctx context.Context) error { return target.Turns.Errand(ctx, "flush "+s.Name, send, inner) }
		}
	}
	err := flush(ctx)

	event := control.Event{Kind: control.EventFlushed, Outcome: control.OutcomeOK}
	event.Message = fmt.Sprintf("flushed %s to %s", phrase.Count(len(result.Changes), "change"), s.Source)
	if stranded := result.Stranded(); len(stranded) > 0 {
		event.Message += " (never flushed: " + phrase.Skips(stranded) + ")"
	}
	if failure := cmp.Or(err, result.Err()); failure != nil {
		event.Outcome, event.Message = control.OutcomeFailed, fmt.Sprintf("%s, and left some: %v", event.Message, failure)
	}
	s.Journal().Add(event)
	return result, err
}
