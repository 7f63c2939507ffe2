package mountns

import (
	"errors"
	"os/exec"
)

var errNone = errors.New("macOS has no mount namespaces")

// Start fails.
func Start(func() *exec.Cmd) (*exec.Cmd, error) { return nil, errNone }

// WithoutPower fails.
func WithoutPower(func() error, bool) error { return errNone }

// ShowAsOwn fails.
func ShowAsOwn([]string) error { return errNone }

// A Draft cannot be mounted on macOS.
type Draft struct{}

// InDraft reports false.
func InDraft(string) bool { return false }

// ShowDraft fails.
func ShowDraft(string, ...string) (*Draft, error) { return nil, errNone }

// Refresh fails.
func (*Draft) Refresh() error { return errNone }
