package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
)

// An act is one thing that the story does, or waits for.
type act func(context.Context, *stage) error

func prompt(agent, text string) act {
	return func(ctx context.Context, s *stage) error {
		queued, err := s.client.Prompts.Send(ctx, sandboxName, []string{agent}, text)
		if err == nil {
			s.latestPrompt[agent] = queued[0].ID
		}
		return err
	}
}

// done waits until the agent's latest prompt is over, and its work has landed.
func done(agent string) act {
	return func(ctx context.Context, s *stage) error {
		over, err := s.client.Prompts.Wait(ctx, sandboxName, s.latestPrompt[agent])
		if err == nil && over.Outcome != control.OutcomeOK {
			return fmt.Errorf("%s's prompt %q ended as %s: %s", agent, over.Text, over.Outcome, over.Reason)
		}
		return err
	}
}

// cue lets the script go on that waits for this name. That fixes the order in which the agents finish.
func cue(name string) act {
	return func(_ context.Context, s *stage) error { return os.WriteFile(filepath.Join(s.cues, name), nil, 0o600) }
}

func see(agent, text string) act {
	return func(ctx context.Context, s *stage) error {
		_, err := s.client.WaitPane(ctx, sandboxName, agent, control.WaitPaneOptions{Text: text})
		return err
	}
}

func undo(ctx context.Context, s *stage) error {
	result, err := s.client.Revert(ctx, sandboxName, control.Span{Turn: badTurn, Of: control.Undo}, control.RevertOptions{})
	if err == nil && len(result.Conflicts) > 0 {
		return fmt.Errorf("the undo met a conflict in %s", result.Conflicts[0].Path)
	}
	return err
}

func pause(d time.Duration) act {
	return func(ctx context.Context, s *stage) error { return pauseUntil(time.Now().Add(d))(ctx, s) }
}

// pauseUntil does not wait in a headless demo.
func pauseUntil(end time.Time) act {
	return func(ctx context.Context, s *stage) error {
		if s.paced {
			select {
			case <-time.After(time.Until(end)):
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	}
}

func hasAlert(sb control.Sandbox) bool { return len(sb.Alerts) > 0 }

// alerted waits for baton to notice the stall, and keeps what it says.
func alerted(ctx context.Context, s *stage) error {
	return s.await(ctx, func(sb control.Sandbox) bool {
		if hasAlert(sb) {
			s.alert = sb.Alerts[0]
		}
		return hasAlert(sb)
	})
}

// leaveToViewer gives the viewer some time to end the stall.
func leaveToViewer(d time.Duration) act {
	return func(ctx context.Context, s *stage) error {
		if s.paced {
			bounded, cancel := context.WithTimeout(ctx, d)
			defer cancel()
			_ = s.await(bounded, func(sb control.Sandbox) bool { return !hasAlert(sb) }) // Running out of time is expected.
		}
		return ctx.Err()
	}
}

// refuse answers the question of the stall, unless the viewer has.
func refuse(ctx context.Context, s *stage) error {
	if !s.stalled(ctx) {
		return nil
	}
	const reject = "2"
	return s.client.SendPane(ctx, sandboxName, docs, control.SendOptions{Text: []byte(reject), Enter: true})
}

func (s *stage) stalled(ctx context.Context) bool {
	sb, err := s.client.Show(ctx, sandboxName)
	return err == nil && hasAlert(sb)
}

func (s *stage) await(ctx context.Context, reached func(control.Sandbox) bool) error {
	isReached := func(sb control.Sandbox) bool { return sb.Name == sandboxName && reached(sb) }
	for update, err := range s.client.Watch(ctx) {
		if err != nil || slices.ContainsFunc(update.Changed, isReached) {
			return err
		}
	}
	return control.ErrServerStopped
}
