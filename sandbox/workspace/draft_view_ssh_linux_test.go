package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/sandbox"
)

// This means most as part of TestTheViewAsAnOrdinaryUser. Any file of root's will do for settings.
func TestViewShowsWhatSSHIncludesAsTheUsersOwn(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		home := r.TempDir()
		r.must(os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
		r.must(os.WriteFile(filepath.Join(home, ".ssh", "config"), []byte("Include /etc/passwd\n"), 0o600))
		result, err := sandbox.Run(r.Context(), r.sandbox(), sandbox.Command{
			Script: "test -O /etc/passwd && cat /etc/passwd", Env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"},
		})
		if err != nil || string(result.Stdout) != r.user("cat /etc/passwd") {
			r.Errorf("the file is not the user's, or differs: %v, %+v", err, result)
		}
	}, viewMounted)
}
