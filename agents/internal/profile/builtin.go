package profile

import "errors"

func runBuiltin(Launch) error { return errors.ErrUnsupported }
