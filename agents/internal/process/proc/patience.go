package proc

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// patiently repeats a look at /proc until a descriptor is free for it. To give up would be
// to report that a process is not there, and callers act on that.
func patiently[T any](look func() (T, error)) (T, error) {
	for {
		found, err := look()
		if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) {
			return found, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func readFile(path string) ([]byte, error) {
	return patiently(func() ([]byte, error) { return os.ReadFile(path) })
}
