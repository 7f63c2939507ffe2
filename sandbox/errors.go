package sandbox

import (
	"errors"
	"fmt"
)

// The classes of failure. Providers wrap them with the name of the sandbox, path
// or program. A missing path is [io/fs.ErrNotExist].
var (
	// ErrNotFound means that the sandbox is unknown, killed or expired.
	ErrNotFound = errors.New("no such live sandbox")
	// ErrUnavailable means that the provider or its backend failed.
	ErrUnavailable = errors.New("sandbox unavailable")
	// ErrUnsupported means that the provider cannot honour a request.
	ErrUnsupported = errors.New("not supported by this provider")

	// ErrOutside means that a path leads out of the sandbox's folders.
	ErrOutside = errors.New("path is outside the sandbox")
	// ErrNotDir means that a folder was wanted and something else is there.
	ErrNotDir = errors.New("not a folder")
	// ErrNotFile means that a regular file was wanted and something else is there.
	ErrNotFile = errors.New("not a regular file")

	// ErrHostCommands means that a command would run on the host without consent.
	ErrHostCommands = errors.New("host commands are not allowed")
	// ErrTimeout means that a command was ended because its Timeout ran out.
	ErrTimeout = errors.New("command timed out")
	// ErrOutOfMemory means that the kernel killed a command at the sandbox's limit.
	ErrOutOfMemory = errors.New("killed for lack of memory")
)

// An UnavailableError is an [ErrUnavailable] with its cause.
type UnavailableError struct {
	// Cause says what is wrong, and how to mend it.
	Cause error
	// Path is the file or folder of this host that is at fault, if one is.
	Path string
}

// Unavailablef returns an [UnavailableError] whose cause is formatted as by [fmt.Errorf].
func Unavailablef(format string, args ...any) error {
	return &UnavailableError{Cause: fmt.Errorf(format, args...)}
}

func (e *UnavailableError) Error() string   { return fmt.Sprintf("%v: %v", ErrUnavailable, e.Cause) }
func (e *UnavailableError) Unwrap() []error { return []error{ErrUnavailable, e.Cause} }
