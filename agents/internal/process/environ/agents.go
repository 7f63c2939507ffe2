package environ

import (
	"fmt"
	"slices"
	"strconv"
)

// Traces are what an agent CLI adds to the environment of the commands that it runs.
// A CLI that finds its own there takes itself for a child of that session.
type Traces struct {
	// Session are patterns for the names that describe that run of the CLI, or its link to an editor. The first
	// is always there. List them one by one, since the CLI's settings and keys have the same prefix.
	Session []string
	// Forced are NAME=value entries that suit a command with nobody to answer it. A user may have
	// set the same, so they count only beside the first of Session.
	Forced []string
	// GitConfig are the settings that it adds after the user's own GIT_CONFIG_KEY_n.
	GitConfig []string
}

// RemoveFrom returns env without the traces. It may change env.
func (t Traces) RemoveFrom(env []string) []string {
	if len(t.Session) > 0 && Get(env, t.Session[0]) != "" {
		env = slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(t.Forced, entry) })
		env = withoutGitConfig(env, t.GitConfig)
	}
	return Without(env, t.Session...)
}

// withoutGitConfig removes keys from the settings that git reads in the environment, if they are the last there.
func withoutGitConfig(env, keys []string) []string {
	const countName = "GIT_CONFIG_COUNT"
	count, _ := strconv.Atoi(Get(env, countName))
	own := count - len(keys)
	if len(keys) == 0 || own < 0 {
		return env
	}
	added := []string{countName}
	for i, key := range keys {
		keyName, valueName := fmt.Sprint("GIT_CONFIG_KEY_", own+i), fmt.Sprint("GIT_CONFIG_VALUE_", own+i)
		if Get(env, keyName) != key {
			return env
		}
		added = append(added, keyName, valueName)
	}
	env = Without(env, added...)
	if own > 0 {
		env = append(env, fmt.Sprint(countName, "=", own))
	}
	return env
}
