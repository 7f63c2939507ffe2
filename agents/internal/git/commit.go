package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

const (
	// lockPatience outlasts the `git status` with which an editor or a prompt holds the index.
	lockPatience = 2 * time.Second
	// hookPatience is how long a hook has to put its stash back once it is interrupted.
	hookPatience = 10 * time.Second
	// maxFormatted is how much of a file is read to tell whether a hook has changed it.
	maxFormatted = 1 << 20
)

// Signs reports whether git signs commits here, for which it may ask on the terminal.
func (r *Repo) Signs() bool { return r.isOn("commit.gpgsign", false) }

// hooks names the hooks that a commit would run.
func (r *Repo) hooks(ctx context.Context) ([]string, error) {
	dir, err := r.real.line(ctx, "rev-parse", "--git-path", "hooks")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.top, dir)
	}
	all := []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"}
	return slices.DeleteFunc(all, func(name string) bool { return !r.hasHook(dir, name) }), err
}

// hasHook looks for a hook in the hooks' folder dir, and in the settings, from which newer gits take hooks too.
func (r *Repo) hasHook(dir, name string) bool {
	for setting, value := range r.settings {
		if strings.HasPrefix(setting, "hook.") && strings.HasSuffix(setting, ".event") && value == name {
			return true
		}
	}
	info, err := os.Stat(filepath.Join(dir, name))
	return err == nil && info.Mode()&0o111 != 0
}

// CommitOptions adjusts [Plan.Commit].
type CommitOptions struct {
	Message string
	// Output gets what git and its hooks print.
	Output io.Writer
	// Terminal lets them ask on the caller's terminal.
	Terminal bool
}

// Commit has git commit the plan from an index of its own, and then brings the user's index up to date. Like git, it holds
// that index's lock all the while. rewritten are the files that a hook has changed in the commit. If there is a commit, made names
// it, even along with an error.
func (p *Plan) Commit(opts CommitOptions) (made Made, rewritten []string, err error) {
	lock, err := p.lockIndex()
	if err != nil {
		return Made{}, nil, err
	}
	defer func() {
		if lock.Close() == nil { // It is closed already if it has become the index.
			_ = os.Remove(lock.Name())
		}
	}()
	planned := p.staged
	if err := p.readIndex(); err != nil {
		return Made{}, nil, err
	}
	own, err := p.prepare()
	if err != nil {
		return Made{}, nil, err
	}
	branch, commit, err := p.Repo.head(p.ctx)
	if err != nil {
		return Made{}, nil, err
	}
	if branch != p.Branch || commit != p.Repo.Commit || !maps.Equal(planned, p.staged) {
		return Made{}, nil, errMoved
	}

	working := p.workingFiles()
	failure := p.runCommit(own, opts)
	p.ctx = context.WithoutCancel(p.ctx) // A commit that has been made must reach the index.
	if made, err = p.findMade(own, failure); err != nil {
		after := p.workingFiles()
		maps.DeleteFunc(working, func(at, id string) bool { return after[at] == id })
		if len(working) > 0 {
			const format = "%w; a hook changed %s, which is now a turn of its own: commit that turn along with these"
			err = fmt.Errorf(format, err, Some(slices.Sorted(maps.Keys(working))))
		}
		return Made{}, nil, err
	}
	rewritten = p.followHooks(made.Commit)
	if err := errors.Join(p.err, p.replaceIndex(lock)); err != nil {
		return made, rewritten, fmt.Errorf("commit %.7s was made, but git's index still lacks it, which `git reset` mends: %w", made.Commit, err)
	}
	return made, rewritten, nil
}

// workingFiles returns the ids of the commit's files as they are in the folder, or none if there are no hooks.
// They show whether a hook has reformatted a file and then refused the commit, as it would again on each try.
func (p *Plan) workingFiles() map[string]string {
	ids := map[string]string{}
	for at, e := range p.commit {
		if len(p.Hooks) > 0 && e.regular() {
			ids[p.local(at)] = p.idOf(proc.ReadUntrusted(filepath.Join(p.top, at), maxFormatted))
		}
	}
	return ids
}

