package panel

import (
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/patch"
)

// lineAbove returns the line of a screen that is above the one with text, or "" if none has that.
func lineAbove(screen, text string) string {
	lines := strings.Split(screen, "\n")
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) }); at > 0 {
		return lines[at-1]
	}
	return ""
}

func TestACommentStandsUnderItsLines(t *testing.T) {
	on := func(id, file, first, last int, text string) control.Comment {
		of := patch.Parse(twoFiles).Files[file]
		return control.Comment{ID: id, Excerpt: excerptOf(Subject{Turn: 1}, of.Path, of.Lines[first:last+1]), Text: text}
	}
	comments := []control.Comment{on(1, 0, 1, 2, "FIRST"), on(2, 0, 4, 4, "SECOND\x1b[2J"), on(3, 1, 2, 2, "THIRD")}
	r := NewDiff("", patch.Parse(twoFiles))
	r.setComments(comments, Subject{Turn: 1})
	for _, width := range []int{80, 200} {
		screen := textOf(r, width, 24)
		for text, line := range map[string]string{"line 1: FIRST": "two x", `line 3: SECOND\x1b[2J`: "three", "old line 2: THIRD": "gone"} {
			if !strings.Contains(lineAbove(screen, text), line) || !strings.Contains(screen, "3 comments") {
				t.Errorf("%q is not under %q:\n%s", text, line, screen)
			}
		}
	}
	r.showComment(comments[1])
	if r.pointedComment().ID != 2 {
		t.Errorf("the cursor is on %+v", r.pointedComment())
	}
	if r.setComments(comments[:1], Subject{Turn: 1}); selectedText(r) != " three" {
		t.Errorf("the cursor has left the deleted comment for %q", selectedText(r))
	}

	comments[1].Now = control.Whereabouts{State: control.LinesMoved, Line: 4}
	file, other := NewFile("a", "three\nx\nthree\nthree\ny\n"), NewDiff("", patch.Parse("diff --git a/a b/a\n@@ -3 +3 @@\n+else\n"))
	file.setComments(comments[1:], Subject{})
	other.setComments(comments, Subject{Turn: 2})
	if screen := textOf(file, 80, 24); !strings.Contains(lineAbove(screen, "line 3 (now at 4)"), "4   three") {
		t.Errorf("it has not followed its line:\n%s", screen)
	}
	if screen := textOf(other, 80, 24); strings.Contains(screen, "SECOND") {
		t.Errorf("it stands under another turn's line:\n%s", screen)
	}
}

func TestACommentStaysWithinAHunk(t *testing.T) {
	s, p := sceneOfAPI(t), &readerPage{Reader: NewDiff("", patch.Parse(twoFiles))}
	p.toggleSelection()
	p.Move(1)
	if _, asks := p.askComment(s).(*Ask); !asks {
		t.Errorf("%q takes no comment", selectedText(p.Reader))
	}
	p.NextHunk(1)
	if _, asks := p.askComment(s).(*Ask); asks {
		t.Errorf("%q takes a comment", selectedText(p.Reader))
	}
}

func TestCommentsAreReadAgainThoughTheirCountStays(t *testing.T) {
	s, f := sceneOfAPI(t), commentFeed{}
	s.Sandbox.Comments = 1
	f.update(s, Follow{}, nil)
	if s.Sandbox.Revision++; f.update(s, Follow{}, nil) == nil {
		t.Error("an edit by a script would not show")
	}
}
