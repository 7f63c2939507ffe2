// Package git tells where a checkout stands, and makes commits of turns. It runs the user's git in the client's process, which
// has the environment and the terminal that hooks and signing need.
//
// An agent may have written the repository's settings and hooks. So what baton asks by itself goes to a stand-in for the
// repository, which names no program. Only a commit and its preview use the real one.
//
// A commit is made in three stages. A survey breaks the turns into steps, each one turn's edit of one file, and finds the
// pending steps, which HEAD lacks (survey.go, pending.go). A [Plan] applies the chosen turns' steps to HEAD by three-way
// merges, in memory (plan.go). [Plan.Commit] has git commit the result, and updates the user's index (commit.go).
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// ErrNoRepository means that a folder is in no repository, or in one that ignores all of it.
var ErrNoRepository = errors.New("no repository")

// patience bounds a question to git, which a FIFO in the repository would hold up for good.
const patience = time.Minute

// A Repo is the repository of a sandbox's folder, with HEAD as it was at the opening.
type Repo struct {
	// Branch is empty if HEAD is detached, and Commit until the branch has one.
	Branch, Commit string

	// gitDir has what belongs to this working tree, and commonDir what linked ones share.
	top, gitDir, commonDir string
	// prefix is the folder's path from top, with a slash at the end unless it is empty.
	prefix   string
	settings map[string]string
	// scratch is a temporary folder, which Close removes.
	scratch string
	// real runs git on the repository itself, and so may run the programs that its settings name. standIn runs none.
	real, standIn runner
}

// A runner runs git with a fixed folder, environment and options.
type runner struct {
	program, dir string
	env, options []string
	patience     time.Duration
}

func (r runner) with(env ...string) runner {
	r.env = slices.Concat(r.env, env)
	return r
}

// withPatience returns a runner that gives up on each command after patience.
func (r runner) withPatience() runner {
	r.patience = patience
	return r
}

func (r runner) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, slices.Concat([]string{"--no-pager"}, r.options, args)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.env, time.Second
	return cmd
}

// errNo is git's exit with 1 and no complaint, which is how it says that it has found nothing.
var errNo = errors.New("git found nothing")

func (r runner) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	if r.patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.patience, fmt.Errorf("git %s took over %v", args[0], r.patience))
		defer cancel()
	}
	var complaint bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	output, err := cmd.Output()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case cmd.ProcessState.ExitCode() == 1 && !bytes.Contains(complaint.Bytes(), []byte("error:")):
		return nil, fmt.Errorf("git %s: %w", args[0], errNo)
	}
	return nil, fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.Join(strings.Fields(complaint.String()), " "), err.Error()))
}

// line returns an answer of one line, which is empty if git has found nothing.
func (r runner) line(ctx context.Context, args ...string) (string, error) {
	output, err := r.run(ctx, nil, args...)
	if errors.Is(err, errNo) {
		err = nil
	}
	return strings.TrimSuffix(string(output), "\n"), err
}

// records is for a command with -z, whose input and output are records that each end in a zero byte.
func (r runner) records(ctx context.Context, input []string, args ...string) ([]string, error) {
	var data []byte
	for _, record := range input {
		data = append(append(data, record...), 0)
	}
	output, err := r.run(ctx, data, args...)
	if errors.Is(err, errNo) {
		err = nil
	}
	records := strings.Split(string(output), "\x00")
	return records[:len(records)-1], err
}

