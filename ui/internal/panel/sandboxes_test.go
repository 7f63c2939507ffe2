package panel

import (
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

func TestASandboxNamesItsExpiryOnlyWhenThatIsNear(t *testing.T) {
	now := time.Now()
	for left, want := range map[time.Duration]string{24 * time.Hour: "idle", 40 * time.Minute: "stops in 40m"} {
		sb := control.Sandbox{State: control.SandboxRunning, ExpiresAt: new(now.Add(left))}
		if _, got := sandboxStatus(Canvas{Now: now}, sb); ansi.Strip(got) != want {
			t.Errorf("with %v left: got %q, want %q", left, got, want)
		}
	}
}