var errMoved = wire.Refused.With("nothing was committed, since git's HEAD or index changed meanwhile: try again")

func (p *Plan) lockIndex() (*os.File, error) {
	name := p.indexFile() + ".lock"
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		lock, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		switch {
		case !errors.Is(err, fs.ErrExist):
			return lock, err
		case p.ctx.Err() != nil:
			return nil, context.Cause(p.ctx)
		case time.Since(began) > lockPatience:
			return nil, wire.Refused.Withf("nothing was committed, since another git holds %s: wait for it, or if none runs, remove that file", name)
		}
	}
}

// copyIndex returns a runner whose index is a copy of the user's. The copy keeps the time of modification,
// since git rereads any file that is as new as its index.
func (p *Plan) copyIndex(name string) (runner, error) {
	file := filepath.Join(p.scratch, name)
	git := p.real.with("GIT_INDEX_FILE=" + file)
	info, err := os.Stat(p.indexFile())
	if errors.Is(err, fs.ErrNotExist) {
		return git, nil
	} else if err != nil {
		return runner{}, err
	}
	data, err := os.ReadFile(p.indexFile())
	return git, errors.Join(err, os.WriteFile(file, data, 0o600), os.Chtimes(file, time.Time{}, info.ModTime()))
}

// stage puts entries in a runner's index.
func (p *Plan) stage(git runner, entries map[string]entry) error {
	var removals, additions []string
	for at, e := range entries {
		if e.absent() {
			removals = append(removals, "0 "+strings.Repeat("0", len(p.idOf(nil)))+"\t"+at)
		} else {
			additions = append(additions, e.mode+" "+e.id+"\t"+at)
		}
	}
	if err := p.store(entries); err != nil {
		return err
	}
	_, err := git.records(p.ctx, append(removals, additions...), "update-index", "-z", "--index-info")
	return err
}

// prepare returns a runner whose index has HEAD and the commit's changes, and nothing else that the user has staged.
// It starts from a copy of the user's index, which spares git from reading every file.
func (p *Plan) prepare() (runner, error) {
	own, err := p.copyIndex("commit-index")
	if err != nil {
		return own, err
	}
	reset := []string{"read-tree", "--reset", "-i", p.Repo.Commit}
	if p.Repo.Commit == "" {
		reset = []string{"read-tree", "--empty"}
	}
	if _, err := own.run(p.ctx, nil, reset...); err != nil {
		return own, err
	}
	return own, p.stage(own, p.commit)
}

func (p *Plan) runCommit(own runner, opts CommitOptions) error {
	message := filepath.Join(p.scratch, "message")
	if err := os.WriteFile(message, []byte(opts.Message+"\n"), 0o600); err != nil {
		return err
	}
	cmd := own.command(p.ctx, "commit", "--quiet", "--file", message)
	output, drain, err := asFile(cmp.Or(opts.Output, io.Discard))
	if err != nil {
		return err
	}
	defer drain()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: !opts.Terminal}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	if opts.Terminal { // It is in the caller's process group, all of which gets the terminal's Ctrl-C.
		cmd.Stdin, cmd.Cancel = os.Stdin, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	}
	// Git dies at once of an interrupt, while its hooks may still be putting files back.
	// They inherit this pipe, so it closes only when the last of them has exited.
	ended, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ended.Close()
	cmd.ExtraFiles = []*os.File{held}
	err = cmd.Run()
	held.Close()
	if cmd.ProcessState != nil && !cmd.ProcessState.Exited() && ended.SetReadDeadline(time.Now().Add(hookPatience)) == nil {
		_, _ = io.Copy(io.Discard, ended)
	}
	return err
}

