//go:build record

package e2e

import (
	"bytes"
	"compress/gzip"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/internal/dev/scripted"
)

var localPath = regexp.MustCompile(`/var/tmp/[\w/-]*|TestRecordCLIs[\w/]*`)

// TestRecordCLIs makes the recordings that TestReplayAgentCLIs plays.
func TestRecordCLIs(t *testing.T) {
	if !isolate(t) {
		return
	}
	for _, cli := range realCLIs {
		t.Run(cli.profile, func(t *testing.T) {
			d := newDesk(t, cli)
			d.env = append(d.env, "COLORTERM=truecolor")
			d.write("count.sh", "seq -f 'line %g of 世界 ✓' 40\n")
			var args []string
			if cli.profile == "codex" {
				args = []string{"--no-daemon", "--no-alt-screen"}
			}
			s := d.session(clis("bin", cli.profile), args...)
			t.Cleanup(func() { _ = syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL) })
			s.scene("", cli.ready)
			for _, step := range []scripted.Step{scripted.Shell("sh count.sh"), scripted.Write("note.go", "package note // 世界"), scripted.Shell("sh count.sh"), {}} {
				script := d.model.Script(step)
				s.repeat("\x15\x1b[200~"+script.Prompt+"\x1b[201~", func(text string) bool { return strings.Contains(text, script.Prompt) })
				s.scene("", script.Prompt)
				s.repeat(enter, func(text string) bool { return strings.Contains(text, script.Done) })
				s.scene("", script.Done)
			}
			s.scene("a draft of 世界 that is long enough to be wrapped in the box where it is typed, and then goes on to its end.", "end.")

			recording := localPath.ReplaceAllFunc(bytes.Join(s.scenes, []byte(sceneBreak)), func(path []byte) []byte {
				return bytes.Repeat([]byte("x"), len(path)) // Widths must stay as they are.
			})
			var packed bytes.Buffer
			packer := gzip.NewWriter(&packed)
			_, _ = packer.Write(recording)
			d.must(packer.Close())
			d.must(os.WriteFile(recordingOf(cli.profile), packed.Bytes(), 0o644))
		})
	}
}

// repeat presses keys until they have an effect, since each CLI drops some.
func (s *session) repeat(keys string, reached func(text string) bool) {
	s.Helper()
	var sent time.Time
	s.eventually("keys to take effect", func() (done bool) {
		time.Sleep(glance)
		s.until("the screen", func(text string) bool {
			done = reached(text)
			return true
		})
		if !done && time.Since(sent) > 3*time.Second {
			s.press(keys)
			sent = time.Now()
		}
		return done
	})
}
