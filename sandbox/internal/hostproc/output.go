package hostproc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// maxBuffered is the most that a pipe or PTY can hold.
const maxBuffered = 1 << 20

// output carries one of a command's streams to the caller. A process left in the
// background keeps the stream open, so the end of the command is not its end.
type output struct {
	source    *os.File
	sink      io.Writer // nil discards
	err       error
	delivered chan struct{}
}

func newOutput(source *os.File, sink io.Writer) *output {
	return &output{source: source, sink: sink, delivered: make(chan struct{})}
}

func (o *output) pump(writing *sync.Mutex) {
	defer o.source.Close()
	buffer := make([]byte, 32<<10)
	deliver := func(n int) {
		if n <= 0 || o.sink == nil || o.err != nil {
			return
		}
		writing.Lock()
		defer writing.Unlock()
		if _, err := o.sink.Write(buffer[:n]); err != nil {
			o.err = fmt.Errorf("deliver the command's output: %w", err)
		}
	}

	var err error
	for err == nil {
		var n int
		n, err = o.source.Read(buffer)
		deliver(n)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		close(o.delivered)
		return
	}

	// The command has exited, so all that it wrote is in the kernel's buffer.
	if raw, err := o.source.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for total, n := 0, 1; n > 0 && total < maxBuffered; total += n {
				n, _ = syscall.Read(int(fd), buffer)
				deliver(n)
			}
		})
	}
	_ = o.source.SetReadDeadline(time.Time{})
	close(o.delivered)
	_, _ = io.Copy(io.Discard, o.source) // Closing it would kill survivors with SIGPIPE.
}

// finish delivers what an exited command wrote.
func (o *output) finish() error {
	_ = o.source.SetReadDeadline(time.Now()) // It fails if the stream has already ended.
	<-o.delivered
	return o.err
}