// asFile returns a file that leads to w until drain is called. The pipe that package exec would make closes when git ends, which
// would kill a hook that has more to say.
func asFile(w io.Writer) (_ *os.File, drain func(), _ error) {
	if file, isFile := w.(*os.File); isFile {
		return file, func() {}, nil
	}
	from, to, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(w, from) })
	return to, func() {
		to.Close()
		_ = from.SetReadDeadline(time.Now().Add(time.Second)) // A hook may have left something running.
		copying.Wait()
		from.Close()
	}, nil
}

// findMade returns the commit that git has made, or why there is none. failure is how git ended.
// It goes by HEAD, since git can be interrupted after it has made the commit.
func (p *Plan) findMade(own runner, failure error) (Made, error) {
	_, commit, err := p.Repo.head(p.ctx)
	if err != nil {
		return Made{}, err
	}
	if commit == p.Repo.Commit || commit == "" {
		return Made{}, wire.Refused.Withf("nothing was committed: git or one of its hooks stopped (%v)", failure)
	}
	about, err := p.real.line(p.ctx, "show", "--no-patch", "--no-show-signature", "--format=%T%n%P%n%s", commit, "--")
	if err != nil {
		return Made{}, err
	}
	fields := append(strings.SplitN(about, "\n", 3), "", "")
	tree, parent, subject := fields[0], fields[1], fields[2]
	if failure != nil {
		if staged, _ := own.line(p.ctx, "write-tree"); staged != tree || parent != p.Repo.Commit {
			return Made{}, errMoved
		}
	}
	// If HEAD moved just before git read it, the commit would revert what came with that move, so it is taken back.
	// With a post-commit hook nothing can be told, since that may have moved HEAD on purpose.
	if parent != p.Repo.Commit && !slices.Contains(p.Hooks, "post-commit") {
		_, err := p.real.run(p.ctx, nil, "update-ref", "-m", "baton: HEAD had moved", "HEAD", parent, commit)
		return Made{}, errors.Join(errMoved, err)
	}
	return Made{Commit: commit, Subject: subject, Turns: p.Turns}, nil
}

// followHooks adds to the plan's index what hooks have changed in the commit, and returns those files.
func (p *Plan) followHooks(commit string) (rewritten []string) {
	actual, planned := p.tree(commit), maps.Clone(p.head)
	maps.Copy(planned, p.commit)
	paths := maps.Clone(actual)
	maps.Copy(paths, planned)
	for _, at := range slices.Sorted(maps.Keys(paths)) {
		if actual[at] == planned[at] {
			continue
		}
		staged, changes := p.index[at]
		if !changes {
			staged = p.staged[at]
		}
		p.index[at], _ = p.merge(planned[at], actual[at], staged) // In a conflict, what the user has staged stays.
		rewritten = append(rewritten, p.local(at))
	}
	return rewritten
}

// replaceIndex writes the new index into the lock and renames that, as git does.
func (p *Plan) replaceIndex(lock *os.File) error {
	const name = "next-index"
	next, err := p.copyIndex(name)
	if err != nil {
		return err
	}
	maps.DeleteFunc(p.index, func(at string, e entry) bool { return !e.absent() && e == p.staged[at] })
	if err := p.stage(next, p.index); err != nil {
		return err
	}
	if _, err := next.line(p.ctx, "update-index", "-q", "--refresh"); err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(p.scratch, name))
	if err != nil {
		return err
	}
	written, err := os.Stat(filepath.Join(p.scratch, name))
	if err != nil {
		return err
	}
	if old, err := os.Stat(p.indexFile()); err == nil { // A shared repository has its own permissions.
		_ = lock.Chmod(old.Mode())
	}
	if _, err := lock.Write(data); err != nil {
		return err
	}
	if err := errors.Join(lock.Sync(), os.Chtimes(lock.Name(), time.Time{}, written.ModTime())); err != nil {
		return err
	}
	if err := os.Rename(lock.Name(), p.indexFile()); err != nil {
		return err
	}
	return lock.Close()
}
