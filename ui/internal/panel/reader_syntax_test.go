package panel

import (
	"strings"
	"testing"

	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/syntax"
)

func TestReaderColoursCodeOnItsSidesTint(t *testing.T) {
	r := NewDiff("", patch.Parse("diff --git a/a.go b/a.go\n@@ -1 +1,2 @@\n \tfunc\n+\treturn\n"))
	screen := strings.Join(r.View(testCanvas, Place{Rect: Rect{W: 80, H: 10}}, nil), "\n")
	for _, want := range []string{testCanvas.Same.Code[syntax.Keyword].Render("func"), testCanvas.Added.Code[syntax.Keyword].Render("return")} {
		if !strings.Contains(screen, want) {
			t.Errorf("the screen lacks %q: %q", want, screen)
		}
	}
}
