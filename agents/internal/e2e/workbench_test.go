package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/baton/baton/agents/control"
)

func TestEverythingByKeyboard(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {120, 36}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			u := newUser(t)
			u.hasOnly("tee", "sleep") // The attach dialog would preselect an agent CLI of this machine's.
			s := u.terminal(size[0], size[1]).sees("This folder has no sandbox yet")
			s.insist(escape, "This folder has no sandbox yet").press("n", "a/b")
			s.press(enter).sees("cannot be the name")
			s.press("\x15api", enter).sees("No agents attached", "files only").aligned()

			s.press("a", enter, "a", tab, right, enter).sees("coder", "reviewer", "read-only")
			s.press("r").sees("reviewer is read-only and takes no turns")
			s.press("m").sees("reviewer is now read_write")
			s.press("g").sees("holds 0:0")
			s.press(up, "r", "echo made by $BATON_AGENT | tee out", enter).sees("Let api run commands on this host?").aligned()
			s.insist("y", "Let api run").sees("waiting for the turn", "1 waiting", "not isolated")
			s.press("t")
			u.awaitLine("reviewer", control.Operator, "coder")
			s.press("e").sees("◆ operator")
			s.press("e").sees("made by coder", "exit 0", "The turn is free")
			u.awaitFile("out", "made by coder\n")

			s.press("r", "sleep 999", enter).sees("holds 0:0")
			s.press("e").sees("End coder's turn now?", "sleep 999").press("y").sees("released by force")
			s.press("o", "echo typed $((6*7))", enter).sees("typed 42", inPane) // No second question, and no key lost.
			s.press(leave, "x").sees("Close shell?").press("y").sees("closed shell")
			s.press("d").sees("Detach coder?").press("y").sees("detached coder")
			s.press(":", "stop s", enter).sees("Stop api?").press("y").sees("stopped api")
			if sb := u.show(); sb.State != control.SandboxStopped || len(sb.Agents) != 1 || len(sb.Panes) != 1 {
				t.Errorf("got %+v", sb)
			}
			s.press("S").sees("started api").press("?").sees("Give turn to agent", "Quit; all keeps running").press(escape)
			s.press("D").sees("Forget api?").press("y").sees("No sandboxes yet").press("q").exits(0)
		})
	}
}

// hasOnly leaves baton and some programs in the user's PATH.
func (u *user) hasOnly(programs ...string) {
	u.Helper()
	dir := u.TempDir()
	for _, program := range programs {
		path, err := exec.LookPath(program)
		u.must(err)
		u.must(os.Symlink(path, filepath.Join(dir, program)))
	}
	u.env = append(u.env, "PATH="+binDir+":"+dir)
}

func TestVimSurvivesQuittingTheWorkbench(t *testing.T) {
	u := withSandbox(t)
	u.need("vim")
	s := u.terminal(120, 36).sees("No panes are open")
	s.press("o", "vim -u NONE -i NONE -N notes.txt", enter).sees("[New")
	s.press("ifirst 世界").cursorAfter("first 世界").aligned()
	s.press(leave, "q").exits(0)

	s = u.terminal(80, 24, "open", "api", "shell").sees("first 世界", inPane)
	// vim can miss a resize that comes while it is busy, and :mode has it ask the terminal.
	s.press(" second").cursorAfter("first 世界 second").press(escape, ":mode | echo &columns . 'x' . &lines", enter).sees("78x16")
	s.press(leave, "z", enter).seesNo("Agents").sees(inPane)
	u.eventually("vim to learn its size", func() bool {
		s.press(":mode | call writefile([&lines], 'lines')", enter)
		return u.read("lines") == "20\n"
	})
	s.press(":wq", enter).sees("prompt>")
	u.awaitFile("notes.txt", "first 世界 second\n")
}

func TestLessAndHtop(t *testing.T) {
	u := withSandbox(t)
	u.need("less", "htop")
	s := u.terminal(120, 36).sees("No panes are open")
	s.press("o", "seq -f 'line %g.' 500 >text; less text", enter).sees("line 1.", "line 23.")
	s.press(down, down).sees("line 25.").mouse(65, "line 20.").sees("line 28.")
	s.press("G").sees("line 500.", "(END)").press("q").seesNo("line 500.")
	s.press("htop", enter).sees("Mem[", "F10Quit").aligned()
	s.click("Setup").sees("Display options").press("\x1b[21~").sees("F10Quit").press("\x1b[21~").seesNo("F10Quit")
}

