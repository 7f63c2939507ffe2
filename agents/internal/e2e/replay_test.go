package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

// sampleCode has colours, tabs, wide characters, marks, and lines that wrap.
func sampleCode() string {
	var code strings.Builder
	for i := range 60 {
		fmt.Fprintf(&code, "/* part %d: 世界 cafe\u0301 %s*/\nint f%[1]d(void) {\n\treturn puts(\"text %[1]d\\n\");\n}\n", i, strings.Repeat("宽 wide ", i%7*3))
	}
	return code.String()
}

func TestReplayVim(t *testing.T) {
	u := newUser(t)
	u.need("tmux", "vim")
	u.write("a.c", sampleCode())
	s := u.session("vim", "-u", "NONE", "-i", "NONE", "-N", "-n", "-c", "syntax on | set number cursorline laststatus=2", "a.c")
	s.scene("", "part 2:")
	for i, keys := range []string{
		"\x06", "\x05\x05\x05", "\x19\x19", "3dd", "Onew 世界 line\x1b", "/return\r:set hlsearch\r", ":colorscheme desert\r", ":split\r\x04",
		":vsplit\rG", "\x19\x19\x19", ":set termguicolors\r", "Vkkk>", ":only\r:set nowrap\r9zl",
	} {
		s.scene(fmt.Sprintf("%s:echo 'step' %d\r", keys, i), fmt.Sprintf("step %d", i))
	}
	s.press(":q!\r")
	s.cut("vim to leave", func(string, []byte) bool { return !s.term.Modes().AltScreen })
	u.replay(s.scenes, u.sameScreen)
	u.replay(ruled(s.scenes), u.sameScreen)
}

func TestReplayLess(t *testing.T) {
	u := newUser(t)
	u.need("tmux", "less")
	u.write("a.c", strings.ReplaceAll(sampleCode(), "return", "\x1b[1;38;5;208mreturn\x1b[m"))
	s := u.session("less", "-R", "-Psfrom %lt;", "a.c")
	s.scene("", "from 1;")
	s.scene("jjj", "from 4;")
	s.scene("kk", "from 2;")
	s.scene("/part 30\r", "from 121;")
	s.scene("100g", "from 100;")
	s.scene("G", "text 59")
	s.scene("g", "from 1;")
	s.press("q")
	s.cut("less to leave", func(string, []byte) bool { return !s.term.Modes().AltScreen })
	u.replay(s.scenes, u.sameScreen)
	u.replay(ruled(s.scenes), u.sameScreen)
}

func TestReplayHtop(t *testing.T) {
	u := newUser(t)
	u.need("tmux", "htop")
	s := u.session("htop", "--readonly", "--pid", fmt.Sprint(os.Getpid()))
	s.scene("", "Quit")
	s.scene("t", "List")
	s.scene("h", "Released under")
	s.scene(" ", "Quit")
	s.scene("\x1bOQ", "Display options")
	s.scene("\x1b[21~", "Quit")
	s.scene("/e2e", "Search: e2e")
	u.replay(s.scenes, u.sameScreen)
	u.replay(ruled(s.scenes), u.sameScreen)
}

func TestReplayBash(t *testing.T) {
	u := newUser(t)
	u.need("tmux", "bash")
	u.write("a.c", sampleCode())
	u.env = append(u.env, `PS1=\[\e[1;32m\]\#\[\e[m\]> `)
	s := u.session("bash", "--norc", "--noprofile")
	s.scene("", "1>")
	s.scene("grep --color=always -n part a.c\r", "2>")
	s.scene("echo "+strings.Repeat("世界 word ", 20)+"last", "last")
	s.scene("\x01\x1bf inserted", "echo inserted")
	s.scene("\x1bd\x1bd\x1bd more", "inserted more")
	s.scene("\r", "3>")
	s.scene("\x12grep", "`grep'")
	s.scene("\x05 | tail -3\r", "4>")
	s.scene(`printf '\e[4:3;58;5;9mcurly\e[0;3;9;38;2;1;2;3;44m direct\e[K\e[m\n'`+"\r", "5>")
	s.scene("\x1b[200~echo one\recho two\x1b[201~", "echo two")
	s.scene("\r", "7>")
	s.scene("\x0cecho cleared\r", "8>")
	u.replay(s.scenes, u.sameScreenAndHistory)
}

// sceneBreak parts the scenes of a recording.
const sceneBreak = "\x00scene\x00"

func recordingOf(cli string) string { return "../terminal/vt/testdata/" + cli + ".gz" }

func TestReplayAgentCLIs(t *testing.T) {
	for _, cli := range []string{"claude", "codex", "gemini", "opencode"} {
		t.Run(cli, func(t *testing.T) {
			u := newUser(t)
			u.need("tmux")
			packed, err := os.ReadFile(recordingOf(cli))
			u.must(err)
			unpacker, err := gzip.NewReader(bytes.NewReader(packed))
			u.must(err)
			recording, err := io.ReadAll(unpacker)
			u.must(err)
			scenes := bytes.Split(recording, []byte(sceneBreak))
			u.replay(ruled(scenes), u.sameScreen)
			// Codex redraws by erasing from the top, and tmux would keep each stale screen.
			u.replay(scenes, u.sameScreenAndHistory, "scroll-on-clear", "off")
		})
	}
}
