package hostproc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/mountns"
)

// Go can run no code between a fork and its exec. So a command in a draft begins as this very
// program, in new namespaces, which mounts the draft ahead of main and then becomes the command.
const (
	// mounterName is that program's first argument. The draft's folder, the working folder,
	// the files to show as the user's own, an empty word and the command follow.
	mounterName = "baton: mount a draft"
	// failureFD is a pipe for the text of a failure, which a successful exec closes. For a missing program that text begins with
	// notFound.
	failureFD = 3
	notFound  = "\x00"
)

func init() {
	if len(os.Args) < 4 || os.Args[0] != mounterName {
		return
	}
	end := 3 + slices.Index(os.Args[3:], "")
	syscall.CloseOnExec(failureFD)
	_ = mountns.ShowAsOwn(os.Args[3:end]) // Most commands never run ssh, which names a file that it refuses.
	err := become(os.Args[1], sandbox.HostCommand{Dir: os.Args[2], Args: os.Args[end+1:], Env: os.Environ()})
	if err == nil {
		os.Exit(0)
	}
	words := err.Error()
	if errors.Is(err, exec.ErrNotFound) {
		words = notFound + words
	}
	_, _ = syscall.Write(failureFD, []byte(words))
	os.Exit(1)
}

// become mounts a draft, and replaces this process with the command. It returns only if it fails, or if there is no command.
func become(draft string, host sandbox.HostCommand) error {
	if _, err := mountns.ShowDraft(draft); err != nil || len(host.Args) == 0 {
		return err
	}
	if err := os.Chdir(host.Dir); err != nil {
		return err
	}
	program, err := host.LookPath()
	if err != nil {
		return err
	}
	if err := mountns.WithoutPower(func() error { return syscall.Exec(program, host.Args, host.Env) }, false); err != nil {
		return fmt.Errorf("program %q: %w", host.Args[0], err)
	}
	return nil
}

// startInDraft starts what a command describes, and returns that once it runs in the draft.
func startInDraft(draft string, described *exec.Cmd) (*exec.Cmd, error) {
	failure, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer failure.Close()
	args := slices.Concat([]string{mounterName, draft, cmp.Or(described.Dir, "/")}, mountns.RootsSSHConfigs(described.Env), []string{""})
	cmd, err := mountns.Start(func() *exec.Cmd {
		return &exec.Cmd{
			Path: "/proc/self/exe", Args: slices.Concat(args, described.Args),
			Env: described.Env, Dir: "/", Stdin: described.Stdin, Stdout: described.Stdout, Stderr: described.Stderr,
			ExtraFiles: []*os.File{theirs}, SysProcAttr: new(*described.SysProcAttr),
		}
	})
	theirs.Close()
	if err != nil {
		return nil, sandbox.Unavailablef("%w", err)
	}
	said, _ := io.ReadAll(failure)
	if len(said) == 0 {
		return cmd, nil
	}
	_ = cmd.Wait() // It has said why it failed.
	if words, missing := strings.CutPrefix(string(said), notFound); missing {
		return nil, NoProgram(words)
	}
	return nil, errors.New(string(said))
}

// TryDraft returns why the draft in a folder cannot be mounted, if it cannot.
func TryDraft(draft string) error {
	cmd, err := startInDraft(draft, &exec.Cmd{Env: os.Environ(), SysProcAttr: &syscall.SysProcAttr{}})
	if err != nil {
		return err
	}
	return cmd.Wait()
}
