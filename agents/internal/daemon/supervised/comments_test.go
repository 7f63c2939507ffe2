package supervised

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

// writesInTurn gives an agent one turn, in which it writes files: a name, its content, and so on.
func (r *rig) writesInTurn(k *fakeKeeper, files ...string) {
	r.Helper()
	r.must(r.signal(k, control.SignalStart))
	for file := range slices.Chunk(files, 2) {
		r.save(file[0], file[1])
	}
	r.must(r.signal(k, control.SignalEnd))
	r.wantLine()
}

func excerpt(turn int, path string, first, last int, quote ...string) control.Excerpt {
	return control.Excerpt{Turn: turn, Path: path, Lines: checkpoint.LineRange{First: first, Last: last}, Quote: quote}
}

func (r *rig) wantComments(want ...string) {
	r.Helper()
	comments, err := r.Comments.List(r.Context())
	r.must(err)
	var got []string
	for _, c := range comments {
		got = append(got, fmt.Sprintf("%s %s %q %s %d: %s", c.Agent, c.Path, c.Quote, c.Now.State, c.Now.Line, c.Text))
	}
	if !slices.Equal(got, want) || r.View(r.Context()).Comments != len(want) {
		r.Errorf("the comments are\n%s\nnot\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (r *rig) comment(on control.Excerpt, text string) int {
	r.Helper()
	added, err := r.Comments.Add(r.Context(), on, text)
	r.must(err)
	return added.ID
}

func TestCommentsFollowTheirLines(t *testing.T) {
	withRig(t, func(r *rig) {
		coder, tester := r.agent("coder"), r.agent("tester")
		r.writesInTurn(coder, "a", "one\r\ntwo\r\nthree", "b", "bee\n")
		r.writesInTurn(tester, "a", "zero\r\nnull\r\none\r\nthree")
		r.comment(excerpt(1, "./a", 1, 1), "moves\r\n")
		r.comment(excerpt(1, "a", 2, 2, "+two\r"), "goes")
		removed := excerpt(2, "a", 2, 2)
		removed.Removed = true
		dropped := r.comment(removed, "why?")
		edited := r.comment(excerpt(0, r.Root+"/b", 1, 1), "frist")
		removed.Path, removed.Lines = "b", checkpoint.LineRange{First: 1, Last: 1}
		r.comment(removed, "old")
		_, err := r.Comments.Edit(r.Context(), edited, "first")
		r.must(err)
		r.must(os.Remove(filepath.Join(r.Root, "b")))
		if _, err := r.Comments.Drop(r.Context(), []int{dropped, 99}); err == nil {
			r.Error("a comment that is not there was dropped")
		}
		r.wantComments(`coder a [" one"] moved 3: moves`, `coder a ["+two"] changed 3: goes`, `tester a ["-two"] unknown 0: why?`,
			`coder b [" bee"] file_gone 0: first`, `tester b ["-bee"] unknown 0: old`)

		for agent, want := range map[string]string{"": "coder, tester: name the agent", "nobody": "nobody", "coder": "no pane"} {
			if _, err := r.Comments.Send(r.Context(), control.SendCommentsOptions{Agent: agent}); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("sending to %q: got %v, want %q", agent, err, want)
			}
		}
		if left := r.View(r.Context()).Comments; left != 5 {
			r.Errorf("%d comments are left after the refusals", left)
		}
	})
}

func TestACommentOnWhatIsNotThereIsRefused(t *testing.T) {
	withRig(t, func(r *rig) {
		r.writesInTurn(r.agent("coder"), "a", "one\ntwo\n", "blob", "\x00")
		for want, on := range map[string]control.Excerpt{
			"a has 2 lines after turn 1, so no line 3": excerpt(1, "a", 2, 3),
			"there is no file b after turn 1":          excerpt(1, "b", 1, 1),
			"there is no file c: ":                     excerpt(0, "c", 1, 1),
			"has no turn 9":                            excerpt(9, "a", 1, 1),
			"no file in the workspace":                 excerpt(0, "../a", 1, 1),
			"is binary":                                excerpt(1, "blob", 1, 1),
			"up to 200":                                excerpt(1, "a", 1, 201),
			"no range":                                 excerpt(1, "a", 0, 1),
			"its sign":                                 excerpt(1, "a", 1, 1, ""),
		} {
			if _, err := r.Comments.Add(r.Context(), on, "text"); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		r.wantComments()

		var err error
		for tries := 0; err == nil && tries < 20; tries++ {
			_, err = r.Comments.Add(r.Context(), excerpt(1, "a", 1, 1), strings.Repeat("x", 8000))
		}
		if err == nil || !strings.Contains(err.Error(), "send or drop some") {
			r.Errorf("more comments than a prompt holds: %v", err)
		}
	})
}

func TestASecretIsNeverQuoted(t *testing.T) {
	withRig(t, func(r *rig) {
		r.writesInTurn(r.agent("coder"), ".env", "KEY=hush\n", "copy", "KEY=hush\n")
		r.must(os.Symlink(".env", filepath.Join(r.Root, "link")))
		for _, on := range []control.Excerpt{
			excerpt(1, ".env", 1, 1), excerpt(0, ".env", 1, 1, " KEY=hush"), excerpt(1, "copy", 1, 1), excerpt(0, "copy", 1, 1), excerpt(0, "link", 1, 1),
		} {
			r.comment(on, "rotate it")
		}
		stored, err := r.Comments.table.All()
		if text := fmt.Sprint(stored); err != nil || len(stored) != 5 || strings.Contains(text, "hush") {
			r.Errorf("the ledger has %s (%v)", text, err)
		}
	})
}
