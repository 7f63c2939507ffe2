package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

const (
	left       = "\x1b[D"
	shiftEnter = "\x1b[13;2u"
	// rawKeys follows a printf of modes, and keeps what the program then reads.
	rawKeys = "; stty raw -echo; printf ready; cat >keys"
)

func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func (s *screen) wasSent(sequence string) *screen {
	s.Helper()
	return s.until(fmt.Sprintf("%q to be sent", sequence), func(string) bool { return bytes.Contains(s.raw, []byte(sequence)) })
}

func (s *screen) copies(text string) *screen {
	s.Helper()
	return s.wasSent("\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)))
}

// reports waits for the terminal to be asked for key releases and all motion, or for neither.
func (s *screen) reports(everything bool) *screen {
	s.Helper()
	return s.until(fmt.Sprint("releases and motion to be ", everything), func(string) bool {
		modes := s.term.Modes()
		return (modes.KittyKeys&2 != 0) == everything && (modes.Mouse == vt.MouseMotion) == everything
	})
}

func (s *screen) clicks(times int, on string) *screen {
	s.Helper()
	x, y := s.find(on)
	return s.press(strings.Repeat(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<0;%[1]d;%[2]dm", x+1, y+1), times))
}

func (s *screen) drag(from, to string) *screen {
	s.Helper()
	x, y := s.find(from)
	toX, toY := s.find(to)
	return s.press(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<32;%d;%dM\x1b[<0;%[3]d;%[4]dm", x+1, y+1, toX+len(to), toY+1))
}

func TestKittyKeysMotionAndFocusReachTheProgram(t *testing.T) {
	for name, quit := range map[string]func(*screen){
		"quit":    func(s *screen) { s.press(leave).reports(false).press("q") },
		"SIGTERM": func(s *screen) { s.must(s.cmd.Process.Signal(syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t)
			u.pane("p", `printf '\033[>7u\033[?1003h\033[?1006h\033[?1004h'`+rawKeys)
			s := u.terminal(120, 36).sees("ready").reports(false).press(enter).reports(true)
			// Super, Hyper and Meta; a repeat and a release; f13, the keypad, alt+>; the focus.
			const asTyped = shiftEnter + "\x1b[97;9u\x1b[97;17u\x1b[97;33u" + "\x1b[97;5:2u\x1b[97;5:3u" + "\x1b[57376u\x1b[57414u\x1b[46:62;4u" + "\x1b[O\x1b[I"
			x, y := s.find("ready")
			mouse := func(x, y int) string {
				return fmt.Sprintf("\x1b[<35;%d;%dM\x1b[<128;%[1]d;%[2]dM\x1b[<128;%[1]d;%[2]dm\x1b[<66;%[1]d;%[2]dM", x+3, y+2)
			}
			s.press(asTyped, mouse(x, y))
			u.awaitFile("keys", "\x1b[I"+asTyped+mouse(0, 0))
			quit(s)
			s.exits(0)
		})
	}
}

func TestChordsOfOtherLayoutsReachAPlainProgram(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", ":"+rawKeys)
	s := u.terminal(80, 24, "open", "api", "p").sees("ready")
	s.press("\x1b[46:62;4u", "\x1b[1089::99;5u", shiftEnter, "\x1b[93::61;5u").sees(atKeys) // alt+>, a Cyrillic ctrl+c, Dvorak's ctrl+]
	u.awaitFile("keys", "\x1b>\x03\r")
}

func TestAQuickEscapeIsAltOnlyIfTheTerminalSaysSo(t *testing.T) {
	for name, c := range map[string]struct{ typed, want string }{
		"plain terminal": {"\x1b[?0u" + "\x1b:" + "\x1b" + leave, "\x1b:\x1b"},
		"kitty terminal": {"\x1b[?1u" + "\x1b[120;3u" + leave, "\x1b[27;3;120~"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t)
			u.pane("p", `printf '\033[>4;2m'`+rawKeys) // modifyOtherKeys, as vim sets it.
			u.terminal(80, 24, "open", "api", "p").sees("ready").press(c.typed).sees(atKeys)
			u.awaitFile("keys", c.want)
		})
	}
}

func TestShiftEnterAndCopyingInsideTmux(t *testing.T) {
	u := withSandbox(t)
	u.need("tmux")
	u.pane("p", `printf '\033[>1u'`+rawKeys)
	dir, err := os.MkdirTemp("", "tmux") // A socket's path must be short.
	u.must(err)
	tmux := []string{"tmux", "-S", filepath.Join(dir, "s"), "-f", filepath.Join(dir, "conf")}
	u.must(os.WriteFile(tmux[4], []byte("set -s extended-keys on\nset -g status off\n"), 0o600))
	t.Cleanup(func() {
		_ = exec.Command(tmux[0], append(tmux[1:], "kill-server")...).Run()
		os.RemoveAll(dir)
	})
	u.prefix = slices.Concat(tmux, []string{"new-session"})
	s := u.terminal(80, 24, "open", "api", "p")
	u.prefix = nil
	s.sees("ready").press(shiftEnter)
	u.awaitFile("keys", shiftEnter)
	s.press(leave, "vy").wasSent(base64.StdEncoding.EncodeToString([]byte("ready"))[:6])
}

func TestAProgramLearnsTheTerminalsColours(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `echo waiting; read _; stty raw -echo; printf '\033]11;?\007'; cat >keys`)
	s := u.terminal(80, 24, "open", "api", "p").sees("waiting")
	s.wasSent("\x1b]11;?").press(leave).sees(atKeys) // By now the emulator has given its own answer.
	s.press("\x1b]11;rgb:1212/3434/5656\a", enter, enter)
	u.eventually("the colour", func() bool { return strings.Contains(u.read("keys"), "1212/3434/5656") })
}

func TestPastingFromTheTerminal(t *testing.T) {
	u := withSandbox(t)
	twelve, big := strings.Repeat("a line\r", 12), strings.Repeat("0123456789", 500_000)
	u.pane("p", fmt.Sprintf(`stty raw -echo; printf '\033[?2004hon.'; head -c %d >first; printf '\033[?2004loff.'; head -c %d >second; printf deaf.; sleep 999`,
		len(pasted(twelve)), len(twelve+big)))
	s := u.terminal(120, 36, "open", "api", "p").sees("on.").press(pasted(twelve)).sees("off.")
	s.press(pasted(twelve), pasted(big)).sees("deaf.")
	if u.read("first") != pasted(twelve) || u.read("second") != twelve+big {
		t.Errorf("it read %q, and then %d bytes", u.read("first"), len(u.read("second")))
	}
	s.press(pasted(big), leave, "?").sees("Give turn to agent").press(escape).sees("the rest was not sent")
}

func TestAScriptWaitsForTheTypistsLine(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `while read -r line; do echo "<$line>"; done`)
	s := u.terminal(80, 24, "open", "api", "p").sees(inPane).press("half a").sees("half a")
	script := u.start("", "pane", "send", "api", "p", "scripted", "--enter")
	s.press(" line", enter).sees("<half a line>", "<scripted>")
	script.exits(0)
}

func TestTitlesBellsAndLinks(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `read _; printf '\033]0;✳ Claude Code\007\033]8;;https://example.com/\033\\%0300d\033]8;;\033\\ done\n' 0; read _; printf '\007'; cat`)
	s := u.terminal(80, 24, "open", "api", "p").sees(inPane).press(enter).sees("┗━ ✳ Claude Code", " done").aligned()
	linksOnlyZeros := func(text string) bool {
		_, top := s.term.Lines()
		var linked string
		for y := range 24 {
			for _, part := range strings.Split(string(s.term.AppendStyled(nil, top+y, 80)), "\x1b]8;")[1:] {
				if strings.Contains(part, "example.com") {
					linked += part
				}
			}
		}
		return strings.Count(text, "Claude Code") <= 1 && strings.Contains(linked, "000") && !strings.ContainsAny(linked, "┃│━▸")
	}
	s.until("a link on the zeros alone", linksOnlyZeros)
	s.until("the bell to be quiet", func(string) bool { return !s.term.TakeBell() })
	s.press(enter).until("the bell", func(string) bool { return s.term.TakeBell() })
	s.press(leave, ":").sees("Attach agent").until("no link on the dialog", linksOnlyZeros)
}

