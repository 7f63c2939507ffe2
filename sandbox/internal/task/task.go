// Package task counts how far some work has come, for a listener that looks only if it takes long.
package task

import "sync/atomic"

// A Listener is told of work as it begins, and returns what to call at its end. total is zero if it is unknown.
type Listener = func(what string, total int, done func() int) (end func())

// A Task is safe for concurrent use. A nil one counts nothing.
type Task struct {
	done atomic.Int64
	end  func()
}

// Begin returns nil if nobody listens.
func Begin(tell Listener, what string, total int) *Task {
	if tell == nil {
		return nil
	}
	t := &Task{}
	t.end = tell(what, total, func() int { return int(t.done.Load()) })
	return t
}

// Step counts one item.
func (t *Task) Step() {
	if t != nil {
		t.done.Add(1)
	}
}

// End is called once, however the work went.
func (t *Task) End() {
	if t != nil {
		t.end()
	}
}
