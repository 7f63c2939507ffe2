package copydir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/tree"
)

func TestCloneMakesNothingOfAFileThatIsBeingSaved(t *testing.T) {
	const recorded = "notes"
	for name, original := range map[string]struct {
		content          string
		restamped, clone bool
	}{
		"untouched":                      {content: recorded, clone: true},
		"rewritten":                      {content: "other", restamped: true},
		"truncated, and not yet stamped": {content: ""},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := t.TempDir(), t.TempDir()
			var stat unix.Stat_t
			must(t, os.WriteFile(filepath.Join(from, "file"), []byte(original.content), 0o644))
			must(t, unix.Stat(filepath.Join(from, "file"), &stat))
			stamp := tree.Stamp{Changed: stat.Ctim.Nano(), Inode: stat.Ino}
			if original.restamped {
				stamp.Changed--
			}
			fresh, err := OpenFresh(from, to)
			must(t, err)
			defer fresh.Close()

			made, err := fresh.Clone("file", stamp, int64(len(recorded)), 0o644, time.Now())
			must(t, err)
			copied, err := os.ReadFile(filepath.Join(to, "file"))
			if made != original.clone || made != (err == nil) || (made && string(copied) != recorded) {
				t.Errorf("made is %v, and the copy %q (%v)", made, copied, err)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
