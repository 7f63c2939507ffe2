package container

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// An exec costs a tenth of a second and a request a few thousandths, so shells are kept.
	maxIdle     = 4
	idleTimeout = 10 * time.Minute
	notReady    = "the workspace is not ready"
)

// sessions are the shells that serve one sandbox's requests.
type sessions struct {
	engine Engine
	ref    Ref
	// hung tells a watch that a request has met with silence.
	hung chan error

	mu    sync.Mutex
	idle  []*shell
	timer *time.Timer
}

// A request is one line of sh. It runs in a subshell.
type request struct {
	script string
	// body is for its stdin, and it must read all of that.
	body   io.ReadSeeker
	output io.Writer
	// early lets it run before the workspace is ready.
	early bool
	// readOnly sends it to the second container.
	readOnly bool
}

// A refusal is what a script said as it failed.
type refusal string

func (r refusal) Error() string { return string(r) }

// Unwrap finds the system's error, which every utility puts last.
func (r refusal) Unwrap() error {
	for _, errno := range []syscall.Errno{
		syscall.ENOENT, syscall.EACCES, syscall.EPERM, syscall.ENOTDIR, syscall.EISDIR, syscall.ENOTEMPTY,
		syscall.EEXIST, syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.ENAMETOOLONG,
	} {
		if strings.HasSuffix(strings.ToLower(string(r)), errno.Error()) {
			return errno
		}
	}
	return nil
}

// do returns what the script said on stderr. An error that is no refusal, and not the
// output's or the context's, is the connection's.
func (s *sessions) do(ctx context.Context, r request) (warnings string, err error) {
	err = s.attend(ctx, func(ctx context.Context) (err error) {
		warnings, err = s.try(ctx, r)
		return err
	})
	return warnings, err
}

// connect starts a shell that is not kept.
func (s *sessions) connect(ctx context.Context, tag string, how Exec) (sh *shell, err error) {
	err = whileAnswering(ctx, s.engine, s.ref, func(ctx context.Context) (err error) {
		sh, err = dial(ctx, s.engine, s.ref, tag, how)
		return err
	})
	return sh, s.tellWatch(err)
}

// attend does work for as long as the sandbox can answer.
func (s *sessions) attend(ctx context.Context, work func(context.Context) error) error {
	return s.tellWatch(whileAnswering(ctx, s.engine, s.ref, func(ctx context.Context) error {
		return whileReachable(ctx, s.engine, s.ref, work)
	}))
}

func (s *sessions) tellWatch(err error) error {
	if isSilence(err) {
		select {
		case s.hung <- err:
		default:
		}
	}
	return err
}

func (s *sessions) try(ctx context.Context, r request) (warnings string, err error) {
	if !r.early {
		r.script = "[ -e " + readyFile + " ] || fail " + notReady + "; " + r.script
	}
	output := &countingWriter{to: r.output}
	for {
		if err := context.Cause(ctx); err != nil {
			return "", err
		}
		sh, reused, err := s.take(ctx, r.readOnly)
		if err != nil {
			return "", err
		}
		note, err := sh.ask(ctx, r, output)
		status, said, _ := strings.Cut(note, " ")
		if failed := status != "0"; err != nil || r.readOnly || (failed && r.body != nil) {
			sh.close()
		} else {
			s.keep(sh)
		}
		switch {
		case err == nil && status == "0":
			return said, nil
		case err == nil && said == "":
			return "", refusal("it failed with exit " + status)
		case err == nil:
			return "", refusal(said)
		case !reused || output.written > 0 || !errors.Is(err, io.ErrUnexpectedEOF): // A kept one may have died unseen.
			return "", err
		}
	}
}

func (sh *shell) ask(ctx context.Context, r request, output io.Writer) (string, error) {
	spare := context.AfterFunc(ctx, sh.close)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, err := io.WriteString(sh, sh.token+" "+r.script+"\n")
		if err == nil && r.body != nil {
			if _, err = r.body.Seek(0, io.SeekStart); err == nil {
				_, err = io.Copy(sh, r.body)
			}
		}
		if err != nil { // The other end then stops waiting, and says why if it can.
			_ = sh.CloseWrite()
		}
	}()
	note, err := sh.stdout.next(output)
	if err != nil || (r.body != nil && !strings.HasPrefix(note, "0 ")) {
		sh.close()
	}
	if <-sent; !spare() {
		return "", context.Cause(ctx)
	}
	return note, err
}

func (s *sessions) take(ctx context.Context, readOnly bool) (sh *shell, reused bool, err error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 && !readOnly {
		defer s.mu.Unlock()
		sh, s.idle = s.idle[last], s.idle[:last]
		return sh, true, nil
	}
	s.mu.Unlock()
	if sh, err = dial(ctx, s.engine, s.ref, rand.Text(), Exec{ReadOnly: readOnly}); err != nil {
		return nil, false, err
	}
	sh.stderr.drain()
	if _, err := io.WriteString(sh, load(processesScript, sessionScript)+"; serve "+sh.token+"\n"); err != nil {
		sh.close()
		return nil, false, err
	}
	return sh, false, nil
}

func (s *sessions) keep(sh *shell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, sh)
	if len(s.idle) > maxIdle {
		s.idle[0].close()
		s.idle = slices.Delete(s.idle, 0, 1)
	}
	if s.timer == nil {
		s.timer = time.AfterFunc(idleTimeout, s.close)
	}
	s.timer.Reset(idleTimeout)
}

// close drops the idle shells. A later request makes a new one.
func (s *sessions) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sh := range s.idle {
		sh.close()
	}
	s.idle = nil
}

type countingWriter struct {
	to      io.Writer // nil discards
	written int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.written += len(p)
	if w.to == nil {
		return len(p), nil
	}
	n, err := w.to.Write(p)
	if err != nil {
		err = localError{err}
	}
	return n, err
}

// A localError is a failure on this side of the connection.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }
