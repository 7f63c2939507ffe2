package lifecycle

import (
	"context"
	"sync"
)

// keyLocks lets the calls for each key take turns, in order of arrival. A key
// takes no memory while nobody holds or awaits it.
type keyLocks struct {
	mu   sync.Mutex
	keys map[Key]*keyLock
}

type keyLock struct {
	held  chan struct{}
	users int
}

func (k *keyLocks) lock(ctx context.Context, key Key) (unlock func(), err error) {
	k.mu.Lock()
	if k.keys == nil {
		k.keys = map[Key]*keyLock{}
	}
	entry := k.keys[key]
	if entry == nil {
		entry = &keyLock{held: make(chan struct{}, 1)}
		k.keys[key] = entry
	}
	entry.users++
	k.mu.Unlock()

	leave := func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		entry.users--
		if entry.users == 0 {
			delete(k.keys, key)
		}
	}
	select {
	case entry.held <- struct{}{}:
		return func() { <-entry.held; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, context.Cause(ctx)
	}
}
