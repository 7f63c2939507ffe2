package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
)

// alertSoon shortens the wait for an alert. That lasts only for the stall, since the
// earlier scenes hold their turns by waiting for a key too.
func alertSoon(_ context.Context, s *stage) error {
	after := "100ms"
	if s.paced {
		after = "4s"
	}
	file, settings := s.paths.ConfigFile, "[alerts]\nafter = '"+after+"'\n"
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(settings), 0o600))
}

func alertAsUsual(_ context.Context, s *stage) error { return os.Remove(s.paths.ConfigFile) }

// plannerWaits holds for as long as the stall does.
func plannerWaits(sb control.Sandbox) bool { return slices.Contains(sb.Queue, planner) }

func (s *stage) stuck(ctx context.Context) bool {
	sb, err := s.client.Show(ctx, sandboxName)
	return err == nil && plannerWaits(sb)
}

// alerted waits for baton to notice the stall, unless the viewer is quicker.
func alerted(ctx context.Context, s *stage) error {
	return s.await(ctx, func(sb control.Sandbox) bool {
		if len(sb.Alerts) > 0 {
			s.alert = sb.Alerts[0]
		}
		return len(s.alert.Blocks) > 0 || !plannerWaits(sb)
	})
}

// leaveToViewer gives the viewer some time to end the stall.
func leaveToViewer(d time.Duration) act {
	return func(ctx context.Context, s *stage) error {
		if s.paced {
			bounded, cancel := context.WithTimeout(ctx, d)
			defer cancel()
			_ = s.await(bounded, func(sb control.Sandbox) bool { return !plannerWaits(sb) }) // Running out of time is expected.
		}
		return ctx.Err()
	}
}

// answer ends the stall if the viewer has not.
func answer(ctx context.Context, s *stage) error {
	if !s.stuck(ctx) {
		return nil
	}
	return prompt(coder, "n")(ctx, s)
}

// queued waits for the planner to get in line, unless the viewer has ended the coder's turn.
func queued(ctx context.Context, s *stage) error {
	return s.await(ctx, func(sb control.Sandbox) bool { return plannerWaits(sb) || sb.Turn == nil || sb.Turn.Holder != coder })
}
