package wire

import (
	"errors"
	"fmt"
)

// A Class is a kind of failure that clients can tell apart.
type Class string

// The classes. Package control explains and exports them.
const (
	Invalid  Class = "invalid"
	NotFound Class = "not found"
	Refused  Class = "refused"
	Timeout  Class = "timeout"
	NoServer Class = "no server"
	Stopped  Class = "server stopped"
	// Conflict and CheckFailed keep a draft from landing.
	Conflict    Class = "conflict"
	CheckFailed Class = "check failed"
)

// ErrClosing ends the streams of a supervisor that is stopping, and refuses what would begin meanwhile.
var ErrClosing = Stopped.With("the supervisor was stopped")

func (c Class) Error() string { return string(c) }

// With returns a failure of this class, whose text is message alone.
func (c Class) With(message string) error { return &Failure{Class: c, Message: message} }

// Withf is With for a message that has a format.
func (c Class) Withf(format string, args ...any) error { return c.With(fmt.Sprintf(format, args...)) }

// Failure is an error that can cross the socket.
type Failure struct {
	Class   Class  `json:"class"`
	Message string `json:"message"`
}

// FailureOf keeps err's text and class.
func FailureOf(err error) *Failure {
	failure := &Failure{Message: err.Error()}
	errors.As(err, &failure.Class)
	return failure
}

func (f *Failure) Error() string { return f.Message }
func (f *Failure) Unwrap() error { return f.Class }
