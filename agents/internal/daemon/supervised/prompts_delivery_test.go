package supervised

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/prompt"
)

func (r *rig) wantNeedsYou(after time.Duration, want bool) {
	r.Helper()
	time.Sleep(after)
	synctest.Wait()
	if view := r.View(r.Context()); (view.Agents[0].Attention == control.AttentionNeedsYou) != want {
		r.Fatalf("the agent is %s, with the alerts %+v and the prompts %+v", view.Agents[0].Attention, view.Alerts, view.Prompts)
	}
}

func TestAPromptThatCannotGoNeedsTheUserUntilItIsGone(t *testing.T) {
	for name, patience := range map[string]time.Duration{"ended": prompt.ObstaclePatience, "starting": prompt.StartPatience} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				if k := r.listener("coder"); name == "ended" {
					k.finish(0, "", "")
				}
				for range 2 { // The second prompt meets an obstacle that is old already.
					r.wantNeedsYou(time.Minute, false)
					sent, err := r.Prompts.Send([]string{"coder"}, "go")
					r.must(err)
					r.wantNeedsYou(patience-time.Second, false)
					r.wantNeedsYou(2*time.Second, true)
					_, err = r.Prompts.Cancel(sent[0].ID)
					r.must(err)
					r.wantNeedsYou(time.Second, false)
				}
			})
		})
	}
}

func TestAnInheritedAlertOfAHeldPromptNeedsNoSecondWait(t *testing.T) {
	withRig(t, func(r *rig) {
		r.listener("coder").finish(0, "", "")
		synctest.Wait()
		_, err := r.Prompts.Send([]string{"coder"}, "go")
		r.must(err)
		r.wantNeedsYou(time.Minute, true)
		r.locked(func() {
			r.Agents.byName("coder").mail = mailbox{}
			r.Prompts.inheritAlerts(r.alerts.Alerts())
			r.journal.Touch()
		})()
		r.wantNeedsYou(time.Second, true)
	})
}

func TestSomebodyAtThePaneIsNotAlerted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mail mailbox
		waiting := &livePrompt{}
		mail.meet(prompt.Obstacle{Reason: "it is at work"})
		if at := mail.alertAt(waiting); !at.IsZero() {
			t.Errorf("an obstacle that passes alerts at %v", at)
		}
		time.Sleep(time.Hour)
		mail.meet(prompt.Lasting("it shows a menu"))
		if left := time.Until(mail.alertAt(waiting)); left != prompt.ObstaclePatience {
			t.Errorf("a new menu alerts after %v", left)
		}
		time.Sleep(time.Hour)
		mail.keyedAt = time.Now()
		if left := time.Until(mail.alertAt(waiting)); left != prompt.TypistPatience {
			t.Errorf("it alerts %v after a key", left)
		}
	})
}