func TestColourWideCharactersAndScrollback(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `seq -f 'row %g.' 300; read x; printf '\033[1;38;5;196mred\033[m\n%076d世界\n%077d➡️x\n' 0 0; read x; seq -f 'new %g.' 50; cat`)
	s := u.terminal(80, 24, "open", "api", "p").sees("row 300.").press(enter).sees("red", "界", "x").aligned()
	_, y := s.find("┃red")
	s.until("a bold red word", func(string) bool {
		_, top := s.term.Lines()
		return strings.Contains(string(s.term.AppendStyled(nil, top+y, 80)), "\x1b[0;1;38;5;196mred")
	})

	s.press(leave, pageUp, pageUp).sees("row 270.", "30 of")
	u.ok("pane", "send", "api", "p", "--enter")
	s.sees("81 of", "row 270.") // It holds its place during output.
	s.press(enter, "k").sees("new 50.").mouse(64, "new 50.").sees("3 of")
}

func TestKeysReachTheProgram(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `stty raw -echo; printf '\033[?1h\033[?2004hready'; cat >keys`)
	s := u.terminal(120, 36, "open", "api", "p").sees("ready")
	const asTyped = "qQ?é世 \x03\x1a\x04\x00\t\r\x7f\x1bb\x1b[Z\x1b[1;5C\x1b[3~\x1bOP\x1b[15;2~\x1b[5~\x1b[200~pasted\x1b[201~"
	s.press(asTyped, up, leave, leave, "!")
	u.awaitFile("keys", asTyped+"\x1bOA"+leave+"!")
}

func TestKeysMeantForAnEndedProgramDoNothing(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", "read x")
	s := u.terminal(80, 24, "open", "api", "p").sees(inPane).press(enter).sees("The program has ended")
	s.press("xq", enter).sees(atKeys, "[p ✓]")
}

func TestMouseAndFilter(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.ok("new", "web", u.temp)
	u.pane("one", "echo first pane; cat")
	u.pane("two", "echo second pane; cat")
	s := u.terminal(120, 36).sees("first pane")
	s.click(" two ").click("second pane  ").sees(inPane)
	s.click("planner  ").click("3 Turn").click("g give  ")
	u.awaitLine("planner")
	s.click("web").sees("No agents attached")
	s.press("/", "ai").sees("/ai", "planner").seesNo("web").press(escape).sees("web")
	s.press("5", "/", "coder", enter).sees("was attached").seesNo("opened pane")
}

func TestRefusalsShowAndStayText(t *testing.T) {
	u := withSandbox(t)
	u.ok("attach", "api", "reviewer", "--mode", "read_only")
	wide, narrow := u.terminal(120, 36).sees("was attached"), u.terminal(80, 24).press("5").sees("was attached").press("2").sees("reviewer", "Turn")
	u.start("", "turn", "api", "reviewer", "--", "\x1b[?1049l").exits(125)
	for _, s := range []*screen{wide, narrow} {
		s.sees("refused (read-only):", `"\x1b[?1049l"`).aligned()
	}
}

func TestTooSmallTerminal(t *testing.T) {
	u := withSandbox(t)
	s := u.terminal(79, 24).sees("too small", "79x24", "80x24")
	s.resize(80, 24).sees("Agents").aligned().resize(200, 60).sees("Activity", "Sandboxes").aligned()
	s.resize(20, 5).sees("small").press(ctrlC).exits(0)
}

// Lip Gloss asks tmux for its colours before the workbench listens for a new size.
func TestAResizeDuringStartUpCounts(t *testing.T) {
	u := withOwnPath(t)
	u.ok("new", "api", consent)
	u.installs("tmux", `exec </dev/tty; set -- $(/bin/stty size); /bin/stty cols $(($2 - 1))`)
	u.env = append(u.env, "TMUX=outer")
	s := u.terminal(79, 24).sees("too small")
	rows, cols, err := pty.Getsize(s.master)
	if err != nil || cols == 79 {
		t.Fatalf("tmux was not asked, so nothing has resized the terminal: %v", err)
	}
	s.sees(fmt.Sprintf("it is %dx%d", cols, rows))
}

