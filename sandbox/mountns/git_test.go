package mountns

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestGitFoldersAreFoundAndBadPointersLeadNowhere(t *testing.T) {
	for name, test := range map[string]struct {
		script string
		want   []string
	}{
		"a plain clone":        {"mkdir .git root/.git; touch .git/HEAD root/.git/HEAD", nil},
		"an empty .git":        {"mkdir .git root/.git; touch .git/HEAD", []string{".git"}},
		"a pointer with CRLF":  {`mkdir 'my store'; printf 'gitdir: ../my store\r\n' >root/.git`, []string{"my store"}},
		"a half-made worktree": {"mkdir -p main/.git/worktrees/x; echo gitdir: ../main/.git/worktrees/x >root/.git", []string{"main/.git"}},
		"a commondir":          {"mkdir own all; echo ../all >own/commondir; echo gitdir: $PWD/own >root/.git", []string{"all", "own"}},
		"linked refs":          {"mkdir refs root/.git; touch root/.git/HEAD; ln -s ../../refs root/.git/refs", []string{"refs"}},
		"a folder of them":     {"mkdir a b root/a root/b; for x in a b; do echo gitdir: ../../$x >root/$x/.git; done", []string{"a", "b"}},
		"a pointer to nothing": {"echo gitdir: ../gone >root/.git", nil},
		"a FIFO":               {"mkfifo root/.git", nil},
		"a loop":               {"ln -s .git root/.git", nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.Command("sh", "-ec", "mkdir root; "+test.script)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			var got []string
			for _, folder := range GitFolders(filepath.Join(dir, "root")) {
				if within(folder, dir) { // The temporary folder may itself be in a repository.
					got = append(got, folder[len(dir)+1:])
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
