package viewfs

import (
	"errors"
	"os"
)

// macOS has no overlays.

func isOpaque(string) bool { return false }

func makeOpaque(*os.File) error { return errors.ErrUnsupported }

func makeWhiteout(*os.File, string) error { return errors.ErrUnsupported }

// TryAsUpper always fails, since macOS has no overlays.
func TryAsUpper(string) error { return errors.ErrUnsupported }
