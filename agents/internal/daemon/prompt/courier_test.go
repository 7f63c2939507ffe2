package prompt

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/internal/adapter/profile"
)

func ready(change func(*Facts)) Facts {
	f := Facts{Sandbox: "api", Agent: "coder", Greeted: true, Input: profile.EmptyInput}
	change(&f)
	return f
}

// firstStep returns the first step that facts which stay as they are lead to within a minute, and when.
func firstStep(f Facts) (Step, time.Duration) {
	var courier Courier
	began := time.Now()
	for passed := time.Duration(0); passed < time.Minute; passed += 50 * time.Millisecond {
		if step := courier.Next(f, began.Add(passed)); step != Wait {
			return step, passed
		}
	}
	return Wait, 0
}

var obstacles = map[string]func(*Facts){
	"`baton pane restart api coder`":  func(f *Facts) { f.Gone = true },
	"`baton attach api coder":         func(f *Facts) { f.Gone, f.NoPane = true, true },
	"paused":                          func(f *Facts) { f.Paused = true },
	"`baton prompts api --cancel 4`":  func(f *Facts) { f.Unconfirmed = 4 },
	"waits for your answer":           func(f *Facts) { f.Signalled = profile.Asking },
	"still on prompt 3":               func(f *Facts) { f.Running = 3 },
	"still starting":                  func(f *Facts) { f.Greeted = false },
	"at work":                         func(f *Facts) { f.Shown = profile.Busy },
	"text in the input":               func(f *Facts) { f.Input = profile.Draft },
	"somebody is typing":              func(f *Facts) { f.Typing = true },
	"a dialog, a menu or a shell in ": func(f *Facts) { f.Input = profile.NoInput },
}

func TestEachObstacleHoldsAPromptBackAndIsNamed(t *testing.T) {
	for words, change := range obstacles {
		f := ready(change)
		if step, _ := firstStep(f); step != Wait || !strings.Contains(f.Obstacle().Reason, words) {
			t.Errorf("step %d for %q, want a wait for %q", step, f.Obstacle().Reason, words)
		}
	}
}

func TestStepsComeInTheirTime(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Facts)
		step   Step
		after  time.Duration
	}{
		"ready":                       {func(*Facts) {}, Type, Settle},
		"idle with no end signalled":  {func(f *Facts) { f.Shown, f.Signalled = profile.Idle, profile.Asking }, Type, Settle},
		"sent":                        {func(f *Facts) { f.Sent = true }, GiveUp, ConfirmPatience},
		"sent, and slow to take it":   {func(f *Facts) { f.Sent, f.Input = true, profile.Draft }, GiveUp, ConfirmPatience},
		"sent before a crash":         {func(f *Facts) { f.Sent, f.Inherited = true, true }, GiveUp, ConfirmPatience},
		"stranded by a crash":         {func(f *Facts) { f.Sent, f.Inherited, f.Input = true, true, profile.Draft }, GiveUp, StrandedPatience},
		"sent as it began other work": {func(f *Facts) { f.Sent, f.Shown = true, profile.Busy }, Wait, 0},
		"a reader that went idle":     {func(f *Facts) { f.Running, f.Turnless, f.Shown = 3, true, profile.Idle }, Interrupt, IdleProof},
		"a reader that shows nothing": {func(f *Facts) { f.Running, f.Turnless = 3, true }, Wait, 0},
		"a writer that went idle":     {func(f *Facts) { f.Running, f.Shown = 3, profile.Idle }, Wait, 0},
	} {
		if step, after := firstStep(ready(c.change)); step != c.step || after != c.after {
			t.Errorf("%s: step %d after %v, want %d after %v", name, step, after, c.step, c.after)
		}
	}
}

func TestNothingIsTypedUntilTheAgentHasStayedReady(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	changes := []func(*Facts){func(f *Facts) { f.Sent = true }}
	for _, change := range obstacles {
		changes = append(changes, change)
	}
	var courier Courier
	now, typed := time.Now(), 0
	blockedAt := now
	for range 10_000 {
		now = now.Add(time.Duration(random.IntN(200)) * time.Millisecond)
		f := ready(func(*Facts) {})
		if random.IntN(4) == 0 {
			f, blockedAt = ready(changes[random.IntN(len(changes))]), now
		}
		if courier.Next(f, now) == Type {
			if typed++; now.Sub(blockedAt) < Settle {
				t.Fatalf("typed %v after an obstacle, at %+v", now.Sub(blockedAt), f)
			}
		}
	}
	if typed == 0 {
		t.Error("nothing was ever typed")
	}
}
