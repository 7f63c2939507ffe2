package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// gitPatience bounds one run of git, which a FIFO among the objects would hold up for good.
const gitPatience = 20 * time.Second

// safePath returns the variable PATH without its relative folders and those in the working tree, where an agent may have put a git. A
// repository of dotfiles in the home folder is the exception, since the user's own programs are in it.
func (repo *Repo) safePath() string {
	folders := filepath.SplitList(cmp.Or(repo.env.get("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	isHome := repo.top == repo.env.home()
	folders = slices.DeleteFunc(folders, func(dir string) bool {
		return !filepath.IsAbs(dir) || (!isHome && tree.Within(hostfs.RealPath(dir), repo.top))
	})
	return "PATH=" + strings.Join(folders, ":")
}

// Program returns the path of the user's git.
func (repo *Repo) Program() (string, error) {
	program, err := sandbox.HostCommand{Args: []string{"git"}, Env: []string{repo.safePath()}, Dir: "/"}.LookPath()
	if err != nil {
		return "", errors.New("git is not installed")
	}
	return program, nil
}

// git runs a command that touches no working file. The repository may be an agent's work, so nothing that it
// names is run: no hook, monitor or pager, and no transport to fetch a missing object.
func (repo *Repo) git(ctx context.Context, input string, args ...string) ([]byte, error) {
	if repo.disk != (Host{}) {
		return nil, errors.New("the repository is not on this host")
	}
	program, err := repo.Program()
	if err != nil {
		return nil, err
	}
	env := []string{
		repo.safePath(), "GIT_DIR=" + repo.gitDir, "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0",
		"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0",
	}
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	safely := []string{"--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"}
	cmd := exec.CommandContext(ctx, program, slices.Concat(safely, args)...)
	var complaint strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = "/", env, strings.NewReader(input), &complaint, time.Second
	output, err := cmd.Output()
	if err != nil {
		first, _, _ := strings.Cut(complaint.String(), "\n")
		return nil, fmt.Errorf("git %s: %s", args[0], cmp.Or(first, err.Error()))
	}
	return output, nil
}

// askForHead runs git, for refs that are not in plain files. It leaves out what git cannot tell, such as a detached HEAD's branch.
func (repo *Repo) askForHead(ctx context.Context) Head {
	ref, _ := repo.git(ctx, "", "symbolic-ref", "--quiet", "HEAD")
	commit, _ := repo.git(ctx, "", "rev-parse", "--quiet", "--verify", "HEAD")
	return Head{Branch: strings.TrimPrefix(strings.TrimSpace(string(ref)), "refs/heads/"), Commit: strings.TrimSpace(string(commit))}
}

// History is what has been committed between two commits.
type History struct {
	repo *Repo
	// Advanced means that the newer commit descends from the older.
	Advanced bool
	// older and newer hold the ID of each file's content.
	older, newer map[string]string
}

// History asks git about two commits. An empty name stands for the time before the first commit.
func (repo *Repo) History(ctx context.Context, older, newer string) (h History, err error) {
	h = History{repo: repo, Advanced: older == ""}
	if h.older, err = repo.listFiles(ctx, older); err != nil {
		return h, err
	}
	if h.newer, err = repo.listFiles(ctx, newer); err != nil || older == "" || newer == "" {
		return h, err
	}
	dropped, err := repo.git(ctx, "", "rev-list", "--max-count=1", newer+".."+older, "--")
	h.Advanced = err == nil && len(dropped) == 0
	return h, err
}

func (repo *Repo) listFiles(ctx context.Context, commit string) (map[string]string, error) {
	files := map[string]string{}
	if commit == "" {
		return files, nil
	}
	if !IsObjectID(commit) {
		return nil, fmt.Errorf("%q names no commit", commit)
	}
	listing, err := repo.git(ctx, "", "ls-tree", "-r", "-z", "--full-tree", commit)
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, path, _ := strings.Cut(entry, "\t")
		if _, id, isFile := strings.Cut(about, " blob "); isFile {
			files[path] = id
		}
	}
	return files, err
}

// Changed reports whether a path, from the top of the working tree, differs between the commits.
func (h History) Changed(path string) bool { return h.older[path] != h.newer[path] }

// Versions returns a path's content in each commit, which is empty where there is no such file.
func (h History) Versions(ctx context.Context, path string) (older, newer []byte, err error) {
	// Each answer is a line that ends in the size, and then the content. An empty request is "missing".
	output, err := h.repo.git(ctx, h.older[path]+"\n"+h.newer[path]+"\n", "cat-file", "--batch")
	var versions [2][]byte
	for i, id := range []string{h.older[path], h.newer[path]} {
		var header []byte
		header, output, _ = bytes.Cut(output, []byte("\n"))
		if id == "" {
			continue
		}
		size, notNumber := strconv.Atoi(string(header[bytes.LastIndexByte(header, ' ')+1:]))
		if notNumber != nil || size < 0 || size >= len(output) {
			return nil, nil, cmp.Or(err, fmt.Errorf("git has no object %s", id))
		}
		versions[i], output = output[:size], output[size+1:]
	}
	return versions[0], versions[1], err
}
