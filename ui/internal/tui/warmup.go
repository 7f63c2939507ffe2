package tui

import (
	"encoding/json"
	"runtime/debug"
	"time"

	"github.com/baton/baton/agents/control"
)

// startUp is how long work that would delay the first frame is put off.
const startUp = 200 * time.Millisecond

// WarmUp shortens the way to the first frame. A process that is going to [Run] calls it as early as it can.
func WarmUp() {
	// The first collection would fall just before that frame.
	usual := debug.SetGCPercent(-1)
	time.AfterFunc(startUp, func() { debug.SetGCPercent(usual) })
	// Package json takes a millisecond to learn the types of the first update.
	go func() { _ = json.Unmarshal([]byte("{}"), new(control.Update)) }()
}
