package proc

import (
	"errors"
	"syscall"
	"time"
)

// Patiently repeats try for as long as it fails for want of a file descriptor. To give up would
// be to report that a process is not there, and callers act on that.
func Patiently[T any](try func() (T, error)) (T, error) {
	for {
		found, err := try()
		if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) {
			return found, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