// Open finds the repository of a folder. env is the user's environment.
func Open(ctx context.Context, dir string, env []string) (*Repo, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !hasDotGitAbove(dir) {
		return nil, ErrNoRepository
	}
	// A caller that is itself a hook has these, for what may be another repository.
	env = environ.Without(env, "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_*_PATHSPECS")
	program, err := findGit(dir, env)
	if err != nil {
		return nil, err
	}
	r := &Repo{real: runner{program: program, dir: dir, env: env}}
	if err := r.locate(ctx, dir); err != nil {
		return nil, err
	}
	if r.scratch, err = os.MkdirTemp("", "baton-git-"); err != nil {
		return nil, err
	}
	if err = r.makeStandIn(); err == nil && r.prefix != "" {
		var ignored []string
		folder := []string{"./" + strings.TrimSuffix(r.prefix, "/")}
		if ignored, err = r.standIn.records(ctx, folder, "check-ignore", "-z", "--stdin"); len(ignored) > 0 {
			err = ErrNoRepository
		}
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close removes the temporary files.
func (r *Repo) Close() { _ = os.RemoveAll(r.scratch) }

// hasDotGitAbove looks past an empty .git, as git does.
func hasDotGitAbove(dir string) bool {
	return hasDotGit(dir) || (dir != filepath.Dir(dir) && hasDotGitAbove(filepath.Dir(dir)))
}

func hasDotGit(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && (!info.IsDir() || exists(filepath.Join(dir, ".git", "HEAD")))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// findGit passes over a git inside the sandbox's folder, which may be an agent's, unless that folder is the user's home.
func findGit(dir string, env []string) (string, error) {
	values := map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin"}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	folders := slices.DeleteFunc(filepath.SplitList(values["PATH"]), func(folder string) bool {
		resolved, _ := filepath.EvalSymlinks(folder)
		return !filepath.IsAbs(folder) || (dir != values["HOME"] && strings.HasPrefix(resolved+"/", dir+"/"))
	})
	program, err := sandbox.HostCommand{Args: []string{"git"}, Env: []string{"PATH=" + strings.Join(folders, ":")}, Dir: "/"}.LookPath()
	if err != nil {
		return "", wire.Refused.With("git is not installed: install it, or put it on PATH")
	}
	return program, nil
}

// locate finds the repository's folders, settings and HEAD. It can safely ask the real repository,
// since git runs none of its programs unless it reads the index or an object.
func (r *Repo) locate(ctx context.Context, dir string) error {
	ask := r.real.withPatience()
	answer, err := ask.line(ctx, "rev-parse", "--show-cdup", "--git-dir", "--git-common-dir")
	if err != nil {
		return wire.Refused.With(err.Error())
	}
	places := strings.Split(answer, "\n")
	if len(places) != 3 || strings.Trim(places[0], "./") != "" {
		return ErrNoRepository // It is bare, or its working tree is elsewhere.
	}
	for i, place := range places {
		if !filepath.IsAbs(place) {
			places[i] = filepath.Join(dir, place)
		}
	}
	r.top, r.gitDir, r.commonDir = places[0], places[1], places[2]
	r.prefix = strings.TrimPrefix(dir+"/", strings.TrimSuffix(r.top, "/")+"/")
	r.real.dir = r.top

	settings, err := ask.records(ctx, nil, "config", "-z", "--list")
	if err != nil {
		return err
	}
	r.settings = map[string]string{}
	for _, setting := range settings {
		name, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		r.settings[name] = value
	}
	r.Branch, r.Commit, err = r.head(ctx)
	return err
}

// head returns where HEAD is now.
func (r *Repo) head(ctx context.Context) (branch, commit string, err error) {
	ask := r.real.withPatience()
	if branch, err = ask.line(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		commit, err = ask.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	}
	return strings.TrimPrefix(branch, "refs/heads/"), commit, err
}

// isOn reads a setting that is true or false.
func (r *Repo) isOn(name string, byDefault bool) bool {
	value, set := r.settings[name]
	if !set {
		return byDefault
	}
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

// harmless are the settings that decide what counts as a change. None names a program.
var harmless = []string{
	"core.attributesfile", "core.autocrlf", "core.checkstat", "core.eol", "core.excludesfile", "core.filemode", "core.ignorecase",
	"core.precomposeunicode", "core.sparsecheckout", "core.sparsecheckoutcone", "core.symlinks", "core.trustctime", "index.sparse",
}

// makeStandIn makes a repository with the real one's objects, index and working tree, but only its harmless settings.
// Overriding the others would not do, since an agent could add a filter between their listing and git's start.
func (r *Repo) makeStandIn() error {
	dir := filepath.Join(r.scratch, "git")
	config := "[core]\nrepositoryformatversion = 0\n"
	if r.usesSHA256() {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700), os.Mkdir(filepath.Join(dir, "info"), 0o700),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte(cmp.Or(r.Commit, "ref: refs/heads/unborn")+"\n"), 0o600),
	)
	link := func(from, name string) {
		err = errors.Join(err, os.Symlink(filepath.Join(from, name), filepath.Join(dir, name)))
	}
	for _, name := range []string{"objects", "shallow", "info/exclude", "info/attributes"} {
		link(r.commonDir, name)
	}
	link(r.gitDir, "info/sparse-checkout")
	own, _ := os.ReadDir(r.gitDir)
	for _, entry := range own {
		if strings.HasPrefix(entry.Name(), "sharedindex.") {
			link(r.gitDir, entry.Name())
		}
	}

	r.standIn = runner{program: r.real.program, dir: r.top, patience: patience, env: append(
		environ.Only(r.real.env, "HOME", "XDG_CONFIG_HOME", "DEVELOPER_DIR"),
		"GIT_DIR="+dir, "GIT_WORK_TREE="+r.top, "GIT_INDEX_FILE="+r.indexFile(),
		"GIT_OPTIONAL_LOCKS=0", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull,
	)}
	for _, name := range harmless {
		if value, set := r.settings[name]; set {
			r.standIn.options = append(r.standIn.options, "-c", name+"="+value)
		}
	}
	return err
}

func (r *Repo) usesSHA256() bool { return r.settings["extensions.objectformat"] == "sha256" }

func (r *Repo) indexFile() string { return filepath.Join(r.gitDir, "index") }
