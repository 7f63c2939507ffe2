package container

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// An exec costs a tenth of a second and a request a few thousandths, so shells are kept.
	maxIdle     = 4
	idleTimeout = 10 * time.Minute
	notReady    = "the workspace is not ready"
)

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
func (r *remote) do(ctx context.Context, req request) (warnings string, err error) {
	err = r.attend(ctx, func(ctx context.Context) (err error) {
		warnings, err = r.try(ctx, req)
		return err
	})
	return warnings, err
}

// connect starts a shell that is not kept.
func (r *remote) connect(ctx context.Context, tag string, how Exec) (sh *shell, err error) {
	err = whileAnswering(ctx, r.engine, r.ref, func(ctx context.Context) (err error) {
		sh, err = dial(ctx, r.engine, r.ref, tag, how)
		return err
	})
	return sh, r.tellWatch(err)
}

// attend does work for as long as the sandbox can answer.
func (r *remote) attend(ctx context.Context, work func(context.Context) error) error {
	return r.tellWatch(whileAnswering(ctx, r.engine, r.ref, func(ctx context.Context) error {
		return whileReachable(ctx, r.engine, r.ref, work)
	}))
}

func (r *remote) tellWatch(err error) error {
	if isSilence(err) {
		select {
		case r.hung <- err:
		default:
		}
	}
	return err
}

func (r *remote) try(ctx context.Context, req request) (warnings string, err error) {
	if !req.early {
		req.script = "[ -e " + readyFile + " ] || fail " + notReady + "; " + req.script
	}
	output := &countingWriter{to: req.output}
	for {
		if err := context.Cause(ctx); err != nil {
			return "", err
		}
		sh, reused, err := r.take(ctx, req.readOnly)
		if err != nil {
			return "", err
		}
		note, err := sh.ask(ctx, req, output)
		status, said, _ := strings.Cut(note, " ")
		if failed := status != "0"; err != nil || req.readOnly || (failed && req.body != nil) {
			sh.close()
		} else {
			r.keep(sh)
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

func (sh *shell) ask(ctx context.Context, req request, output io.Writer) (string, error) {
	spare := context.AfterFunc(ctx, sh.close)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, err := io.WriteString(sh, sh.token+" "+req.script+"\n")
		if err == nil && req.body != nil {
			if _, err = req.body.Seek(0, io.SeekStart); err == nil {
				_, err = io.Copy(sh, req.body)
			}
		}
		if err != nil { // The other end then stops waiting, and says why if it can.
			_ = sh.CloseWrite()
		}
	}()
	note, err := sh.stdout.next(output)
	if err != nil || (req.body != nil && !strings.HasPrefix(note, "0 ")) {
		sh.close()
	}
	<-sent
	if !spare() {
		return "", context.Cause(ctx)
	}
	return note, err
}

func (r *remote) take(ctx context.Context, readOnly bool) (sh *shell, reused bool, err error) {
	r.mu.Lock()
	if last := len(r.idle) - 1; last >= 0 && !readOnly {
		defer r.mu.Unlock()
		sh, r.idle = r.idle[last], r.idle[:last]
		return sh, true, nil
	}
	r.mu.Unlock()
	if sh, err = dial(ctx, r.engine, r.ref, rand.Text(), Exec{ReadOnly: readOnly}); err != nil {
		return nil, false, err
	}
	sh.stderr.drain()
	if _, err := io.WriteString(sh, load(processesScript, sessionScript)+"; serve "+sh.token+"\n"); err != nil {
		sh.close()
		return nil, false, err
	}
	return sh, false, nil
}

func (r *remote) keep(sh *shell) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, sh)
	if len(r.idle) > maxIdle {
		r.idle[0].close()
		r.idle = slices.Delete(r.idle, 0, 1)
	}
	if r.timer == nil {
		r.timer = time.AfterFunc(idleTimeout, r.close)
	}
	r.timer.Reset(idleTimeout)
}

// close drops the idle shells. A later request makes a new one.
func (r *remote) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, sh := range r.idle {
		sh.close()
	}
	r.idle = nil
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
