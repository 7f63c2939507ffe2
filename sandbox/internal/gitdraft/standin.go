package gitdraft

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/sandbox/internal/tree"
)

// patience bounds one run of git, which a FIFO among the checkout's objects would hold up for good.
const patience = 5 * time.Minute

// harmlessSettings are the settings that decide how files and objects are read and written. None names a program.
var harmlessSettings = []string{
	"core.attributesfile", "core.autocrlf", "core.checkstat", "core.eol", "core.filemode", "core.ignorecase",
	"core.precomposeunicode", "core.sharedrepository", "core.symlinks", "core.trustctime", "index.version",
}

// objectFile matches the files that hold objects, and none of those that can lead git elsewhere.
var objectFile = regexp.MustCompile(`^objects/([0-9a-f]{2}/[0-9a-f]{38,62}|pack/[\w-]+\.(pack|idx))$`)

func (f folder) objectFiles() []tree.Entry {
	return slices.DeleteFunc(f.walk("objects"), func(e tree.Entry) bool { return !e.IsFile() || !objectFile.MatchString(e.Path) })
}

// A standIn is a scratch repository of baton's own, in which it runs git. The draft's .git cannot serve, since its settings and hooks
// are the agent's, and could name any program.
type standIn struct {
	*pair
	// dir is empty until it is first used.
	dir string
}

// gitDir returns the stand-in's folder, and sets it up on first use. Git there reads the checkout's objects, and a mirror of the
// draft's, which is kept between calls.
func (s *standIn) gitDir() folder {
	bench := s.hostFolder(s.file("stand-in"))
	if s.dir != "" || s.err != nil {
		return bench
	}
	s.dir = bench.host("")
	s.fail(os.RemoveAll(s.dir))
	s.fail(os.MkdirAll(bench.host("refs"), 0o700))
	bench.mkdir("objects")
	bench.write("HEAD", []byte("ref: refs/heads/unborn\n"))
	bench.write("config", renderConfig(s.formatSettings()))
	for _, name := range []string{"shallow", "info/attributes"} {
		if data := s.sharedGit.read(name); data != nil {
			bench.write(name, data)
		}
	}

	mirror, stale := s.hostFolder(s.opts.Dir), map[string]bool{}
	mirror.mkdir("objects")
	for _, file := range mirror.objectFiles() {
		stale[file.Path] = true
	}
	for _, file := range s.draftGit.objectFiles() {
		if !stale[file.Path] {
			file.Mode = 0o400
			mirror.copy(file.Path, s.draftGit, file)
		}
		delete(stale, file.Path)
	}
	for name := range stale {
		mirror.remove(name)
	}
	return bench
}

// giveObjectsToDraft gives the draft the objects that git has made in the stand-in.
func (s *standIn) giveObjectsToDraft() {
	for _, file := range s.gitDir().objectFiles() {
		s.draftGit.copy(file.Path, s.gitDir(), file)
	}
}

// A call is one run of git in the stand-in.
type call struct {
	args, env []string
	input     io.Reader
	output    io.Writer
	// mayDeny means that exit status 1 is the answer no, and not a failure.
	mayDeny bool
}

func (s *standIn) run(c call) (ok bool) {
	bench := s.gitDir()
	program, err := s.checkout.Program()
	s.fail(err)
	if s.err != nil {
		return false
	}
	options := []string{"--no-pager", "-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}
	for _, key := range harmlessSettings {
		if value, set := s.checkout.Setting(key); set {
			options = append(options, "-c", key+"="+value)
		}
	}
	ctx, cancel := context.WithTimeoutCause(s.ctx, patience, fmt.Errorf("git %s took over %v", c.args[0], patience))
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, program, slices.Concat(options, c.args)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.top, c.input, c.output, &complaint, time.Second
	cmd.Env = slices.DeleteFunc(slices.Clone(s.opts.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name != "HOME" && name != "XDG_CONFIG_HOME" && name != "DEVELOPER_DIR"
	})
	cmd.Env = slices.Concat(cmd.Env, []string{
		"GIT_DIR=" + bench.host(""), "GIT_WORK_TREE=" + s.top, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quoteFolder(s.objects()) + ":" + quoteFolder(s.file("objects")),
	}, c.env)
	switch err := cmd.Run(); {
	case err == nil:
		return true
	case ctx.Err() != nil:
		s.fail(context.Cause(ctx))
	case !c.mayDeny || cmd.ProcessState.ExitCode() != 1:
		first, _, _ := strings.Cut(complaint.String(), "\n")
		s.fail(fmt.Errorf("git %s: %s", c.args[0], strings.Trim(strconv.Quote(cmp.Or(first, err.Error())), `"`)))
	}
	return false
}

// quoteFolder lets a path with a colon stand in a list.
func quoteFolder(dir string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Clean(dir)) + `"`
}

func (s *standIn) output(c call) string {
	var output strings.Builder
	c.output = &output
	if !s.run(c) {
		return ""
	}
	return output.String()
}

// git returns an answer without the line break at its end.
func (s *standIn) git(input string, args ...string) string {
	return strings.TrimSuffix(s.output(call{args: args, input: strings.NewReader(input)}), "\n")
}

func (s *standIn) object(kind, id string) []byte {
	return []byte(s.output(call{args: []string{"cat-file", kind, id}}))
}

// ancestor returns the newest commit that two have in common, if there is one.
func (s *standIn) ancestor(a, b string) string {
	if a == "" || b == "" || a == b {
		return min(a, b)
	}
	return strings.TrimSpace(s.output(call{args: []string{"merge-base", a, b}, mayDeny: true}))
}

// revisions returns the input for `git rev-list --stdin` that selects what wanted lead to, less what without lead to. It skips empty
// names.
func revisions(wanted []string, without ...string) string {
	var lines strings.Builder
	for _, id := range wanted {
		if id != "" {
			lines.WriteString(id + "\n")
		}
	}
	for _, id := range without {
		if id != "" {
			lines.WriteString("^" + id + "\n")
		}
	}
	return lines.String()
}
