package profile

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// onlyReads reports whether an agent is held to its reading tools. A draft needs no such care, since a reader's never lands.
func onlyReads(agent control.Agent) bool {
	return agent.Mode == workspace.ReadOnly && agent.Draft == nil
}

// roleOf tells the model who it is, which goes with each prompt since the mode can change, and after a blank line the news of its draft.
func roleOf(standing control.Standing) string {
	agent := standing.Agent
	text := fmt.Sprintf("You are agent %q in the baton sandbox %q, in %s mode. ", agent.Name, standing.Sandbox, agent.Mode)
	switch {
	case agent.Draft != nil:
		text = strings.TrimSpace(text + DraftRole(agent, "you finish this reply") + "\n\n" + standing.Briefing)
	case agent.Mode == workspace.ReadOnly:
		text += "You cannot change the workspace, and other agents may change it as you read."
	default:
		text += "Other agents share the workspace, and may have changed it since your last reply. " +
			"You alone can write in it until you finish this reply; after that, neither you nor your background commands can."
	}
	return text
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
