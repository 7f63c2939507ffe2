package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
)

const changeBoth = "echo coder >a/one; echo coder >b/two"

func withTwoFolders(t *testing.T) studio {
	t.Helper()
	u := newUser(t)
	u.inProject("mkdir a b; echo old >a/one; echo old >b/two")
	return openStudio(u)
}

// isTidy checks that the checkout has no staging file.
func (s studio) isTidy() {
	s.Helper()
	if left := s.inProject("find . -name '.baton-*'"); left != "" {
		s.Errorf("left in the checkout: %s", left)
	}
}

func TestALandingThatIsKilledBetweenItsFilesIsWholeOrAbsent(t *testing.T) {
	s := withTwoFolders(t)
	s.reviewed("coder")
	s.turn("coder", changeBoth)
	dead := s.dieAtRename(filepath.Join(s.project, "b"))
	s.start("", "land", "api", "coder").exits(1, "died")
	dead()
	s.write("poem", "saved while it was down\n")

	s.ok("ls")
	if one, two := s.read("a/one"), s.read("b/two"); one != two {
		t.Fatalf("half has landed: %q and %q", one, two)
	}
	s.ok("land", "api", "coder")
	s.holds("b/two", "coder\n")
	s.holds("poem", "saved while it was down\n")
	s.coderStands(control.DraftClean)
	s.isTidy()
	s.madeBy(map[string]string{"a/one": "coder", "b/two": "coder", "poem": ""})
}

// madeBy checks that each path has changed in exactly one entry of the history, and whose that is.
func (s studio) madeBy(want map[string]string) {
	s.Helper()
	got := map[string][]string{}
	for _, turn := range s.turns() {
		for _, change := range turn.Changes {
			got[change.Path] = append(got[change.Path], turn.Agent)
		}
	}
	for path, agent := range want {
		if !slices.Equal(got[path], []string{agent}) {
			s.Errorf("%s is on record as changed by %q, not by %q", path, got[path], agent)
		}
	}
}

func TestACatchUpThatIsKilledBetweenItsFilesMakesNoWork(t *testing.T) {
	s := withTwoFolders(t)
	s.reviewed("coder")
	s.turn("coder", "echo mine >work")
	s.inProject("echo user >a/one; echo user >b/two")
	dead := s.dieAtRename(s.onlyMatch(s.paths.StateDir, "drafts", "*", "*", "tree", "b"))
	_ = s.start("", "turn", "api", "coder", "--", "cp", "b/two", "work").Wait() // It may go on under the next supervisor.
	dead()

	s.contains(s.ok("turn", "api", "coder", "--", "cat", "a/one", "b/two"), "user\nuser\n")
	s.coderStands(control.DraftUnlanded, "work")
	s.ok("land", "api", "coder")
	s.madeBy(map[string]string{"a/one": "", "b/two": "", "work": "coder"})
}

func TestACheckThatLosesItsSupervisorRunsAgain(t *testing.T) {
	s := withTwoFolders(t)
	pass := filepath.Join(s.temp, "pass")
	s.ok("attach", "api", "coder", "--draft", "--check", "echo $$ >../tmp/check; "+untilFile(pass))
	job := s.start("", "turn", "api", "coder", "--", "sh", "-c", changeBoth)
	check := s.pidIn("../tmp/check")
	s.write("poem", "saved during the check\n")
	s.crashSupervisor()
	s.eventually("the check to be ended", func() bool { return !alive(check) })
	s.holds("a/one", "old\n")

	s.must(os.WriteFile(pass, nil, 0o600))
	job.exits(0)
	s.madeBy(map[string]string{"a/one": "coder", "b/two": "coder", "poem": ""})
}

// damageDraft keeps the next supervisor from opening coder's draft, until mend is called.
func (s studio) damageDraft() (mend func()) {
	record := s.onlyMatch(s.paths.StateDir, "drafts", "*", "*", "record")
	whole, err := os.ReadFile(record)
	s.must(err)
	s.must(os.WriteFile(record, []byte("{"), 0o600))
	return func() {
		s.must(os.WriteFile(record, whole, 0o600))
		s.ok("attach", "api", "coder", "--draft")
	}
}

func TestAPromptEndsOnceTheDraftThatACrashLeftClosedIsOpened(t *testing.T) {
	s := withTwoFolders(t)
	pass := filepath.Join(s.temp, "pass")
	s.attachPromptable("coder", changeBoth+"; echo $$ >../tmp/script; "+untilFile(pass), "--mode", "read_write", "--draft")
	s.ok("prompt", "api", "coder", "task")
	script := s.pidIn("../tmp/script")
	s.crashSupervisor()
	mend := s.damageDraft()
	s.contains(s.ok("show", "api"), "could not be opened")
	s.must(os.WriteFile(pass, nil, 0o600))
	s.eventually("the script to end", func() bool { return !alive(script) })

	mend()
	s.eventually("the prompt to end", func() bool { return len(s.show().Prompts) == 0 })
	s.coderStands(control.DraftUnlanded, "a/one", "b/two")
}

