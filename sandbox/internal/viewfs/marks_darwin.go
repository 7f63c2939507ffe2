package viewfs

import (
	"errors"
	"os"
)

// macOS has no overlays.

func isOpaque(string) bool { return false }

func makeOpaque(*os.File) error { return errors.ErrUnsupported }

func makeWhiteout(*os.File, string) error { return errors.ErrUnsupported }

// CanBeUpper reports false.
func CanBeUpper(string) bool { return false }
