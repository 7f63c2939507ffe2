package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const leavePane = "leave_pane"

// keys reads [keys]. Which actions and keys there are is for the workbench to say.
func (s *Settings) keys(d *document, table map[string]any) {
	lines := map[string]int{}
	for _, typed := range slices.Sorted(maps.Keys(table)) {
		name, line := strings.ReplaceAll(tidy(typed), "-", "_"), d.line("keys", typed)
		values, isList := table[typed].([]any)
		if !isList {
			values = []any{table[typed]}
		}
		keys := []string{}
		for _, value := range values {
			key, ok := value.(string)
			if !ok {
				d.failf(line, `keys.%s is not a key: write it in quotes, as in "ctrl+g", or several as in ["g", "f5"]`, name)
			}
			keys = append(keys, tidyKey(key))
		}
		if fold(name) == fold(leavePane) {
			name = leavePane
		}
		if first, twice := lines[name]; twice {
			d.failf(max(first, line), "keys.%s is also set on line %d: keep one", name, min(first, line))
		}
		lines[name] = line
		if name == leavePane {
			s.leavePane(d, line, tidy(strings.Join(keys, ", ")))
			continue
		}
		if s.Keys == nil {
			s.Keys, s.KeyLines = map[string][]string{}, map[string]int{}
		}
		s.Keys[name], s.KeyLines[name] = keys, line
	}
}

// tidyKey keeps the case of a letter that stands alone at the end, since "G" is not "g".
func tidyKey(typed string) string {
	if parts := regexp.MustCompile(`^(.*[-+ ])?(\pL)$`).FindStringSubmatch(strings.TrimSpace(typed)); parts != nil {
		return strings.ToLower(parts[1]) + parts[2]
	}
	return tidy(typed)
}

// leavePane reads keys.leave_pane, also as tmux, Emacs and stty write a key.
func (s *Settings) leavePane(d *document, line int, typed string) {
	// Only these are keys of their own on every terminal: ctrl+i is Tab, and so on.
	key := regexp.MustCompile(`^(?:(?:ctrl|control|c) *[-+ ] *|\^)([a-gkln-z\\\]])$`).FindStringSubmatch(typed)
	if key == nil {
		d.failf(line, `keys.leave_pane is %.60q: use ctrl with ], \ or a letter other than h, i, j and m, as in "ctrl+g"`, typed)
		return
	}
	s.LeavePaneKey = "ctrl+" + key[1]
}
