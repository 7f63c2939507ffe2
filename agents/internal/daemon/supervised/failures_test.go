package supervised

import (
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/sandbox"
)

// writeRefused is the error of a write that refuseWrite keeps out.
const writeRefused = "the write was refused"

// Ways for a trigger to keep a write out of the ledger.
const (
	refuseWrite = "ABORT, '" + writeRefused + "'"
	ignoreWrite = "IGNORE"
)

// blockWrites keeps writes such as "UPDATE ON panes" out of the ledger, until unblock is called.
func (r *rig) blockWrites(writes, how string) (unblock func()) {
	run := func(statement string) {
		db, err := sql.Open("sqlite", ledger.File(r.shared.provisioner.Paths))
		r.must(err)
		defer db.Close()
		_, err = db.ExecContext(forever, statement)
		r.must(err)
	}
	synctest.Wait()
	run("CREATE TRIGGER blocked BEFORE " + writes + " BEGIN SELECT RAISE(" + how + "); END")
	return func() { run("DROP TRIGGER blocked") }
}

// wantRefusedWrite checks that err came of blockWrites, and of nothing earlier.
func (r *rig) wantRefusedWrite(err error) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), writeRefused) {
		r.Fatalf("got the error %v, and not that %s", err, writeRefused)
	}
}

func TestAPaneWhoseProgramIsRefusedLeavesTheLedgerAsItWas(t *testing.T) {
	withRig(t, func(r *rig) {
		r.agent("old").finish(3, "", "")
		defer r.blockWrites("INSERT ON programs", refuseWrite)()
		for _, name := range []string{"old", "new"} {
			_, err := r.Panes.Open(r.Context(), name, control.OpenPaneOptions{Launch: shell})
			r.wantRefusedWrite(err)
		}
		stored, err := r.shared.ledger.Panes(r.Name)
		r.must(err)
		if len(stored) != 1 || stored[0].Agent != "old" || stored[0].State != control.PaneExited || *stored[0].ExitCode != 3 {
			r.Errorf("the next supervisor would find %+v", stored)
		}
	})
}

func TestALabelThatCannotBeStoredIsNotShown(t *testing.T) {
	withRig(t, func(r *rig) {
		r.agent("coder")
		pane, err := r.Panes.Find("coder")
		r.must(err)
		defer r.blockWrites("UPDATE ON panes", refuseWrite)()
		r.wantRefusedWrite(pane.Label("tests"))
		if label := r.View(r.Context()).Panes[0].Label; label != "" {
			r.Errorf("the label is %q", label)
		}
	})
}

func TestAStopReportsBothAFailedFlushAndAFailedHalt(t *testing.T) {
	withRig(t, func(r *rig) {
		errFlush := errors.New("the flush failed")
		var unblock func()
		err := r.Stop(r.Context(), func() error {
			unblock = r.blockWrites("UPDATE ON sandboxes", refuseWrite)
			return errFlush
		})
		unblock()
		r.wantRefusedWrite(err)
		if !errors.Is(err, errFlush) {
			r.Errorf("the error is %v", err)
		}
	})
}

// On a full disk, the ledger lags behind the sandbox.
func TestPromptsAreListedWhileTheLedgerLacksOnesEnd(t *testing.T) {
	withRig(t, func(r *rig) {
		r.listener("coder")
		_, err := r.Prompts.Send([]string{"coder"}, "go")
		r.must(err)
		defer r.blockWrites("UPDATE ON prompts", ignoreWrite)()
		r.must(r.Agents.Detach(r.Context(), "coder"))
		r.wantPrompts("coder go queued 0")
	})
}

func TestASurvivorOfAnEarlierSupervisorRefusesAMoveBeforeItsKeeperHasReported(t *testing.T) {
	withRig(t, func(r *rig) {
		_, err := r.Agents.Attach(r.Context(), "coder", control.AttachOptions{})
		r.must(err)
		defer r.lock()()
		r.Programs.all = []*program{newProgram(r.Sandbox, ledger.Program{Agent: "coder", Command: "make", Over: true})}
		defer func() { r.Programs.all = nil }()
		err = r.Drafts.checkSwitchable(r.Agents.byName("coder"))
		if !errors.Is(err, control.ErrRefused) || !strings.Contains(err.Error(), "baton ps api") {
			r.Errorf("the error is %v", err)
		}
	})
}

// fillDisk leaves room for small writes, but not for the ledger's whole reserve.
func (r *rig) fillDisk() (free func()) {
	var limit syscall.Rlimit
	r.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	r.must(os.Truncate(ledger.File(r.shared.provisioner.Paths)+"-reserve", 0))
	r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 3 << 19, Max: limit.Max}))
	return func() { r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
}

func TestANewAgentWithADraftThatAFullDiskRefusesIsNotStored(t *testing.T) {
	const alone = "BATON_TEST_ALONE"
	if os.Getenv(alone) == "" { // The limit of fillDisk would also hit the files of `go test` itself.
		self := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		self.Env = append(os.Environ(), alone+"=1")
		if output, err := self.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	withRig(t, func(r *rig) {
		free := r.fillDisk()
		_, refusal := r.Agents.Attach(r.Context(), "coder", control.AttachOptions{Draft: new(true)})
		free()
		stored, err := r.shared.ledger.Agents(r.Name)
		r.must(err)
		if !errors.Is(refusal, syscall.EFBIG) || len(stored) > 0 {
			r.Errorf("the error is %v, and the next supervisor would find %+v", refusal, stored)
		}
	})
}

// A restore drops later work, so it is bad advice for a fault that lies elsewhere, such as a full disk in the state folder.
func TestOnlyAFaultOfTheFolderIsAnsweredWithARestore(t *testing.T) {
	s := &Sandbox{Name: "api", Root: "/src/api"}
	for path, advised := range map[string]bool{"/src/api": true, "/state/drafts/coder": false, "": false} {
		got := s.explain(&sandbox.UnavailableError{Cause: syscall.ENOSPC, Path: path})
		if strings.Contains(got.Error(), "baton restore") != advised {
			t.Errorf("a fault at %q is explained as: %v", path, got)
		}
	}
}
