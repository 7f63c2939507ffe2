package checkpoint

import "golang.org/x/sync/errgroup"

// A helperPool bounds the goroutines of a recursive walk. Each folder waits for its own subfolders in a group of
// its own, so the limit of one errgroup would not do. A nil pool has no helpers.
type helperPool chan struct{}

// share runs work in group if a helper is free, and returns nil. Otherwise it does the work itself, and returns the result.
func (pool helperPool) share(group *errgroup.Group, work func() error) error {
	select {
	case pool <- struct{}{}:
		group.Go(func() error {
			defer func() { <-pool }()
			return work()
		})
		return nil
	default:
		return work()
	}
}
