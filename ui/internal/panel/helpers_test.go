package panel

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

// sceneOfAPI has a running sandbox. None of the commands that a part returns in it is run.
func sceneOfAPI(t *testing.T) *Scene {
	return &Scene{
		Setup: &Setup{Context: t.Context()}, Supervisor: Supervisor{Up: true},
		Sandbox: control.Sandbox{Name: "api", State: control.SandboxRunning},
	}
}

func drawnAt(now time.Time, part Part, s *Scene, height int) string {
	return ansi.Strip(strings.Join(part.View(Canvas{Now: now}, Place{Rect: Rect{W: 36, H: height}}, s), "\n"))
}

func expectOnPage(t *testing.T, page Page, wanted ...string) {
	t.Helper()
	drawn := strings.Join(page.View(testCanvas, Place{Rect: Rect{W: 80, H: 22}}, nil), "\n")
	for _, want := range wanted {
		if text := ansi.Strip(drawn); !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
