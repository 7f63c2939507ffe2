package providertest

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
)

var commandCases = map[string]func(suite){
	"ExitCodeAndStreams": func(s suite) {
		result, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Script: "cat; echo err >&2; exit 3", Stdin: strings.NewReader("in")})
		if err != nil || result.ExitCode != 3 || string(result.Stdout) != "in" || string(result.Stderr) != "err\n" || result.Truncated {
			s.Errorf("Run = %+v, %v", result, err)
		}
		if result, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Script: "kill -9 $$"}); err != nil || result.ExitCode != 137 {
			s.Errorf("killed by a signal: %+v, %v", result, err)
		}
	},

	"ArgsStayText": func(s suite) {
		const word = `$HOME; "/workspace/a" * /tmp/b '$(id)' \n` + "\n\xff\n"
		result, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Args: []string{"printf", "%s", word}})
		if err != nil || string(result.Stdout) != word {
			s.Errorf("printed %q, %v", result.Stdout, err)
		}
	},

	"DirAndEnv": func(s suite) {
		s.must(s.sb.MkdirAll(s.ctx, "sub"))
		_, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Script: `printf %s "$WORD" > out`, Dir: "/workspace/sub", Env: []string{"WORD=a b"}})
		s.must(err)
		s.wantFile("sub/out", "a b")
	},

	"MissingProgram": func(s suite) {
		_, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Args: []string{"no-such-program"}})
		s.wantErr("Run", err, exec.ErrNotFound)
	},

	"OutputIsCapped": func(s suite) {
		result, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Script: "head -c 3000000 /dev/zero; exit 4", MaxOutput: 100})
		if err != nil || len(result.Stdout) != 100 || !result.Truncated || result.ExitCode != 4 {
			s.Errorf("kept %d bytes, truncated %v, exit %d, %v", len(result.Stdout), result.Truncated, result.ExitCode, err)
		}
	},

	"BackgroundProcessDoesNotDelayTheResult": func(s suite) {
		if got := s.sh("sleep 999 & head -c 200000 /dev/zero"); len(got) != 200000 {
			s.Errorf("got %d bytes", len(got))
		}
		s.sh("head -c 9000000 /dev/zero & head -c 9000000 /dev/zero >&2 &")
	},

	"Timeout": func(s suite) {
		_, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Script: "sleep 999", Timeout: 50 * time.Millisecond})
		s.wantErr("Run", err, sandbox.ErrTimeout)
	},

	"ReadOnly": func(s suite) {
		s.must(s.write("a", "old"))
		const script = `cat a; echo mine >"${TMPDIR:-/tmp}/note"; (echo new >a) || chmod 600 a || rm -f a || mkdir b || echo " refused"`
		cmd := sandbox.Command{ReadOnly: true, Script: script}
		result, err := sandbox.Run(s.ctx, s.sb, cmd)
		if !s.provider.Capabilities().ReadOnly {
			s.wantErr("Run", err, sandbox.ErrUnsupported)
		} else if err != nil || string(result.Stdout) != "old refused\n" {
			s.Errorf("printed %q and %q, %v", result.Stdout, result.Stderr, err)
		} else {
			s.wantFile("/tmp/note", "mine\n")
		}
		s.wantFile("a", "old")
	},

	"EndSurvivors": func(s suite) {
		s.sh("mkfifo alive")
		reader := s.startReady("echo ready; cat alive")
		_, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{EndSurvivors: true, Script: "exec 3>alive; sleep 999 &"})
		s.must(err)
		if code, err := reader.Wait(); code != 0 || err != nil {
			s.Errorf("reader: exit %d, %v", code, err)
		}
	},

	"BytesPassUnchanged": func(s suite) {
		sent := make([]byte, 3<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		result, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Args: []string{"cat"}, Stdin: bytes.NewReader(sent), MaxOutput: len(sent) + 1})
		if err != nil || !bytes.Equal(result.Stdout, sent) {
			s.Errorf("got %d other bytes, %v", len(result.Stdout), err)
		}
	},

	"CtrlCGoesToTheProgram": func(s suite) {
		keys, typist := io.Pipe()
		defer typist.Close()
		screen := newWatcher("ready")
		process, err := s.sb.Start(s.ctx, sandbox.Command{
			Script: `trap 'exit 7' INT; echo ready; while :; do sleep 0.05; done`,
			PTY:    &sandbox.Size{Cols: 80, Rows: 24}, Stdin: keys, Stdout: screen,
		})
		s.must(err)
		s.await(screen)
		_, err = io.WriteString(typist, "\x03")
		s.must(err)
		if code, err := process.Wait(); code != 7 || err != nil {
			s.Errorf("exit %d, %v", code, err)
		}
	},

	"CancellationEndsTheGroup": func(s suite) {
		// The FIFO's reader sees its end only once the grandchild is dead.
		s.sh("mkfifo alive")
		reader := s.startReady("echo ready; cat alive")
		ctx, cancel := context.WithCancel(s.ctx)
		s.ctx = ctx
		process := s.startReady("(trap '' TERM HUP; exec 3>alive; echo ready; sleep 999) & wait")
		cancel()
		_, err := process.Wait()
		s.wantErr("Wait", err, context.Canceled)
		if code, err := reader.Wait(); code != 0 || err != nil {
			s.Errorf("reader: exit %d, %v", code, err)
		}
	},

	"PTY": func(s suite) {
		keys, typist := io.Pipe()
		defer typist.Close()
		screen := newWatcher("30 100")
		process, err := s.sb.Start(s.ctx, sandbox.Command{
			Script: `stty size; read word; while [ "$(stty size)" = "30 100" ]; do sleep 0.05; done; stty size; echo "got $word" >&2`,
			PTY:    &sandbox.Size{Cols: 100, Rows: 30}, Stdin: keys, Stdout: screen,
		})
		s.must(err)
		s.await(screen)
		s.must(process.Resize(sandbox.Size{Cols: 90, Rows: 20}))
		_, err = io.WriteString(typist, "hello\n")
		s.must(err)
		if code, err := process.Wait(); code != 0 || err != nil || !strings.Contains(screen.text.String(), "20 90\r\ngot hello") {
			s.Errorf("exit %d, %v, screen %q", code, err, screen.text.String())
		}
	},
}

// watcher collects output and tells when some text has appeared in it.
type watcher struct {
	text   strings.Builder
	wanted string
	seen   chan struct{}
	once   sync.Once
}

func newWatcher(wanted string) *watcher { return &watcher{wanted: wanted, seen: make(chan struct{})} }

func (w *watcher) Write(p []byte) (int, error) {
	w.text.Write(p)
	if strings.Contains(w.text.String(), w.wanted) {
		w.once.Do(func() { close(w.seen) })
	}
	return len(p), nil
}

func (s suite) await(w *watcher) {
	s.Helper()
	select {
	case <-w.seen:
	case <-time.After(time.Minute):
		s.Fatalf("the command never printed %q", w.wanted)
	}
}

// startReady starts a script and returns once it has printed "ready".
func (s suite) startReady(script string) sandbox.Process {
	s.Helper()
	output := newWatcher("ready")
	process, err := s.sb.Start(s.ctx, sandbox.Command{Script: script, Stdout: output})
	s.must(err)
	s.await(output)
	return process
}
