// Package entry makes a process a keeper, if its arguments say so, before main.
//
// Go initialises packages in the order of their paths, as far as their imports allow. A keeper pays
// for all that comes before its last import, so it does without those that sort late or wait for one
// that does: net, regexp, and all that is built on them. That spares every pane the memory of
// the other libraries, and every turn their time.
package entry

import (
	"fmt"
	"os"

	"github.com/baton/baton/agents/internal/process/keeper"
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != keeper.Arg {
		return
	}
	if err := keeper.Main(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "baton:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
