package tty

import (
	"os"

	"github.com/muesli/cancelreader"
)

func newListener() (cancelreader.CancelReader, error) { return cancelreader.NewReader(os.Stdin) }
