// Baton is a terminal workbench for supervising coding agents that share one checkout.
package main

import (
	"os"

	"github.com/baton/baton/ui"
)

func main() { os.Exit(ui.Main(os.Args[1:])) }