func TestReadingByKeyboard(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `echo first needle here; seq 100; echo second needle; seq 101 200; cat >typed`)
	s := u.terminal(80, 24, "open", "api", "p").sees("200")
	s.press(leave, "v").sees("READING", "/ search", "y copy", "esc done")
	s.press("/absent", enter).sees("is not in this pane")
	s.press("/needle", enter).cursorAfter("┃second ").press("n").cursorAfter("┃first ")
	s.press("v$").sees("selecting").press("y").copies("needle here").sees("copied 11 characters", inPane, "200")
	s.press("back", enter) // It returns to the typing that it came from.
	u.awaitFile("typed", "back\n")

	s.press(leave, "0", "/second", enter, "Vjy").sees("copied 2 lines").seesNo(inPane)
	s.press("vg").sees("first needle").press("?").sees("Older, newer match").press(escape, escape).sees(atKeys, "200")
}

func TestSelectingWithTheMouseStartsNoTyping(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `echo one two three; echo four five; printf '\033[?1002h'`+rawKeys)
	s := u.terminal(120, 36).sees("ready")
	s.drag("three", "four").copies("three\nfour").sees("copied 2 lines")
	s.clicks(2, "two").copies("two").sees("copied 3 characters").seesNo(inPane)
	s.clicks(3, "five").copies("four five")
	s.press("?").sees("Give turn to agent").press(escape).seesNo("Give turn to agent")
	s.click("one two").sees(inPane).press("k")
	u.awaitFile("keys", "k")
}

