// Package entry makes a process a keeper, if its arguments say so, before main.
//
// Go initialises a package as soon as its imports allow, so a keeper never gets to the HTTP,
// Kubernetes and terminal libraries. That spares every pane their memory, and every turn their time.
package entry

import (
	"fmt"
	"os"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != wire.KeeperArg {
		return
	}
	if err := keeper.Main(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "baton:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
