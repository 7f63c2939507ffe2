package inspect

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// await runs a script on a terminal until one of its processes is seen in a wait.
func await(t *testing.T, script, name string, kind Kind) (*Tree, *Process) {
	t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = t.TempDir()
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		terminal.Close()
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		tree := Look(t.Context(), []int{cmd.Process.Pid})
		if i := slices.IndexFunc(tree.all, func(p *Process) bool { return p.Name == name && p.Wait.Kind == kind }); i >= 0 {
			return tree, tree.all[i]
		}
	}
	t.Fatalf("%s never had a wait of kind %d in: %s", name, kind, script)
	return nil, nil
}

func TestWaitsAreInferredWhereCallsAreHidden(t *testing.T) {
	if _, p := await(t, "exec sleep 999", "sleep", Sleep); !strings.Contains(p.Wait.Kernel, " in ") {
		t.Skip("this host shows only one of a call and its wchan")
	}
	readCall = func(string) ([]byte, error) { return nil, fs.ErrPermission }
	defer func() { readCall = os.ReadFile }()

	tree, _ := await(t, "cat; :", "cat", ReadsTerminal)
	if len(tree.Limits) != 1 || !strings.Contains(tree.Limits[0], "hides the system calls") {
		t.Errorf("limits: %q", tree.Limits)
	}
	await(t, "mkfifo f; cat f", "cat", PipeOpen)
	_, writer := await(t, "yes | cat | sleep 999", "cat", PipeWrite)
	if len(writer.Wait.Ends) == 0 {
		t.Errorf("no reader was found for %s", writer.Evidence())
	}
}

func TestKernelsNameTheSameWaitsDifferently(t *testing.T) {
	for want, names := range map[call][]string{
		callRead:   {"pipe_read", "anon_pipe_read", "pipe_wait", "n_tty_read", "wait_woken"},
		callWrite:  {"pipe_write", "anon_pipe_write", "fifo_pipe_write"},
		callLock:   {"locks_lock_inode_wait", "flock_lock_file_wait", "fcntl_setlk", "do_lock_file_wait"},
		callEpoll:  {"ep_poll", "do_epoll_wait"},
		callPoll:   {"do_sys_poll", "poll_schedule_timeout.constprop.0"},
		callSelect: {"do_select", "core_sys_select"},
		"":         {"", "rpc_wait_bit_killable"},
	} {
		for _, name := range names {
			if got := callOf(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
	}
}

func TestALabelHoldsNoFreeArguments(t *testing.T) {
	for line, want := range map[string]string{
		"git log -p": "git log", "git -c token=x log": "git", "sh ./ci/deploy.sh now": "deploy.sh",
		"sh -c secret": "sh", "mysql hunter": "mysql", "make KEY=x": "make",
	} {
		args := strings.Fields(line)
		if got := (&Process{Name: args[0], Args: args}).Label(); got != want {
			t.Errorf("%s is labelled %q, want %q", line, got, want)
		}
	}
}
