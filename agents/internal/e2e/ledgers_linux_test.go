package e2e

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// These tests open what came with ledgers 2 to 9. When one fails, mend the code that reads it,
// and leave the archives alone. The make.sh beside them says what is in them.

func TestLedgers2To8OpenWhole(t *testing.T) {
	for version := 2; version <= 8; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			s := studio{newUser(t)}
			s.need("git")
			s.unpack(fmt.Sprint("ledger2to8/", version))
			s.story("1 coder: added new", "2 coder: modified poem", "3 coder: added mistake", "4 operator: deleted mistake", "5 helper: ")
			if helper := paneOf(s.show(), "helper"); !helper.Stopped {
				t.Errorf("the pane that ended with its supervisor is %+v", helper)
			}
			prompts := s.ok("prompts", "api", "--last", "9", "--json")
			for since, stored := range map[int]string{3: "What is the poem about?", 4: "It counts to ten.", 7: `"input_tokens":1200`} {
				if version >= since {
					s.contains(prompts, stored)
				}
			}
			uncommitted := `"turns":[1,2]` // Turn 3 was restored away.
			if version >= 7 {
				uncommitted = `"turns":[2]`
				s.contains(s.ok("comments", "api"), "poem:1", "Why a word?")
				if turns := s.turns(); turns[0].Unseen || !turns[1].Unseen {
					t.Errorf("the turns are %+v", turns)
				}
			}
			s.contains(s.ok("status", "api", "--json"), uncommitted)
			s.ok("undo", "api", "2")
			s.holds("poem", tenLines)
			s.ok("restore", "api", "3", "--force")
			s.holds("mistake", "wrong\n")
		})
	}
}

func withLedger9(t *testing.T, archive string) studio {
	t.Helper()
	u := newUser(t)
	u.need("git")
	u.unpack("ledger9/" + archive)
	return studio{u}
}

// longWith is the archives' long file, with words for some of its numbers.
func longWith(words map[int]string) string {
	var long strings.Builder
	for number := 1; number <= 2000; number++ {
		if word, spelled := words[number]; spelled {
			fmt.Fprintln(&long, word)
		} else {
			fmt.Fprintln(&long, number)
		}
	}
	return long.String()
}

func TestCheckpointsOfFormats2And3CanBeUndoneAndRestored(t *testing.T) {
	for format, archive := range map[int]string{2: "checkpoints2", 3: "history"} {
		for name, lost := range map[string][]string{"whole": nil, "from the packs alone": {"index", "cache"}} {
			t.Run(fmt.Sprint(format, " ", name), func(t *testing.T) {
				s := withLedger9(t, archive)
				for _, file := range lost {
					s.must(os.Remove(s.onlyMatch(s.paths.StateDir, "checkpoints", "api-*", file)))
				}
				s.contains(s.ok("diff", "api", "1"), "-500\n+five\n", "tracked.log", "-old\n+new\n")
				s.contains(s.ok("diff", "api", "3"), "-1500\n+fifteen\n", "-1\n+one\n")
				s.ok("undo", "api", "2", "--force") // One archive has it committed.
				s.holds("long", longWith(map[int]string{500: "five", 1500: "fifteen"}))
				s.turn("coder", "sed -i s/^2000$/last/ long")
				s.ok("restore", "api", "0")
				for name, want := range map[string]string{
					"long": longWith(nil), "poem": tenLines, "tracked.log": "old\n", "ignored.log": "", "deps/lib": "lib\n",
				} {
					s.holds(name, want)
				}
			})
		}
	}
}

func TestLedger9KeepsCommitsRestoresCommentsAndWhatWasSeen(t *testing.T) {
	s := withLedger9(t, "history")
	s.story("1 coder: added ignored.log, modified long, modified tracked.log", "2 coder: modified long",
		"3 coder: modified long, modified poem", "4 coder: added mistake", "5 operator: deleted mistake", "6 helper: ")
	if turns := s.turns(); turns[1].Unseen || !turns[2].Unseen || turns[4].Command != "restore to turn 3" {
		t.Errorf("the turns are %+v", turns)
	}
	head := strings.TrimSpace(s.git("rev-parse", "HEAD"))
	s.contains(s.ok("turns", "api", "--git", "--json"), `"git":{"state":"committed","commit":"`+head)
	s.contains(s.ok("status", "api", "--json"), `"turns":[1,3]`) // Turn 4 was restored away.
	s.ok("commit", "api", "1", "3")
	if left := s.git("status", "--short"); left != "" {
		t.Errorf("git still has\n%s", left)
	}

	s.turn("coder", "sed -i '1i title' poem")
	s.ok("comments", "api", "--send", "helper")
	s.contains(s.ok("prompts", "api", "--show", "3"), "poem:1 (has since moved to line 2)", "Why a word?", "-1500\n", "This was fine.")
}

