package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/internal/process/proc"
)

// Status is where a checkout stands.
type Status struct {
	Branch, Commit, Operation string
	Uncommitted               int
}

// Status counts the files in the sandbox's folder that are changed, staged or untracked.
func (r *Repo) Status(ctx context.Context) (Status, error) {
	dirty, err := r.dirty(ctx)
	status := Status{r.Branch, r.Commit, r.operation(), len(dirty)}
	for _, folder := range []string{"rebase-merge", "rebase-apply"} { // A rebase detaches HEAD from the branch that it is about.
		name := strings.TrimSpace(string(proc.ReadUntrusted(filepath.Join(r.gitDir, folder, "head-name"), 4<<10)))
		if branch, isBranch := strings.CutPrefix(name, "refs/heads/"); isBranch && status.Branch == "" {
			status.Branch = branch
		}
	}
	return status, err
}

// operation is what git has stopped in the middle of, if anything.
func (r *Repo) operation() string {
	for _, sign := range [][2]string{
		{"rebase-apply/applying", "am"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if exists(filepath.Join(r.gitDir, sign[0])) {
			return sign[1]
		}
	}
	return ""
}

// fewPaths is how many paths git checks sooner than it would the whole folder.
const fewPaths = 200

// dirty returns the files that `git status` lists in the sandbox's folder. If paths are given, it may leave out any others.
// It does not look inside submodules, which have their own settings.
func (r *Repo) dirty(ctx context.Context, paths ...string) (map[string]bool, error) {
	if len(paths) == 0 || len(paths) > fewPaths {
		paths = []string{"./" + r.prefix}
	}
	status := []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty", "--"}
	entries, err := r.standIn.with("GIT_LITERAL_PATHSPECS=1").records(ctx, nil, append(status, paths...)...)
	dirty := map[string]bool{}
	var edited []string
	for _, entry := range entries {
		dirty[entry[3:]] = true
		if strings.HasPrefix(entry, " M") {
			edited = append(edited, entry[3:])
		}
	}
	if err == nil && len(edited) > 0 && r.hasFilters() {
		err = r.dropUntouched(ctx, dirty, edited)
	}
	return dirty, err
}

func (r *Repo) hasFilters() bool {
	for name := range r.settings {
		if strings.HasPrefix(name, "filter.") {
			return true
		}
	}
	return false
}

// dropUntouched takes out of dirty the edited files that have a filter, and still have the time and size that the index records.
// Git compares the content of a file that is as new as the index. The stand-in runs no filter, so that content always differs.
func (r *Repo) dropUntouched(ctx context.Context, dirty map[string]bool, edited []string) error {
	attributes, err := r.standIn.attributes(ctx, edited)
	edited = slices.DeleteFunc(edited, func(path string) bool { return attributes[path]["filter"] == "" })
	for paths := range slices.Chunk(edited, 500) {
		var listing []byte
		if err == nil {
			listing, err = r.standIn.with("GIT_LITERAL_PATHSPECS=1").run(ctx, nil, append([]string{"ls-files", "-z", "--debug", "--"}, paths...)...)
		}
		for _, path := range paths {
			_, about, _ := strings.Cut("\n"+string(listing), "\n"+path+"\x00")
			about, _, _ = strings.Cut(about, "flags:")
			info, gone := os.Lstat(filepath.Join(r.top, path))
			if gone == nil && strings.Contains(about, fmt.Sprintf("size: %d\t", uint32(info.Size()))) &&
				strings.Contains(about, fmt.Sprintf("mtime: %d:%d\n", info.ModTime().Unix(), info.ModTime().Nanosecond())) {
				delete(dirty, path)
			}
		}
	}
	return err
}

// attributes returns each path's attributes by their names.
func (r runner) attributes(ctx context.Context, paths []string) (map[string]map[string]string, error) {
	fields, err := r.records(ctx, paths, "check-attr", "-z", "--stdin", "--all")
	found := map[string]map[string]string{}
	for one := range slices.Chunk(fields, 3) {
		if found[one[0]] == nil {
			found[one[0]] = map[string]string{}
		}
		found[one[0]][one[1]] = one[2]
	}
	return found, err
}
