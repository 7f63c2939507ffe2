package config

import (
	"maps"
	"slices"
	"strings"
)

const leavePane = "leave_pane"

// keys reads [keys]. Which actions and keys there are is for the workbench to say.
func (s *Settings) keys(d document, table map[string]any) error {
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
				return d.errorf(line, `keys.%s is not a key: write it in quotes, as in "ctrl+g", or several as in ["g", "f5"]`, name)
			}
			keys = append(keys, tidy(key))
		}
		if name == leavePane {
			// Only these are keys of their own on every terminal: ctrl+i is Tab, and so on.
			const distinct = `abcdefgklnopqrstuvwxyz\]`
			s.LeavePaneKey = strings.Join(keys, ", ")
			if key, ok := strings.CutPrefix(s.LeavePaneKey, "ctrl+"); !ok || len(key) != 1 || !strings.ContainsAny(key, distinct) {
				return d.errorf(line, `keys.leave_pane is %q: use ctrl with ], \ or a letter other than h, i, j and m, as in "ctrl+g"`, s.LeavePaneKey)
			}
			continue
		}
		if s.Keys == nil {
			s.Keys, s.KeyLines = map[string][]string{}, map[string]int{}
		}
		s.Keys[name], s.KeyLines[name] = keys, line
	}
	return nil
}
