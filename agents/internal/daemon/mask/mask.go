// Package mask keeps the values of environment variables out of text that is shared.
package mask

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// shortest is the shortest value that is masked. Shorter ones are ordinary words.
const shortest = 6

// harmless are the variables whose values are no secret, and which a reader needs to make sense of paths.
var harmless = []string{"HOME", "PWD", "OLDPWD", "SHELL", "TMPDIR", "USER", "LOGNAME", "_"}

// Values puts each variable's name in place of its value, and of each line of that.
func Values(text string, env []string) string {
	names := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "BATON_") || slices.Contains(harmless, name) {
			continue
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortest {
				quoted := strconv.Quote(line)
				names[line], names[quoted[1:len(quoted)-1]] = name, name
			}
		}
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, value, "[$"+names[value]+"]")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
