package gate

import "errors"

var errNoGate = errors.New("macOS has no mount namespaces")

// A Gate cannot be made on macOS.
type Gate struct{}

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

// A Watcher is not needed where there is no gate.
type Watcher struct{}

// NewWatcher fails.
func NewWatcher(func(string)) (*Watcher, error) { return nil, errNoGate }

// Add fails.
func (*Watcher) Add(string) error { return errNoGate }

// Keep does nothing.
func (*Watcher) Keep(func(string) bool) {}

// Close does nothing.
func (*Watcher) Close() {}

// Remedy says how to get a gate on this machine.
func Remedy() string { return "use Linux" }
