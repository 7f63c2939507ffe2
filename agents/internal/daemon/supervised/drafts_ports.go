package supervised

import (
	"errors"
	"net"
	"slices"
	"syscall"

	"github.com/baton/baton/agents/internal/wire"
)

// Agents' ports lie below those that the kernel hands out.
const firstPort, portsEach, endPort = 20000, 10, 30000

// givePorts gives ports of their own to the drafting agents that a new sandbox begins with.
func (ds *Drafts) givePorts() {
	s := ds.s
	for _, d := range ds.all() {
		s.journal.Report(s.shared.withFreePort(func(port int) error {
			d.agent.Port = port
			return s.shared.ledger.SaveAgent(s.Name, d.agent.Agent)
		}))
	}
}

// withFreePort calls store with the first of ten ports that no agent has, and that nothing listens on.
func (shared *Shared) withFreePort(store func(port int) error) error {
	shared.choosingPort.Lock()
	defer shared.choosingPort.Unlock()
	taken, err := shared.ledger.Ports()
	if err != nil {
		return err
	}
	for port := firstPort; port < endPort; port += portsEach {
		if !slices.Contains(taken, port) && !inUse(port) {
			return store(port)
		}
	}
	return wire.Refused.Withf("no ten ports from %d to %d are free: remove the sandboxes that you no longer need", firstPort, endPort-1)
}

// inUse reports whether another program has one of the ten ports from first on.
func inUse(first int) bool {
	for port := first; port < first+portsEach; port++ {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if errors.Is(err, syscall.EADDRINUSE) {
			return true
		} else if err == nil {
			listener.Close()
		}
	}
	return false
}
