package lifecycle

import "sync"

// maxLent bounds lentProjections. A sandbox that it forgets is projected anew.
const maxLent = 4096

// lentProjections has the hashes of callers' own sandboxes, which have no State.
type lentProjections struct {
	mu   sync.Mutex
	byID map[string]map[string]string
}

func (l *lentProjections) load(id string) map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[id]
}

func (l *lentProjections) save(id string, hashes map[string]string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.byID, id); len(hashes) == 0 {
		return
	}
	if l.byID == nil {
		l.byID = map[string]map[string]string{}
	}
	for other := range l.byID {
		if len(l.byID) < maxLent {
			break
		}
		delete(l.byID, other)
	}
	l.byID[id] = hashes
}
