package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

// A session is a program on a PTY, whose output is cut into scenes to be replayed.
type session struct {
	*screen
	scenes [][]byte
	taken  int // how much of the output is in scenes
}

func (u *user) session(program string, args ...string) *session {
	u.Helper()
	s := &screen{user: u, cmd: exec.Command(program, args...), term: vt.New(replayCols, replayRows, 1000), closed: make(chan struct{}), changed: make(chan struct{}, 1)}
	s.cmd.Dir, s.cmd.Env = u.project, u.env
	var err error
	s.master, err = pty.StartWithSize(s.cmd, &pty.Winsize{Cols: replayCols, Rows: replayRows})
	u.must(err)
	go s.pump()
	u.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		<-s.closed
	})
	return &session{screen: s}
}

// unfinished matches a sequence that a read has cut short.
var unfinished = regexp.MustCompile(`\x1b([ -/]*|\[[ -?]*|[\]P_][^\a\x1b]*\x1b?)$`)

// cut ends a scene when the screen and the scene's output are as awaited.
func (s *session) cut(what string, reached func(text string, output []byte) bool) {
	s.Helper()
	s.until(what, func(text string) bool {
		output := s.raw[s.taken:]
		if !reached(text, output) || unfinished.Match(output) || !bytes.HasSuffix(bytes.ToValidUTF8(output, nil), output[max(len(output)-1, 0):]) {
			return false
		}
		s.scenes, s.taken = append(s.scenes, bytes.Clone(output)), len(s.raw)
		return true
	})
}

// scene presses keys, and ends a scene when some text shows.
func (s *session) scene(keys, shows string) {
	s.Helper()
	s.press(keys)
	s.cut(fmt.Sprintf("%q", shows), func(text string, _ []byte) bool { return strings.Contains(text, shows) })
}

// replay plays scenes to our emulator and to tmux, and has each pair of screens judged.
func (u *user) replay(scenes [][]byte, judge func(scene int, ours, theirs snapshot), tmuxOptions ...string) {
	u.Helper()
	term, other := vt.New(replayCols, replayRows, 1000), u.startTmux()
	if len(tmuxOptions) > 0 {
		other.run(append([]string{"set", "-g"}, tmuxOptions...)...)
	}
	for i, output := range scenes {
		_, _ = term.Write(output)
		judge(i, snapshotOf(term), other.show(output))
	}
}

// ruled returns the scenes with a rule drawn down the last column after each, which
// makes tmux tell the colour of the blanks before it.
func ruled(scenes [][]byte) (all [][]byte) {
	term := vt.New(replayCols, replayRows, 0)
	for _, output := range scenes {
		_, _ = term.Write(output)
		_, top := term.Lines()
		rule := []byte("\x1b7\x1b[m")
		for y := range replayRows {
			if ansi.StringWidthWc(term.RowText(top+y)) < replayCols {
				rule = fmt.Appendf(rule, "\x1b[%d;%dH|", y+1, replayCols)
			}
		}
		rule = append(rule, "\x1b8"...)
		_, _ = term.Write(rule)
		all = append(all, slices.Concat(output, rule))
	}
	return all
}

func (u *user) noDifferences(scene int, found []string) {
	u.Helper()
	if len(found) > 0 {
		u.Errorf("scene %d differs:\n%s", scene, strings.Join(found, "\n"))
	}
}

func (u *user) sameScreen(scene int, ours, theirs snapshot) {
	u.Helper()
	u.noDifferences(scene, ours.differences(theirs))
}

func (u *user) sameScreenAndHistory(scene int, ours, theirs snapshot) {
	u.Helper()
	u.noDifferences(scene, append(ours.differences(theirs), ours.historyDifferences(theirs)...))
}
