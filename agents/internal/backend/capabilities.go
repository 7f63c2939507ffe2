package backend

// Capabilities are what a provider states about itself. Other packages ask these, and never its name.
type Capabilities struct {
	// Isolated means that its commands need no consent, and inherit no environment.
	Isolated bool
	// Remote means that its commands are in a container, where baton has no process.
	Remote bool
	// Guests means that its commands are processes of this host with mounts of their own,
	// which reach the supervisor through a socket that serves only them.
	Guests bool
	// CopyOnly means that it cannot work in place on a folder of this host.
	CopyOnly bool
}

// Can returns the capabilities of the setup's provider.
func (s Setup) Can() Capabilities {
	return Capabilities{Isolated: s.Provider.Isolated(), Remote: s.Provider.Remote(), Guests: s.Provider == Bwrap, CopyOnly: s.Provider == Kube}
}

// Host is the setup whose commands are plain processes of this host. It also serves any host folder as files.
func Host() Setup { return Setup{Provider: Local} }

// ForGuests names the provider to suggest to somebody who needs both isolation and baton inside the sandbox.
func ForGuests() Name { return Bwrap }