func TestProgramsSetTheClipboardAsTheSettingSays(t *testing.T) {
	for setting, allowed := range map[string][2]bool{"never": {false, false}, "focused": {false, true}, "always": {true, true}} {
		t.Run(setting, func(t *testing.T) {
			u := withSandbox(t)
			u.must(os.WriteFile(u.paths.ConfigFile, []byte("clipboard = '"+setting+"'\n"), 0o600))
			u.pane("p", `echo ready; while read -r text; do printf '\033]52;c;%s\007' "$text"; done`)
			// The border shows the command, with its "ready", before the workbench views the pane and can be asked to copy.
			s := u.terminal(120, 36).sees("│ready")
			for i, text := range []string{"unasked", "asked for"} {
				encoded := base64.StdEncoding.EncodeToString([]byte(text))
				if u.ok("pane", "send", "api", "p", encoded, "--enter"); allowed[i] {
					s.copies(text).sees(fmt.Sprintf("p copied %d characters", len(text)))
				} else {
					s.sees("set the clipboard").until("no copy", func(string) bool { return !bytes.Contains(s.raw, []byte("\x1b]52;")) })
				}
				s.press(enter).seesNo("set the clipboard").sees(inPane).press(leave, enter)
			}
		})
	}
}

func TestSplitting(t *testing.T) {
	u := withSandbox(t)
	u.ok("new", "web", u.temp)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		u.pane(name, `seq 50; echo pane `+name+`.; while read -r _; do echo "`+name+` is $(stty size)"; done`)
	}
	s := u.terminal(80, 24).sees("pane a.").press("-").sees("there is no split")
	s.press("|").sees("pane a.", "pane b.", "[b]").aligned().press(enter, enter).sees("b is 16 38")
	u.ok("pane", "send", "api", "a", "--enter")
	s.sees("a is 16 38").mouse(64, "pane a.").sees("↑ 3 of", "b is 16 38", inPane)
	s.press(leave, "||").sees("pane c.", "pane d.").aligned().press("|").sees("four panes are the most")
	s.press("]").sees("pane e.").seesNo("pane d.").press(left).sees("[c]")
	s.click("pane e.").sees("[e]", inPane).press(enter).sees("e is 7 38")

	s.press(leave, "1", down).sees("No panes are open").press(up).sees("[e]", "pane c.", "pane b.")
	s.press("0z").seesNo("Agents").sees("pane c.").aligned().press("z").seesNo("pane c.").press(enter, enter).sees("e is 20 78")
	s.press(leave, "z").sees("Agents", "pane c.")
	u.ok("pane", "close", "api", "e")
	s.seesNo("pane e.").sees("[c]").aligned().press("--").seesNo("pane c.").seesNo("pane b.").press(enter, enter).sees("a is 16 78")
}

