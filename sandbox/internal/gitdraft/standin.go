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

// harmless are the settings that decide how files and objects are read and written. None names a program.
var harmless = []string{
	"core.attributesfile", "core.autocrlf", "core.checkstat", "core.eol", "core.filemode", "core.ignorecase",
	"core.precomposeunicode", "core.sharedrepository", "core.symlinks", "core.trustctime", "index.version",
}

// objectFile matches the files that hold objects, and none of those that can lead git elsewhere.
var objectFile = regexp.MustCompile(`^objects/([0-9a-f]{2}/[0-9a-f]{38,62}|pack/[\w-]+\.(pack|idx))$`)

func (f folder) objectFiles() []tree.Entry {
	return slices.DeleteFunc(f.walk("objects"), func(e tree.Entry) bool { return !e.IsFile() || !objectFile.MatchString(e.Path) })
}

// bench returns the stand-in's folder, which it makes on first use. That reads the checkout's objects, and copies of the draft's.
func (j *job) bench() folder {
	bench := j.hostFolder(j.file("stand-in"))
	if j.standIn != "" || j.err != nil {
		return bench
	}
	j.standIn = bench.host("")
	j.fail(os.RemoveAll(j.standIn))
	j.fail(os.MkdirAll(bench.host("refs"), 0o700))
	bench.mkdir("objects")
	bench.write("HEAD", []byte("ref: refs/heads/unborn\n"))
	bench.write("config", renderConfig(j.formatSettings()))
	for _, name := range []string{"shallow", "info/attributes"} {
		if data := j.common.read(name); data != nil {
			bench.write(name, data)
		}
	}

	mirror, stale := j.hostFolder(j.opts.Dir), map[string]bool{}
	mirror.mkdir("objects")
	for _, file := range mirror.objectFiles() {
		stale[file.Path] = true
	}
	for _, file := range j.private.objectFiles() {
		if !stale[file.Path] {
			file.Mode = 0o400
			mirror.copy(file.Path, j.private, file)
		}
		delete(stale, file.Path)
	}
	for name := range stale {
		mirror.remove(name)
	}
	return bench
}

// handOver gives the draft the objects that git has made in the stand-in.
func (j *job) handOver() {
	for _, file := range j.bench().objectFiles() {
		j.private.copy(file.Path, j.bench(), file)
	}
}

// A call is one run of git in the stand-in.
type call struct {
	args, env []string
	input     io.Reader
	output    io.Writer
	// mayDeny makes an exit with 1 an answer, and no failure.
	mayDeny bool
}

func (j *job) run(c call) (ok bool) {
	bench := j.bench()
	program, err := j.checkout.Program()
	if j.fail(err); j.err != nil {
		return false
	}
	options := []string{"--no-pager", "-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}
	for _, key := range harmless {
		if value, set := j.checkout.Setting(key); set {
			options = append(options, "-c", key+"="+value)
		}
	}
	ctx, cancel := context.WithTimeoutCause(j.ctx, patience, fmt.Errorf("git %s took over %v", c.args[0], patience))
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, program, slices.Concat(options, c.args)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = j.top, c.input, c.output, &complaint, time.Second
	cmd.Env = slices.DeleteFunc(slices.Clone(j.opts.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name != "HOME" && name != "XDG_CONFIG_HOME" && name != "DEVELOPER_DIR"
	})
	cmd.Env = slices.Concat(cmd.Env, []string{
		"GIT_DIR=" + bench.host(""), "GIT_WORK_TREE=" + j.top, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quoteFolder(j.objects()) + ":" + quoteFolder(j.file("objects")),
	}, c.env)
	switch err := cmd.Run(); {
	case err == nil:
		return true
	case ctx.Err() != nil:
		j.fail(context.Cause(ctx))
	case !c.mayDeny || cmd.ProcessState.ExitCode() != 1:
		first, _, _ := strings.Cut(complaint.String(), "\n")
		j.fail(fmt.Errorf("git %s: %s", c.args[0], strings.Trim(strconv.Quote(cmp.Or(first, err.Error())), `"`)))
	}
	return false
}

// quoteFolder lets a path with a colon stand in a list.
func quoteFolder(dir string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Clean(dir)) + `"`
}

func (j *job) output(c call) string {
	var output strings.Builder
	if c.output = &output; !j.run(c) {
		return ""
	}
	return output.String()
}

// git returns an answer without the line break at its end.
func (j *job) git(input string, args ...string) string {
	return strings.TrimSuffix(j.output(call{args: args, input: strings.NewReader(input)}), "\n")
}

func (j *job) object(kind, id string) []byte {
	return []byte(j.output(call{args: []string{"cat-file", kind, id}}))
}

// ancestor returns the newest commit that two have in common, if there is one.
func (j *job) ancestor(a, b string) string {
	if a == "" || b == "" || a == b {
		return min(a, b)
	}
	return strings.TrimSpace(j.output(call{args: []string{"merge-base", a, b}, mayDeny: true}))
}

// revisions is the input that names what some commits lead to, without what others lead to.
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
