package container

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/registry"
)

// maxRetry is the longest pause between two tries at an unreachable sandbox.
const maxRetry = 15 * time.Second

// A box is a live sandbox, but for its files.
type box struct {
	*registry.Entry
	remote *remote
	opts   Options
}

type (
	inPlace struct {
		*box
		*hostfs.FS
	}
	copied struct {
		*box
		*files
	}
)

var _ sandbox.Remote = (*box)(nil)

func (b *box) use() error {
	err := b.Use()
	if err == nil {
		b.beatIfDue()
	}
	return err
}

func (b *box) Hold(ctx context.Context) (func(), error) {
	release, err := b.Entry.Hold(ctx)
	if err != nil {
		return nil, err
	}
	b.beatIfDue()
	released := make(chan struct{})
	go func() {
		for {
			select {
			case <-released:
				return
			case <-time.After(b.opts.Grace / 4):
				b.beatIfDue()
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(released)
		release()
	}), nil
}

// beat restarts the time after which a sandbox that baton has lost ends by itself. early allows it before the sandbox has its files.
func (b *box) beat(ctx context.Context, early bool) (err error) {
	lifetime := (b.Record.TTL + b.opts.Grace).Truncate(time.Second) + time.Second
	if keeper, is := b.opts.Engine.(Timekeeper); is {
		err = keeper.EndAfter(ctx, b.remote.ref, lifetime)
	} else {
		script := fmt.Sprintf("echo %s %d >|%s", rand.Text(), lifetime/time.Second, aliveFile)
		_, err = b.remote.do(ctx, request{script: script, early: early})
	}
	if err == nil {
		_ = os.WriteFile(b.beatFile(), []byte{'\n'}, 0o600) // It fails once the sandbox is gone.
	}
	return err
}

// beatIfDue tells the watchdog or the engine that the sandbox is in use. A file's time says when any
// process last did, and counts only beats that arrived.
func (b *box) beatIfDue() {
	last, err := os.Stat(b.beatFile())
	recent := err == nil && time.Since(last.ModTime()) < b.opts.Grace/4
	if recent || !b.remote.beating.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer b.remote.beating.Store(false)
		ctx, cancel := context.WithTimeout(context.Background(), dialPatience)
		defer cancel()
		_ = b.beat(ctx, false) // The next use tries again.
	}()
}

func (b *box) beatFile() string { return filepath.Join(b.UsageDir(), "beat") }

func (b *box) Signal(ctx context.Context, cmd sandbox.Command, signal syscall.Signal) error {
	name := strings.TrimPrefix(unix.SignalName(signal), "SIG")
	if !isWord(cmd.Tag) || name == "" {
		return fmt.Errorf("signal %d cannot be sent to the tag %q", signal, cmd.Tag)
	}
	if cmd.ReadOnly && b.opts.NoReader != "" { // No such command has started.
		return nil
	}
	return b.remote.signal(ctx, cmd, name)
}

func (r *remote) signal(ctx context.Context, cmd sandbox.Command, name string) error {
	_, err := r.do(ctx, request{script: words("signal", cmd.Tag, name), early: true, readOnly: cmd.ReadOnly})
	err = r.explain(ctx, err)
	if _, gone := errors.AsType[ended](err); gone {
		return nil
	}
	return err
}

// Watch waits on a shell that does nothing, since that ends with the container or with the way to it.
func (b *box) Watch(ctx context.Context, report func(error)) {
	var reported string
	tell := func(problem error) {
		if text := fmt.Sprint(problem); ctx.Err() == nil && text != reported && (problem != nil || reported != "") {
			reported = text
			report(problem)
		}
	}
	for pause := time.Second; ctx.Err() == nil; pause = min(2*pause, maxRetry) {
		sh, err := b.remote.connect(ctx, rand.Text(), Exec{})
		problem := b.remote.explain(ctx, err)
		if err != nil && reported == "" && !isSilence(problem) { // Finding the cause takes time, in which a new login may have come.
			sh, err = b.remote.connect(ctx, rand.Text(), Exec{})
		}
		if err != nil {
			tell(problem)
		} else {
			tell(nil)
			sh.stdout.drain()
			sh.stderr.drain()
			select {
			case <-ctx.Done():
			case <-sh.ended:
				tell(b.remote.problem(ctx))
			case problem := <-b.remote.hung:
				tell(problem)
			}
			sh.close()
			pause = time.Second
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
