package cli

import (
	"fmt"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/netfs"
	"github.com/baton/baton/ui/internal/plain"
)

// remoteState returns a warning if the state folder is on a network file system, and otherwise "". The client checks this itself,
// since a supervisor may not start there at all.
func (a *app) remoteState() string {
	dir := a.control.Paths.StateDir
	kind := netfs.Of(dir)
	if kind == "" {
		return ""
	}
	return fmt.Sprintf("%s is on a network file system (%s), where baton's sockets, locks and database are unreliable: "+
		"set %s to a folder on a local disk", plain.Path(dir), kind, config.HomeVariable)
}

// warnOfRemoteState prints the warning of remoteState at most once, and reports whether there is one.
func (a *app) warnOfRemoteState() bool {
	if warning := a.remoteState(); warning != "" && !a.warnedOfState {
		a.warnedOfState = true
		say("Take care: %s.", warning)
	}
	return a.warnedOfState
}
