package team

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
)

// Describe lists all that a team file would run, as rows of kind, name and detail.
// Nothing is shortened, since this is what the user decides to trust.
func Describe(file config.Team) [][]string {
	sandbox := []string{file.Sandbox.Provider, place(file.Sandbox)}
	for _, setting := range Limits(file.Sandbox.Image, file.Sandbox.Limits) {
		sandbox = append(sandbox, setting[0]+" "+setting[1])
	}
	if file.Sandbox.TTL > 0 {
		sandbox = append(sandbox, "ttl "+file.Sandbox.TTL.String())
	}
	rows := [][]string{{"sandbox", file.Sandbox.Name, strings.Join(sandbox, ", ")}}
	for _, agent := range file.Agents {
		detail := string(Mode(agent))
		if agent.Profile != "" {
			detail += ", profile " + agent.Profile
		}
		if agent.Draft {
			detail += ", with a draft"
		}
		if agent.Review {
			detail += " that you review"
		}
		if agent.AllowShell {
			detail += ", with a shell"
		}
		if !agent.Gate {
			detail += ", NO GATE"
		}
		if len(agent.Command) > 0 {
			detail += ", runs: " + Words(agent.Command)
		}
		rows = append(rows, []string{"agent", agent.Name, detail})
		if agent.Check != "" {
			limit := cmp.Or(agent.CheckTimeout, control.DefaultCheckTimeout).String()
			rows = append(rows, []string{"check", agent.Name, "before each landing, for at most " + limit + ", a shell runs: " + agent.Check})
		}
	}
	for _, service := range file.Services {
		rows = append(rows, []string{"service", service.Name, "outside the lock, runs: " + Words(service.Command)})
	}
	for _, step := range file.Steps {
		detail := "as " + step.Agent
		if len(step.After) > 0 {
			detail += ", after " + strings.Join(step.After, " and ")
		}
		if step.Timeout > 0 {
			detail += ", for at most " + step.Timeout.String()
		}
		switch {
		case len(step.Command) > 0:
			detail += ", runs: " + Words(step.Command)
		case step.Prompt != "":
			detail += ", is given the task and " + strconv.Quote(step.Prompt)
		default:
			detail += ", is given the task"
		}
		rows = append(rows, []string{"step", step.Name, detail})
	}
	return rows
}

// Words writes a command so that it is plain where each word ends.
func Words(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		switch {
		case word != "" && !strings.ContainsAny(word, " \t\n'\"\\"):
			words[i] = word
		case !strings.Contains(word, "'"):
			words[i] = "'" + word + "'"
		default:
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// Limits lists the settings of a sandbox that are made, as rows of key and value.
func Limits(image string, limits config.Limits) [][]string {
	rows := [][]string{{"image", image}, {"network", limits.Network}}
	if limits.MemoryBytes > 0 {
		rows = append(rows, []string{"memory", plain.Memory(limits.MemoryBytes)})
	}
	if limits.CPUs > 0 {
		rows = append(rows, []string{"cpus", fmt.Sprint(limits.CPUs)})
	}
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}
