package profile

import (
	"fmt"
	"strconv"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// onlyReads reports whether an agent is held to its reading tools. A draft needs no such care, since a reader's never lands.
func onlyReads(agent control.Agent) bool {
	return agent.Mode == workspace.ReadOnly && agent.Draft == nil
}

// DraftRole tells the model of an agent with a draft how that works, in one paragraph. finishing says when its work is done.
func DraftRole(agent control.Agent, finishing string) string {
	text := "You work in a private draft of the workspace, at the same time as other agents. "
	if folder := agent.Draft.Folder; folder != "" {
		text += "It is the folder " + strconv.Quote(folder) + ": change nothing outside that, whatever paths you used earlier. "
	}
	switch {
	case agent.Mode == workspace.ReadOnly:
		text += "You can run commands and write files there, as to build and test, but nothing that you change is kept after " + finishing + "."
	case agent.Land == control.LandReview:
		text += "When " + finishing + ", the user reviews your changes, and merges them into the shared workspace."
	default:
		text += "When " + finishing + ", your changes are merged into the shared workspace, and you are told if that fails."
	}
	if agent.Port != 0 {
		text += fmt.Sprintf(" Ports %d to %d are yours alone; $BATON_PORT is the first.", agent.Port, agent.Port+9)
	}
	return text
}