func TestTheLayoutSurvivesQuitting(t *testing.T) {
	u := withSandbox(t)
	open := func(names ...string) {
		for _, name := range names {
			u.pane(name, "printf 'pane %s.' "+name+"; cat")
		}
	}
	open("a", "b", "c", "d")
	idle := u.terminal(80, 24).sees("[a]")
	u.terminal(120, 36).sees("[a]").press("]||", left, "q").exits(0)
	idle.sees("[a]").seesNo("pane c.").press("q").exits(0)
	u.ok("pane", "restart", "api", "c")
	u.ok("server", "restart")

	watcher := u.terminal(120, 36, "open", "api", "--watch").sees("pane b.", "[c]", "pane d.")
	watcher.press("--").seesNo("pane b.").press("q").exits(0)
	first, second := u.terminal(120, 36).sees("pane b.", "[c]", "pane d."), u.terminal(120, 36).sees("[c]")
	first.press(right).sees("[d]")
	second.press("--").seesNo("pane b.").press("q").exits(0)
	first.sees("pane b.", "pane c.", "[d]").press("q").exits(0) // The last to quit has its way.

	u.ok("pane", "close", "api", "d")
	open("d")
	u.terminal(120, 36).sees("[b]", "pane c.").seesNo("pane d.").press("q").exits(0)

	u.ok("rm", "api", "--force")
	u.ok("new", "api", consent)
	open("a", "b", "c")
	u.terminal(120, 36).sees("[a]", "pane a.").seesNo("pane c.")
}

func TestSplittingALonePaneOpensAShell(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", "echo first; cat")
	u.terminal(120, 36).sees("first").press("|", "echo $((6*7)) $(stty size)", enter).sees("first", "42 15 82").aligned()
}

func TestRenamingAndRecording(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", "cat")
	s := u.terminal(80, 24).sees("[p]").press(",", "my build", enter).sees("[my build]")
	s.press(":", "my bu").sees("Go to pane my build (p)").press(escape, "*", enter).sees("[my build REC]")
	cast := u.show().Panes[0].Recording
	s.press(enter, "on tape", enter).sees("on tape").press(leave, "*").sees("recorded to", "[my build]")
	data, err := os.ReadFile(cast)
	if u.must(err); !strings.HasPrefix(cast, u.paths.StateDir) || !bytes.Contains(data, []byte(`"o"`)) {
		t.Errorf("%s holds %s", cast, data)
	}
	s.press(",", enter).sees("[p]")
}

func TestWatchingChangesNothing(t *testing.T) {
	u := withSandbox(t, "coder")
	u.pane("p", `echo ready; while read -r line; do echo "<$line> $(stty size)"; done`)
	u.ok("turn", "api", "coder", "--pane", "work", "--", "echo", "worked")
	finished := func(sb control.Sandbox) bool { return sb.Agents[0].Attention == control.AttentionFinished }
	u.await("coder to finish", finished)

	s := u.terminal(80, 24, "open", "api", "p", "--watch").sees("WATCHING", "ready").aligned()
	s.click("ready").press(enter, leave, leave, pasted("heckle"), "oxRDsgn,*y").press("a").sees("only watches").seesNo(inPane)
	s.press("|").sees("worked").press("?").sees("Read, search, copy").seesNo("Close").press(escape)
	s.press(left, "/ready", enter, "y").copies("ready")
	u.ok("pane", "send", "api", "p", "talk", "--enter")
	s.sees("<talk> 40 120").press("q").exits(0)
	if sb := u.show(); len(sb.Panes) != 2 || sb.Turn != nil || !finished(sb) {
		t.Errorf("got %+v", sb)
	}
}
