package tty

import (
	"os"

	"github.com/muesli/cancelreader"
)

func newListener(terminal *os.File) (cancelreader.CancelReader, error) {
	return cancelreader.NewReader(terminal)
}
