package lifecycle

import "sync"

// maxLent bounds lentProjections. A sandbox that it forgets is projected anew.
const maxLent = 4096

// lentProjections remembers what was projected into callers' own sandboxes, which have no State to keep that in.
type lentProjections struct {
	mu   sync.Mutex
	byID map[string]hashes
}

func (l *lentProjections) load(id string) hashes {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[id]
}

func (l *lentProjections) save(id string, projected hashes) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byID, id)
	if len(projected) == 0 {
		return
	}
	if l.byID == nil {
		l.byID = map[string]hashes{}
	}
	for other := range l.byID {
		if len(l.byID) < maxLent {
			break
		}
		delete(l.byID, other)
	}
	l.byID[id] = projected
}
