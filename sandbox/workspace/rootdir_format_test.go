package workspace_test

import (
	"os"
	"testing"
)

// A note that cannot be read counts as none, and the refusal would then not know whose copy the folder holds.
func TestASeedNoteOfVersion1IsRead(t *testing.T) {
	note, err := os.ReadFile("testdata/seed1/seed")
	must(t, err)
	opts, root := onRootDir(t, "run", project(t, files{"b": "B"}))
	put(t, root, files{"a": "old", ".baton/seed": string(note)})
	wantRefusal(t, adding(t, opts, "new"), "holds a copy of /opt/example/project")
}
