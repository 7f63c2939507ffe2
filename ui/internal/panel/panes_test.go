package panel

import (
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

func TestALinkCoversNeitherBorderNorDialog(t *testing.T) {
	var c Canvas
	var screen Screen
	link := ansi.SetHyperlink("https://example.com/") + strings.Repeat("0", 50) + ansi.ResetHyperlink()
	screen.Apply(control.Frame{Rows: map[int]string{0: link, 1: link}})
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
