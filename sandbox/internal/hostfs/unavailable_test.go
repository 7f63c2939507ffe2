package hostfs

import (
	"errors"
	"io/fs"
	"syscall"
	"testing"

	"github.com/baton/baton/sandbox"
)

func TestUnavailableKeepsOnlyAShortageAsItsCause(t *testing.T) {
	for cause, kept := range map[syscall.Errno]bool{syscall.EMFILE: true, syscall.ENOSPC: true, syscall.ENOENT: false, syscall.EACCES: false} {
		err := Unavailable(&fs.PathError{Op: "open", Path: "state", Err: cause})
		if !errors.Is(err, sandbox.ErrUnavailable) || errors.Is(err, cause) != kept {
			t.Errorf("%v has become %#v", cause, err)
		}
	}
}
