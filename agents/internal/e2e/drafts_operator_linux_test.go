package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

// A studio is a sandbox on a project with a poem and an ignored .env, whose agents have drafts.
type studio struct{ *user }

func openStudio(u *user, flags ...string) studio {
	u.Helper()
	u.need("git")
	u.write("poem", tenLines)
	u.write(".gitignore", ".env\nnamespace\nmodules\n")
	u.write(".env", "A=1\n")
	u.git("init", "-q")
	u.ok(append([]string{"new", "api", consent}, flags...)...)
	u.needGate()
	return studio{u}
}

func (s studio) reviewed(agents ...string) {
	s.Helper()
	for _, agent := range agents {
		s.ok("attach", "api", agent, "--draft", "--land", "review")
	}
}

func (s studio) coderStands(state control.DraftState, paths ...string) {
	s.Helper()
	if d := agentOf(s.show(), "coder").Draft; d.State != state || !slices.Equal(d.Paths, paths) {
		s.Fatalf("the draft of coder is %+v, not %s with %q\n%s", d, state, paths, s.ok("log", "api"))
	}
}

func (s studio) loggedOnce(parts ...string) {
	s.Helper()
	log := s.ok("log", "api")
	for _, part := range parts {
		if count := strings.Count(log, part); count != 1 {
			s.Errorf("%q is in the log %d times:\n%s", part, count, log)
		}
	}
}

func (s studio) draftFolders() []string {
	folders, _ := filepath.Glob(filepath.Join(s.paths.StateDir, "drafts", "*"))
	return folders
}

func TestTheOperatorWorksInADraft(t *testing.T) {
	s := openStudio(newUser(t))
	s.reviewed("coder")
	s.ok("attach", "api", "plain")
	s.ok("take", "api") // None of this takes a turn.
	s.contains(s.in("coder", "pwd; echo port $BATON_PORT; sed -i s/3/three/ poem; echo new >added"), s.project+"\n", "port 2")
	s.coderStands(control.DraftUnlanded, "added", "poem")
	s.holds("poem", tenLines)
	s.ok("release", "api")
	s.contains(s.ok("diff", "api", "--draft", "coder"), "-3\n+three\n", "+new\n")
	if stat := s.ok("diff", "api", "--draft", "coder", "--stat", "--path", "poem"); strings.Contains(stat, "added") {
		t.Errorf("the stat has more than its path:\n%s", stat)
	}
	s.start("", "exec", "api", "--in", "plain", "--", "true").exits(125, "plain has no draft")
	s.start("", "exec", "api", "--in", "coder", "--", "baton", "turn", "api", "plain", "--", "touch", "astray").exits(125, "out of sight")

	// A visit catches up, but not once there is a conflict to settle.
	s.write("poem", strings.Replace(tenLines, "3", "THREE", 1))
	s.contains(s.in("coder", "cat poem"), "<<<<<<<", "three", "THREE")
	sides, err := s.observer.Drafts.Sides(t.Context(), "api", "coder", "poem")
	s.must(err)
	s.contains(string(sides.Draft)+"|"+string(sides.Checkout), "+three", "+THREE")
	s.write("later", "")
	s.in("coder", "test ! -e later && sed -i '/^[<=>|]/d; /^3$/d' poem")
	s.coderStands(control.DraftUnlanded, "added", "poem")

	s.ok("pane", "open", "api", "try", "--in", "coder", "--", "sh", "-c", "cat added; cat")
	s.crashSupervisor()
	s.in("coder", "echo newer >added")
	s.ok("pane", "restart", "api", "try")
	s.paneShows("try", "newer")
	s.ok("land", "api", "coder")
	s.holds("added", "newer\n")
}

func TestLiveChangesOverlapsAndIgnoredFilesAreTold(t *testing.T) {
	s := openStudio(newUser(t))
	s.reviewed("coder", "tester")
	done := filepath.Join(s.temp, "done")
	coder := s.start("", "turn", "api", "coder", "--", "sh", "-c", "sed -i s/2/two/ poem; echo B=2 >>.env; "+untilFile(done))
	tester := s.start("", "turn", "api", "tester", "--", "sh", "-c", "sed -i s/9/nine/ poem; "+untilFile(done))
	s.await("an overlap while both work", func(sb control.Sandbox) bool {
		d := agentOf(sb, "coder").Draft
		return d.State == control.DraftWorking && slices.Equal(d.Overlaps, []control.Overlap{{Path: "poem", Agent: "tester"}})
	})
	s.must(os.WriteFile(done, nil, 0o600))
	coder.exits(0)
	tester.exits(0)
	s.ok("server", "restart")
	s.finds(control.CauseReview, true, "waits for your review")
	s.ok("land", "api", "coder")
	s.loggedOnce("is changing poem", "--path .env")
	if overlaps := agentOf(s.show(), "tester").Draft.Overlaps; len(overlaps) > 0 {
		t.Errorf("what has landed still overlaps: %v", overlaps)
	}
}