func TestLedger9KeepsPromptsUsageAndAConversation(t *testing.T) {
	model := &scripted.Model{}
	server := httptest.NewServer(model)
	t.Cleanup(func() { _ = server.Config.Close() })
	s := withLedger9(t, "history")
	s.settings(fmt.Sprintf("[checkpoints]\nkeep = '876000h'\n[profiles.builtin]\nurl = '%s/v1'\nmodel = 'small'", server.URL))

	var got []string
	for _, p := range s.promptsIn(s.ok("prompts", "api", "--last", "9", "--json")) {
		got = append(got, fmt.Sprintf("%d %s %s %d: %s %s", p.ID, p.State, p.Outcome, p.Turn, p.Text, p.Answer))
	}
	if want := "1 over ok 6: What is the poem about? It counts to ten.|2 queued  0: And the long file? "; strings.Join(got, "|") != want {
		t.Errorf("the prompts are %q, want %s", got, want)
	}
	s.contains(s.ok("usage", "api", "--json"), `"prompts":1,"usage":{"input_tokens":1200,"output_tokens":34}`)
	if helper := paneOf(s.show(), "helper"); !helper.Stopped {
		t.Errorf("the pane that ended with its supervisor is %+v", helper)
	}

	script := model.Script()
	next := s.queue("helper", script.Prompt)
	s.ok("pane", "restart", "api", "helper")
	s.promptEnds(next, control.OutcomeOK, script.Done)
	s.contains(script.Requests()[0].Body, "What is the poem about?", "It counts to ten.", "And the long file?")
}

func TestLedger9KeepsWhatACopyMergesBy(t *testing.T) {
	s := withLedger9(t, "history")
	s.write("../source/poem", tenLinesWith("10", "host"))
	s.ok("flush", "copy")
	s.holds("../source/poem", tenLinesWith("1", "copy", "10", "host"))
}

func TestLedger9KeepsADraftsUnlandedWork(t *testing.T) {
	s := withLedger9(t, "drafts")
	writer := agentOf(s.show(), "writer")
	described, err := json.Marshal(writer)
	s.must(err)
	s.contains(string(described), `"state":"unlanded"`, `"paths":["new","poem"]`, `"land":"review"`,
		`"check":"test -e new"`, `"port":20000`)
	s.contains(s.ok("comments", "api", "--json"), `"draft":"writer"`, "Why a word?")
	s.contains(s.ok("diff", "api", "--draft", "writer"), "-10\n+ten\n", "+new\n")

	// Without its view-state, the folder would count as the draft's own, and no longer follow the checkout's.
	s.write("deps/added", "new\n")
	s.write("deps/lib", "user\n")
	if got := s.in("writer", "cat .env deps/lib deps/added"); got != "A=1\nB=2\nmine\nnew\n" {
		t.Errorf("the draft has %q", got)
	}
	s.ok("land", "api", "writer")
	s.holds("poem", tenLinesWith("1", "early", "10", "ten"))
	s.holds(".env", "A=1\n")
	s.contains(s.git("log", "--format=%s", "--name-only"), "Add new\n\nnew\nfirst\n")
	s.story("1 early: modified logo, modified poem", "2 writer: added new, modified poem")
	if s.turns()[0].DraftedAt.IsZero() {
		t.Error("turn 1 is no longer a landing")
	}
}

func TestLedger9KeepsADraftsConflict(t *testing.T) {
	s := withLedger9(t, "drafts")
	if d := agentOf(s.show(), "rival").Draft; d.State != control.DraftConflict || fmt.Sprint(d.Conflicts) != "[logo poem]" {
		t.Errorf("the draft is %+v", d)
	}
	s.contains(s.start("", "land", "api", "rival").exits(1, "nothing has landed"), "logo", "poem", "early's turn 1")
	s.holds("poem", tenLinesWith("1", "early"))
	s.ok("land", "api", "rival", "--keep", "draft", "poem", "--keep", "checkout", "logo")
	s.holds("poem", tenLinesWith("1", "rival"))
	s.holds("logo", "e\x00")
}
