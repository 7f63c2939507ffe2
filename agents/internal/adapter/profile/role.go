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

// readerHasShell reports whether a read-only agent may run commands. That takes a gate, which keeps them from writing.
func readerHasShell(standing control.Standing) bool {
	return standing.AllowShell && standing.Agent.Enforcement == control.Kernel
}

// modeChanged returns an error if an agent's mode is no longer the one that its model was told when the prompt began.
func modeChanged(began, now control.Standing) error {
	if now.Agent.Mode == began.Agent.Mode {
		return nil
	}
	return fmt.Errorf("the operator has made it %s: give the prompt again", now.Agent.Mode)
}

// roleOf tells the model who it is. It goes with each prompt, since the mode can change. Any news of its draft follows a blank line.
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

// DraftRole tells a model how its draft works, in one paragraph. finishing completes "When …", as in "you call end_turn".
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