func TestAProgramIsSignalledOfItsNewSize(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `trap 'echo "told $(stty size)"' WINCH; echo ready; while :; do sleep 0.05; done`)
	u.paneShows("p", "ready")
	u.terminal(80, 24).sees("told 16 78").press("z").sees("told 20 78")
}

func TestTypistKeepsTheSize(t *testing.T) {
	u := withSandbox(t)
	u.ok("pane", "open", "api", "p")
	typist := u.terminal(120, 36, "open", "api", "p").sees(inPane).press("echo one; stty size", enter).sees("32 82")
	onlooker := u.terminal(80, 24).sees("32 82")
	u.ok("pane", "send", "api", "p", "echo $(stty size) still", "--enter")
	typist.sees("32 82 still")
	u.must(onlooker.cmd.Process.Signal(syscall.SIGTERM))
	onlooker.exits(0)
}

func TestWorkbenchOutlivesTheSupervisor(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", "echo ready; cat >typed")
	s := u.terminal(120, 36, "open", "api", "p").sees("ready")
	u.crashSupervisor()
	s.sees("the supervisor restarted", inPane).press("hello", enter)
	u.awaitFile("typed", "hello\n")

	u.ok("server", "stop")
	s.sees("The supervisor was stopped")
	u.contains(u.ok("server", "status"), "not running")
}

func TestLeaveKeyIsConfigurable(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", "cat")
	u.must(os.WriteFile(u.paths.ConfigFile, []byte("keys.leave_pane = 'ctrl+g'\n"), 0o600))
	u.terminal(80, 24, "open", "api", "p").sees("ctrl+g back").press(leave).sees("^]").press("\x07", "q").exits(0)
}

func TestQuittingTheDemoLeavesNothingBehind(t *testing.T) {
	u := newUser(t)
	u.terminal(80, 24, "demo").sees("demo 2/11", "3 at work", "Log each upload").press("q").exits(0)
	if left, _ := os.ReadDir(u.temp); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestKeysMeantForSomethingElseDoNothing(t *testing.T) {
	u := newUser(t)
	u.ok("new", "api")
	u.ok("new", "web", u.temp, consent)
	u.ok("attach", "api", "coder")
	u.ok("attach", "web", "coder")
	s := u.terminal(120, 36).sees("coder").press("o", "python3 -V", enter).sees("Let api run").insist(escape, "Let api run")
	if u.show().HostCommands {
		t.Error("typing ahead gave consent")
	}
	s.press("r", "touch wrong").sees("touch wrong")
	u.ok("rm", "api")
	s.sees("sandbox api has gone").seesNo("touch wrong")
}

func TestThePickerOffersTheInstalledAgents(t *testing.T) {
	u := withSandbox(t)
	u.hasOnly()
	settings := "[profiles.scribe]\ncommand = ['/bin/sh', '-c', 'echo I am $BATON_AGENT; read _']\n[profiles.absent]\ncommand = ['no-such-program']\n"
	u.must(os.WriteFile(u.paths.ConfigFile, []byte(settings), 0o600))
	s := u.terminal(80, 24).sees(atKeys).press("a").sees("○ none   ● scribe ").seesNo("absent")
	s.press(enter).sees("I am coder", inPane).press(leave, "q").exits(0)
	u.start("", "attach", "api", "other", "--profile", "claude").exits(1, "claude is not installed", "npm install")
	if agents := u.show().Agents; len(agents) != 1 || agents[0].Profile != "scribe" {
		t.Errorf("attached: %+v", agents)
	}
}

func TestTheWorkbenchEndsWithATerminalThatSendsNoSignal(t *testing.T) {
	u := withSandbox(t)
	master, slave, err := pty.Open()
	u.must(err)
	u.must(pty.Setsize(master, &pty.Winsize{Cols: 80, Rows: 24}))
	cmd := u.command("open", "api")
	cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = slave, slave, &syscall.SysProcAttr{Setsid: true}
	u.must(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	slave.Close()
	_, err = master.Read(make([]byte, 1))
	u.must(err)
	master.Close()
	u.eventually("the workbench to end", func() bool { return !alive(cmd.Process.Pid) })
}
