package container

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// dialPatience bounds the start of one exec.
const dialPatience = time.Minute

// A shell is a sh in the container that has run the boot script, and waits for a line.
type shell struct {
	Stream
	token          string
	stdout, stderr *marked
	close          func()
	// ended is closed, after failure is set, when the connection has.
	ended   chan struct{}
	failure error
}

// dial starts a shell whose processes carry tag. ctx bounds only that.
func dial(ctx context.Context, engine Engine, ref Ref, tag string, how Exec) (*shell, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, dialPatience, fmt.Errorf("no process started within %v", dialPatience))
	defer cancel()
	s := &shell{token: rand.Text(), ended: make(chan struct{})}
	// Only a new process image shows a new environment in /proc. Its command line is
	// short, for ps, and so that no `pkill -f` matches it by chance.
	const enter = `export ` + tagVariable + `="$1." BATON_BOOT="$2"; shift 2; exec sh -c 'eval "$BATON_BOOT"' baton "$@"`
	how.Args = []string{"sh", "-c", enter, "baton", tag, compact(bootScript), s.token}
	if how.TTY {
		how.Args = append(how.Args, "terminal")
	}
	var err error
	if s.Stream, err = engine.Exec(ctx, ref, how); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	closed := make(chan struct{})
	s.stdout, s.stderr = newMarked(s.token, closed), newMarked(s.token, closed)
	s.close = sync.OnceFunc(func() {
		close(closed)
		s.Close()
	})
	go func() {
		s.failure = s.Copy(s.stdout, s.stderr)
		close(s.ended)
		close(s.stdout.chunks)
		close(s.stderr.chunks)
	}()

	defer context.AfterFunc(ctx, s.close)()
	var said, complained head
	if err := s.await(&said, &complained, how.TTY); err != nil {
		s.close()
		<-s.ended
		if text := strings.TrimSpace(string(said) + string(complained)); text != "" {
			err = errors.New(text)
		} else {
			err = cmp.Or(s.failure, err)
		}
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("start sh: %w", err))
	}
	return s, nil
}

// await delivers both streams up to their next notes, after which the shell must be silent.
func (s *shell) await(stdout, stderr io.Writer, tty bool) error {
	other := s.followStderr(stderr, tty, func() {})
	_, err := s.stdout.next(stdout)
	return cmp.Or(err, <-other)
}

// followStderr delivers that up to its next note, and then calls after. A terminal has none.
func (s *shell) followStderr(to io.Writer, tty bool, after func()) <-chan error {
	done := make(chan error, 1)
	go func() {
		defer close(done)
		if !tty {
			_, err := s.stderr.next(to)
			done <- err
		}
		after()
	}()
	return done
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const most = 500
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}

var (
	//go:embed scripts/boot.sh
	bootScript string
	//go:embed scripts/watchdog.sh
	watchdogScript string
	//go:embed scripts/processes.sh
	processesScript string
	//go:embed scripts/command.sh
	commandScript string
	//go:embed scripts/session.sh
	sessionScript string
)

// tools are what the scripts run besides sh. BusyBox has them all.
var tools = []string{
	"tar", "cat", "chmod", "find", "head", "ln", "mkdir", "mv", "readlink", "rm", "rmdir", "sleep", "stat", "stty", "touch",
}

const (
	// tagVariable marks the processes of one command. Its value ends with a full stop.
	tagVariable = "BATON_COMMAND"
	// readyFile says that the workspace has its files. Without it an empty one would pass
	// for a workspace in which everything was deleted.
	readyFile = ControlDir + "/ready"
	aliveFile = ControlDir + "/alive"
)

// compact drops comments and indentation, since sh reads its input a byte at a time.
func compact(script string) string {
	var kept strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimLeft(line, " ")
		if line != "\n" && !strings.HasPrefix(line, "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// words quotes each word for sh, on one line. The boot script sets $nl.
func words(list ...string) string {
	quoted := make([]string, len(list))
	for i, word := range list {
		quoted[i] = "'" + strings.ReplaceAll(strings.ReplaceAll(word, `'`, `'\''`), "\n", `'"$nl"'`) + "'"
	}
	return strings.Join(quoted, " ")
}

// load is a line that runs scripts of many lines.
func load(scripts ...string) string { return "eval " + words(compact(strings.Join(scripts, ""))) }