func TestACommandThatEndsWithNoSupervisorSucceedsOnlyIfItsWorkLands(t *testing.T) {
	for name, c := range map[string]struct {
		keeperDies bool
		// meanwhile returns a way to bring the draft back, if there is one.
		meanwhile func(studio) (mend func())
		refusal   string
	}{
		"all is well":                      {},
		"its keeper dies":                  {keeperDies: true, refusal: "nothing has landed"},
		"its draft is damaged":             {meanwhile: studio.damageDraft, refusal: "could not be opened"},
		"its draft and its keeper are hit": {keeperDies: true, meanwhile: studio.damageDraft, refusal: "could not be opened"},
		"its sandbox is made anew": {keeperDies: true, refusal: "no longer knows of its draft", meanwhile: func(s studio) func() {
			s.ok("rm", "api", "--force")
			s.ok("new", "api", consent)
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := withTwoFolders(t)
			s.ok("attach", "api", "coder", "--draft")
			pass := filepath.Join(s.temp, "pass")
			job := s.start("", "turn", "api", "coder", "--", "sh", "-c", "echo $$ >../tmp/command; "+untilFile(pass)+"; "+changeBoth)
			command := s.pidIn("../tmp/command")
			above := proc.Ancestors(command)
			keeperPID := above[slices.IndexFunc(above, isKeeper)]
			// A client that runs would start the next supervisor at once.
			s.must(job.Process.Signal(syscall.SIGSTOP))
			defer func() { _ = job.Process.Signal(syscall.SIGCONT) }()
			s.crashSupervisor()
			s.must(os.WriteFile(pass, nil, 0o600))
			s.awaitDone()
			if c.keeperDies {
				s.must(syscall.Kill(keeperPID, syscall.SIGKILL))
				s.eventually("the keeper to die", func() bool { return !runs(keeperPID) })
			}
			mend := func() {}
			if c.meanwhile != nil {
				mend = c.meanwhile(s)
			}
			s.must(job.Process.Signal(syscall.SIGCONT))

			if c.refusal == "" {
				job.exits(0)
			} else {
				job.exits(125, c.refusal)
				s.holds("a/one", "old\n")
				if mend == nil {
					return
				}
				mend()
				s.ok("land", "api", "coder")
			}
			s.madeBy(map[string]string{"a/one": "coder", "b/two": "coder"})
		})
	}
}

// awaitDone waits until the only keeper has told its links that its program has ended.
func (u *user) awaitDone() {
	u.Helper()
	link, err := keeper.Dial(keeper.Sockets(u.paths)[0])
	u.must(err)
	defer link.Close()
	_, err = link.Greeting()
	u.must(err)
	for status := (keeper.Status{}); !status.Done; {
		status, err = link.Next()
		u.must(err)
	}
}

func TestAShortageOfMemoryMakesNoDraftCooperative(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	ended := u.traceSupervisor("-P", "/proc/self/exe", "-e", "inject=execve:error=ENOMEM") // That starts the trial mount.
	u.start("", "attach", "api", "coder", "--draft").exits(1, "cannot allocate memory")
	u.ok("server", "stop")
	ended()

	u.ok("attach", "api", "coder", "--draft")
	u.contains(u.ok("turn", "api", "coder", "--", "pwd"), u.project+"\n")
}

func TestAPaneSaysThatItsCommandsWorkHasNotLanded(t *testing.T) {
	s := withTwoFolders(t)
	s.ok("attach", "api", "coder", "--draft", "--check", "exit 3")
	s.ok("turn", "api", "coder", "--pane", "job", "--", "touch", "work")
	s.ok("pane", "wait", "api", "job")
	s.contains(s.ok("pane", "read", "api", "job"), "[exit 0]\n[has not landed: the check `exit 3` exited 3]")
}

func TestDraftsSurviveAStopARestartAndAReboot(t *testing.T) {
	s := withTwoFolders(t)
	s.ok("attach", "api", "coder", "--draft")
	var paths []string
	for i, blow := range []func(){
		func() { s.ok("stop", "api"); s.ok("start", "api") },
		func() { s.ok("server", "restart"); s.ok("pane", "close", "api", "job") },
		func() { s.ok("server", "stop", "--force") },
		s.reboot,
	} {
		paths = append(paths, fmt.Sprint("work", i))
		s.ok("turn", "api", "coder", "--pane", "job", "--", "sh", "-c", `touch $0; echo $0 >>.env; echo "made $0"; cat`, paths[i])
		s.paneShows("job", "made "+paths[i])
		blow()
		s.start("", "rm", "api").exits(1, "has not landed")
		s.coderStands(control.DraftUnlanded, paths...)
	}
	s.contains(s.ok("turn", "api", "coder", "--", "cat", ".env"), "A=1\nwork0\nwork1\nwork2\nwork3\n")
	s.story("1 coder: added work0, added work1, added work2, added work3")
}

func TestALandingThatACrashCutShortWaitsForRoomOnTheDisk(t *testing.T) {
	u := newUser(t)
	disks := u.stateOnSmallDisk()
	u.inProject("mkdir a b; echo old >a/one; echo old >b/two")
	s := openStudio(u)
	s.reviewed("coder")
	s.turn("coder", changeBoth)
	dead := s.dieAtRename(filepath.Join(s.project, "b"))
	s.start("", "land", "api", "coder").exits(1, "died")
	dead()
	free := disks.fill(s.paths.StateDir, 0)
	s.write("poem", "saved while it was down\n")
	s.start("", "land", "api", "coder").exits(1, "landing of coder's draft", "free some space")

	free()
	s.eventually("the sandbox to be restored", func() bool { return s.command("turns", "api").Run() == nil })
	s.holds("a/one", "old\n")
	s.ok("land", "api", "coder")
	s.isTidy()
	s.madeBy(map[string]string{"a/one": "coder", "b/two": "coder", "poem": ""})
}
