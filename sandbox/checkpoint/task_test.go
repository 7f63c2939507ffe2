package checkpoint

import (
	"fmt"
	"testing"
)

func TestTasksCountUpToTheirTotals(t *testing.T) {
	var ended []string
	r := newRig(t, Options{OnTask: func(what string, total int, done func() int) func() {
		return func() { ended = append(ended, fmt.Sprint(what, " ", done(), "/", total)) }
	}})
	before := r.take("a/b/one", "1", "a/c/two", "2", "three", "3")
	r.remove("a")
	r.remove("three")
	after := r.take("d/four", "4")
	r.changes(before, after)
	_, err := r.Restore(t.Context(), r.files, after, before, RestoreOptions{})
	must(t, err)
	equal(t, "tasks", ended, []string{
		"Looking at files 6/0", "Looking at files 2/0", "Comparing files 4/4",
		"Checking files 8/0", "Checking stored files 4/4", "Changing files 4/4",
	})
}
