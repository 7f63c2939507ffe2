package gate

import (
	"errors"
	"os/exec"
)

var errNoGate = errors.New("macOS has no mount namespaces")

// A Gate cannot be made on macOS.
type Gate struct{}

// Start fails.
func Start(func() *exec.Cmd) (*exec.Cmd, error) { return nil, errNoGate }

// Mount fails.
func Mount(string, string) (*Gate, error) { return nil, errNoGate }

// Inside fails.
func Inside(int, string, []string) (*Gate, error) { return nil, errNoGate }

// Open fails.
func (*Gate) Open(func() []int) error { return errNoGate }

// Close fails.
func (*Gate) Close(func() []int) ([]Writer, error) { return nil, errNoGate }

// Gap finds none.
func (*Gate) Gap(func() []int) string { return "" }

// WithoutPower fails.
func WithoutPower(func() error, bool) error { return errNoGate }

// Remedy says how to get a gate on this machine.
func Remedy() string { return "use Linux" }
