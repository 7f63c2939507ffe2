package profile

import (
	_ "embed"
	"fmt"

	"github.com/baton/baton/agents/control"
)

//go:embed plugin.js
var pluginStart string

// pluginEvents are the hooks that a plugin makes out of its CLI's own events.
var pluginEvents = map[string]event{
	"loaded":      {kind: control.SignalSession},
	"prompt":      {kind: control.SignalStart},
	"tool":        {kind: control.SignalTool},
	"asked":       {kind: control.SignalPermission},
	"answered":    {kind: control.SignalWorking},
	"spent":       {kind: control.SignalUsage},
	"finished":    {kind: control.SignalEnd},
	"failed":      {kind: control.SignalEnd, outcome: control.OutcomeFailed},
	"interrupted": {kind: control.SignalEnd, outcome: control.OutcomeInterrupted},
}

// writePlugin makes the script with which a CLI that has no hooks runs baton's.
func (s *start) writePlugin(source string) (path string, err error) {
	const constants = "const command = %s\nconst env = %s\nconst wentOn = %s\n%s%s"
	return s.write("baton.js", fmt.Appendf(nil, constants, encode(s.hookWords()), encode(s.hookEnv()), encode(wentOn), pluginStart, source))
}