func TestCommentsOnADraftGoToItsAgent(t *testing.T) {
	u, _ := withPrompted(t)
	u.needGate()
	s := studio{u}
	s.write("poem", tenLines)
	for _, agent := range []string{"coder", "tester"} {
		s.ok("attach", "api", agent, "--draft", "--land", "review", "--profile", "builtin")
		s.in(agent, "sed -i s/3/by-"+agent+"/ poem")
		s.ok("comment", "api", "now", "poem:3", "--draft", agent, "Rename it.")
	}
	s.ok("comment", "api", "now", "poem:3", "--draft", "coder", "--removed", "Keep it.")
	s.in("coder", "sed -i '1i title' poem")
	s.start("", "comments", "api", "--send").exits(2, "coder, tester")
	sent, err := s.observer.Review.Send(t.Context(), "api", control.SendCommentsOptions{Agent: "coder"})
	s.must(err)
	s.contains(sent.Text, "2 review comments", "by-coder", "moved to line 4", "-3\n")
	if sent, err = s.observer.Review.Send(t.Context(), "api", control.SendCommentsOptions{}); err != nil || sent.Agent != "tester" {
		t.Fatalf("the last comment went out as %+v: %v", sent, err)
	}
	asked, err := s.observer.Review.Ask(t.Context(), "api", control.AskOptions{Draft: "coder", Agent: "tester"})
	s.must(err)
	s.contains(asked.Text, "coder has made in its draft", "+by-coder")
}

func TestOnlyForceDropsUnlandedWork(t *testing.T) {
	u := newUser(t)
	u.inUserNamespace(1000, "true")
	u.inProject("mkdir modules; cd modules; seq 3000 | xargs touch")
	s := openStudio(u)
	s.reviewed("coder")
	s.ok("turn", "api", "coder", "--", "sh", "-c", "touch work modules/more")
	s.start("", "rm", "api").exits(1, "coder has work that has not landed", "`baton land api coder`")

	s.ok("fork", "api", "spike")
	s.ok("exec", "spike", "--in", "coder", "--", "test", "!", "-e", "work")
	s.ok("turn", "spike", "coder", "--", "touch", "spiked")
	s.start("", "stop", "spike").exits(0, "The draft of coder keeps work")
	s.ok("start", "spike")
	s.ok("land", "spike", "coder")
	s.ok("stop", "spike")
	s.ok("rm", "spike")

	s.ok("detach", "api", "coder")
	s.ok("stop", "api")
	s.ok("server", "restart")
	s.start("", "rm", "api").exits(1, "`baton start api` and `baton land api coder`")
	s.ok("rm", "api", "--force")
	if _, err := os.Stat(filepath.Join(s.project, "spiked")); err != nil || len(s.draftFolders()) > 0 {
		t.Errorf("the fork's work: %v; folders left: %q", err, s.draftFolders())
	}
}

func TestExpiryKeepsDrafts(t *testing.T) {
	s := openStudio(newUser(t), "--ttl", "2s")
	s.keepAwake("awake")
	s.reviewed("coder")
	s.in("coder", "touch work")
	s.ok("pane", "close", "api", "awake")
	s.await("expiry", func(sb control.Sandbox) bool { return sb.State == control.SandboxExpired })
	s.start("", "rm", "api").exits(1, "has not landed")
	s.ok("start", "api")
	s.coderStands(control.DraftUnlanded, "work")
}

func TestWhyExplainsDraftsAndAlertsOnThem(t *testing.T) {
	s := openStudio(newUser(t))
	s.alertsWith("")
	s.ok("attach", "api", "coder", "--draft", "--check", "kill -STOP $$; exit 3")
	s.ok("take", "api")
	s.ok("turn", "api", "coder", "--pane", "job", "--", "sh", "-c", `printf 'Go on? '; read _; touch work`)
	s.awaitAttention("coder", control.AttentionNeedsYou)
	if f := s.finds(control.CauseInput, true, "in its draft", "Go on?"); len(f.Blocks) > 0 {
		t.Errorf("it is said to block %q", f.Blocks)
	}
	s.ok("pane", "send", "api", "job", "--enter")
	s.awaitLine(control.Operator, "coder")
	s.contains(s.ok("why", "api"), "to land. You have the turn")
	s.ok("release", "api")
	stopped := s.finds(control.CauseStopped, true, "The landing of coder runs the check")
	s.must(s.observer.Fix(t.Context(), "api", stopped.Fixes[0], control.FixOptions{}))
	s.await("an alert", func(sb control.Sandbox) bool {
		return len(sb.Alerts) == 1 && sb.Alerts[0].Cause == control.CauseCheckFailed
	})
	s.ok("land", "api", "coder", "--no-check")
	s.await("no alert", func(sb control.Sandbox) bool { return len(sb.Alerts) == 0 })
}
