package track

import "errors"

var errNotLinux = errors.New("baton follows file events only on Linux")

// placeOf fails, so nothing else here is reached.
func placeOf(int) (place, error) { return place{}, errNotLinux }

type queue struct{}

func newQueue(uint64) (*queue, error)                             { return nil, errNotLinux }
func (*queue) close()                                             {}
func (*queue) marks(int) bool                                     { return false }
func (*queue) markFolder(int) (identity, error)                   { return identity{}, errNotLinux }
func (*queue) markInside(int) ([]identity, error)                 { return nil, errNotLinux }
func (*queue) read() (events []event, whole bool)                 { return nil, false }
func openForWriting(func(uint64) bool) (inodes []uint64, _ error) { return nil, errNotLinux }
