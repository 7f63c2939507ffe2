package pane

import "time"

// enterPause is longer than the time within which a program takes an Enter for part
// of a paste. Codex has the longest, at 120 ms.
const enterPause = 250 * time.Millisecond

// awaitEnterLocked lets go of the mutex until an Enter would count as a key of its
// own. Agent CLIs take keys that come in a burst for a paste, and an Enter among
// them for a line break. The pause therefore begins only once the program has read
// the earlier input and shown a reaction, however busy the machine is.
func (p *Pane) awaitEnterLocked(t *terminal) {
	began, readAt := time.Now(), t.wroteAt
	for p.terminal == t && !t.readsLines() && time.Since(began) < stallTimeout {
		if t.hasUnreadInput() {
			readAt = time.Now()
		}
		reactedAt := t.reactedAt
		if reactedAt.IsZero() { // Some keys show nothing.
			reactedAt = readAt.Add(echoTime)
		}
		if min(time.Since(readAt), time.Since(reactedAt)) > enterPause {
			return
		}
		p.mu.Unlock()
		time.Sleep(frameInterval)
		p.mu.Lock()
	}
}
