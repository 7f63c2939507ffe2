package panel

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

func TestALinkCoversNeitherBorderNorDialog(t *testing.T) {
	var c Canvas
	var screen Screen
	link := ansi.SetHyperlink("https://example.com/") + strings.Repeat("0", 50) + ansi.ResetHyperlink()
	screen.Apply(control.Frame{Rows: map[int]string{0: link, 1: link}}, nil)
	lines := screen.View(c, Place{Rect: Rect{W: 40, H: 4}}, control.Sandbox{}, Showing{})
	c.Overlay(lines, []string{"dialog"}, 10, 2)

	var linked string
	for _, match := range regexp.MustCompile(`(?s)example\.com/\a(.*?)(\x1b]8;;\a|$)`).FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		linked += ansi.Strip(match[1])
	}
	if want := strings.Repeat("0", 2*38-len("dialog")); linked != want {
		t.Errorf("the link is on %q in %q", linked, lines)
	}
}

func TestApplyKeepsOnlyLinesThatViewWouldDraw(t *testing.T) {
	for name, c := range map[string]struct {
		frame  control.Frame
		notice string
		kept   bool
	}{
		"text":     {frame: control.Frame{Rows: map[int]string{0: "first", 2: "last", 3: "below the panel"}}, kept: true},
		"title":    {frame: control.Frame{Title: "vim"}},
		"scrolled": {frame: control.Frame{Scrolled: 1, History: 9}},
		"reading":  {frame: control.Frame{Reading: true}},
		"notice":   {frame: control.Frame{Rows: map[int]string{2: "covered"}}, notice: "waiting"},
	} {
		var screen Screen
		view := func() []string {
			showing := Showing{Pane: "p", Tabs: []control.Pane{{Name: "p", State: control.PaneRunning, Notice: c.notice}}}
			return screen.View(Canvas{}, Place{Rect: Rect{W: 70, H: 5}}, control.Sandbox{}, showing)
		}
		if got := screen.Apply(c.frame, view()); (got != nil) != c.kept || (c.kept && !slices.Equal(got, view())) {
			t.Errorf("%s: got %q, and View draws %q", name, got, view())
		}
	}
}
