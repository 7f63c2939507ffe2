package plain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
)

// ForkLacks returns sentences on what a fork of parent was made without, and on how to have that. There are none if it lacks nothing.
func ForkLacks(parent control.Sandbox, skipped []workspace.Skip) (sentences []string) {
	// What a user misses first is at the top, and must not give way to a __pycache__ in each folder.
	skipped = slices.SortedStableFunc(slices.Values(skipped), func(a, b workspace.Skip) int {
		return strings.Count(a.Path, "/") - strings.Count(b.Path, "/")
	})
	var excluded, others []workspace.Skip
	for _, skip := range skipped {
		if skip.Reason == workspace.SkipExcluded {
			excluded = append(excluded, skip)
		} else {
			others = append(others, skip)
		}
	}
	if len(excluded) > 0 {
		sentences = append(sentences, "The fork lacks "+Skips(excluded)+", so what needs that will not run there.")
	}
	if len(others) > 0 {
		sentences = append(sentences, "Left out of the fork: "+Skips(others)+".")
	}
	if len(skipped) > 0 && !config.ProviderCan(parent.Provider).Remote {
		const draft = "A draft has git and the ignored files, and works side by side too: `baton attach %s AGENT --draft`."
		sentences = append(sentences, fmt.Sprintf(draft, parent.Name))
	}
	return sentences
}
