package profile

import (
	"slices"
	"strings"
)

func (s *start) add(args ...string) { s.args = append(s.args, args...) }

// has reports whether the command has one of these flags already.
func (s *start) has(flags ...string) bool {
	return slices.ContainsFunc(s.args[1:], func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// drop takes flags that have no value out of the command.
func (s *start) drop(flags ...string) {
	s.args = slices.DeleteFunc(s.args, func(arg string) bool { return slices.Contains(flags, arg) })
}

// take takes flags out of the command, and returns the last one's value.
func (s *start) take(flags ...string) (value string) {
	kept := s.args[:1]
	for i := 1; i < len(s.args); i++ {
		switch name, attached, isAttached := strings.Cut(s.args[i], "="); {
		case !slices.Contains(flags, name):
			kept = append(kept, s.args[i])
		case isAttached:
			value = attached
		case i+1 < len(s.args) && !strings.HasPrefix(s.args[i+1], "-"):
			i++
			value = s.args[i]
		}
	}
	s.args = kept
	return value
}

// valueOf returns the value of the last of these flags, and leaves the command as it is.
func (s *start) valueOf(flags ...string) string {
	copied := start{args: slices.Clone(s.args)}
	return copied.take(flags...)
}
