package pane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire/nowait"
)

// stallTimeout is how long a program may leave its terminal's buffer full before
// the rest of the input is refused.
const stallTimeout = 3 * time.Second

// maxQueued leaves room for the brackets and keys around the largest paste.
const maxQueued = control.MaxSend + 64<<10

// maxKey is more than the bytes of any key or click.
const maxKey = 64

var (
	errNoProgram  = errors.New("its program is not running")
	errRestarting = errors.New("the supervisor was restarting, so the last input was not sent")
)

// inputQueue is input on its way to a program. One goroutine at a time writes it,
// so it stays in order and nobody else waits for the program.
type inputQueue struct {
	chunks  []chunk
	queued  int
	writing bool
	// wroteAt is when input last went in, and reactedAt when the program first printed after that.
	wroteAt, reactedAt time.Time
}

type chunk struct {
	data []byte
	// enter, if set, follows data as a key press of its own.
	enter []byte
	rule  enterRule
	// done, if set, is called once with the pane locked.
	done func(error)
}

func (c chunk) finish(err error) {
	if c.done != nil {
		c.done(err)
	}
}

// Send returns nil once all of the input is in the program's terminal.
func (p *Pane) Send(ctx context.Context, input control.SendOptions) error {
	return p.send(ctx, input, enterRule{patience: stallTimeout})
}

func (p *Pane) send(ctx context.Context, input control.SendOptions, rule enterRule) error {
	result := make(chan error, 1)
	p.mu.Lock()
	if !input.Force && len(input.Text) > 0 {
		if err := p.awaitWholeLineLocked(ctx); err != nil {
			p.mu.Unlock()
			return err
		}
	}
	p.keyedAt = time.Now()
	if input.Enter {
		p.halfLine = halfLine{}
	}
	next := chunk{data: input.Text, rule: rule, done: func(err error) { result <- err }}
	if input.Paste {
		next.data = encodePaste(string(input.Text), p.term.Modes())
	}
	if input.Enter {
		next.enter = encodeKey(control.Key{Name: control.KeyEnter}, p.term.Modes())
	}
	p.queueLocked(next)
	p.mu.Unlock()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Pane) writeLocked(data []byte, done func(error)) {
	p.queueLocked(chunk{data: data, done: done})
}

func (p *Pane) queueLocked(next chunk) {
	t, data := p.terminal, next.data
	switch {
	case p.frozen:
		next.finish(errRestarting)
	case t == nil:
		next.finish(errNoProgram)
	case t.queued+len(data) > maxQueued:
		next.finish(fmt.Errorf("more than %d MiB of input would be waiting, so none of this was sent", control.MaxSend>>20))
	case t.wouldCut(data):
		const cause = "its program reads by lines, and a terminal cuts those after %d bytes"
		next.finish(fmt.Errorf(cause+", so nothing was sent: use shorter lines or a file", proc.MaxLine))
	default:
		if t.onEnter != nil && (next.enter != nil || bytes.HasSuffix(data, []byte("\r")) || bytes.HasSuffix(data, []byte("[13u"))) {
			go t.onEnter()
		}
		if !t.writing && next.enter == nil && len(data) <= maxKey {
			if next.data = t.writeAtOnce(data); len(next.data) == 0 {
				next.finish(nil)
				return
			}
		}
		t.chunks, t.queued = append(t.chunks, next), t.queued+len(next.data)
		if !t.writing {
			t.writing = true
			go p.write(t)
		}
	}
}

// writeAtOnce returns what the terminal had no room for. It spares a key a goroutine and a deadline, which each wake a thread.
func (t *terminal) writeAtOnce(data []byte) (rest []byte) {
	var n int
	t.master.control(func(fd uintptr) { n, _ = nowait.Write(fd, data) })
	if n > 0 {
		t.wroteAt, t.reactedAt = time.Now(), time.Time{}
	}
	return data[n:]
}

// wouldCut reports whether the kernel would silently drop the end of a line.
func (t *terminal) wouldCut(data []byte) bool {
	if len(data) <= proc.MaxLine {
		return false
	}
	for line := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if len(line) > proc.MaxLine {
			return t.readsLines()
		}
	}
	return false
}

func (t *terminal) readsLines() bool { return t.hasLocalMode(unix.ICANON) }

// hasLocalMode reports whether any of these bits is set in the terminal's c_lflag.
func (t *terminal) hasLocalMode(bits uint64) (set bool) {
	t.master.control(func(fd uintptr) {
		settings, err := unix.IoctlGetTermios(int(fd), proc.GetTermios)
		set = err == nil && uint64(settings.Lflag)&bits != 0
	})
	return set
}

func (p *Pane) write(t *terminal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(t.chunks) > 0 {
		next := t.chunks[0]
		next.rule.seen = p.sightingsLocked(next.rule.ending)
		err := p.deliverLocked(t, next.data)
		if err == nil && next.enter != nil {
			err = p.awaitEnterLocked(t, next.rule)
		}
		if err == nil {
			err = p.deliverLocked(t, next.enter)
		}
		t.chunks, t.queued = t.chunks[1:], t.queued-len(next.data)
		next.finish(err)
		if err != nil { // What comes next would arrive without what led up to it.
			for _, dropped := range t.chunks {
				dropped.finish(errors.New("its program is not reading, so nothing was sent"))
			}
			t.chunks, t.queued = nil, 0
		}
	}
	t.chunks, t.writing = nil, false
}

// deliverLocked lets go of the mutex while it writes.
func (p *Pane) deliverLocked(t *terminal, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	t.reactedAt = time.Time{}
	file := t.master.watched()
	p.mu.Unlock()
	err := writeAll(file, data)
	p.mu.Lock()
	t.wroteAt = time.Now()
	return err
}

func writeAll(file *os.File, data []byte) error {
	const piece = 1024
	for sent := 0; sent < len(data); {
		_ = file.SetWriteDeadline(time.Now().Add(stallTimeout))
		n, err := file.Write(data[sent:min(sent+piece, len(data))])
		sent += n
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("its program stopped reading after %d of %d bytes, so the rest was not sent", sent, len(data))
		}
		if err != nil {
			return errNoProgram
		}
	}
	return nil
}
