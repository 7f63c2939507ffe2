package gate

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAWatcherTellsOfNewNamesAndNotOfWrites(t *testing.T) {
	t.Chdir(t.TempDir())
	heard := make(chan string, 100)
	w, err := NewWatcher(func(path string) { heard <- path })
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	write := func(path string) error { return os.WriteFile(path, []byte("text"), 0o600) }
	// tells checks what was heard of the steps, up to a last event of its own.
	tells := func(steps error, want ...string) {
		t.Helper()
		last, err := os.MkdirTemp("marks", "")
		if err = errors.Join(steps, err); err != nil {
			t.Fatal(err)
		}
		var got []string
		for path := <-heard; path != filepath.Clean(last); path = <-heard {
			got = append(got, path)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("heard of %q, want %q", got, want)
		}
	}

	tells(errors.Join(os.Mkdir("marks", 0o700), os.Mkdir("real", 0o700), os.Symlink("real", "link"), write("real/log"), write("real/.git"),
		w.Add("marks"), w.Add("real"), w.Add("link")))
	tells(write("real/log"))
	tells(write("real/.git"), "link/.git", "real/.git")
	w.Keep(func(dir string) bool { return dir != "link" })
	tells(os.Rename("real/log", "real/moved"), "real/moved")
	tells(errors.Join(os.Rename("real", "old"), os.Mkdir("real", 0o700), w.Add("real"), write("old/a"), write("real/b")), "real/b")
}
