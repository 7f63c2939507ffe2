package folderlock

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/config"
)

const otherVariable = "FOLDERLOCK_TEST_CLAIMS"

// TestMain can also be another program, which says whether it holds its folder and then stays until its input ends.
func TestMain(m *testing.M) {
	if dir := os.Getenv(otherVariable); dir != "" {
		claimsDir = dir
		claim := must(Join(Request{Folder: os.Args[1], Agent: "other"}))
		if len(os.Args) > 2 {
			var pid int
			must(fmt.Sscan(os.Args[2], &pid))
			claim.Include(pid, true)
		}
		lines := bufio.NewScanner(os.Stdin)
		for lines.Scan() {
			fmt.Println(must(claim.Try()) == nil)
		}
		claim.Leave()
		return
	}
	dir := must(os.MkdirTemp("", "claims"))
	defer os.RemoveAll(dir)
	claimsDir = filepath.Join(dir, "turns")
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func join(t *testing.T, request Request) *Claim {
	claim := must(Join(request))
	t.Cleanup(claim.Leave)
	return claim
}

// expect tries a claim, which should wait for the named agent, or with "" be held.
func expect(t *testing.T, claim *Claim, agent string) {
	t.Helper()
	if ahead := must(claim.Try()); (ahead == nil) != (agent == "") || (ahead != nil && ahead.Agent != agent) {
		t.Fatalf("ahead of it is %+v, want %q", ahead, agent)
	}
}

// other starts another program with a claim. holds has that try its claim.
func other(t *testing.T, args ...string) (cmd *exec.Cmd, holds func() bool) {
	cmd = exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), otherVariable+"="+claimsDir, "GORACE=atexit_sleep_ms=0")
	input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd, func() (held bool) {
		must(fmt.Fprintln(input))
		must(fmt.Fscan(output, &held))
		return held
	}
}

func kill(cmd *exec.Cmd) {
	must(0, cmd.Process.Kill())
	_ = cmd.Wait()
}

func TestClaimsAreServedInOrder(t *testing.T) {
	folder := t.TempDir()
	first, second, third := join(t, Request{Folder: folder, Agent: "a"}), join(t, Request{Folder: folder, Agent: "b"}), join(t, Request{Folder: folder})
	expect(t, third, "a")
	expect(t, first, "")
	expect(t, second, "a")
	first.Leave()
	expect(t, third, "b")
	expect(t, second, "")
	if holder := Holder(folder); holder == nil || holder.Agent != "b" || holder.PID != os.Getpid() {
		t.Fatalf("the holder is %+v", holder)
	}
	second.Leave()
	if holder := Holder(folder); holder != nil {
		t.Fatalf("%+v only waits", holder)
	}
	expect(t, third, "")
}

func TestFoldersInsideEachOtherAreOne(t *testing.T) {
	shop := filepath.Join(t.TempDir(), "sh\xffop")
	expect(t, join(t, Request{Folder: shop, Agent: "shop"}), "")
	for folder, ahead := range map[string]string{shop + "/src": "shop", filepath.Dir(shop): "shop", shop + "2": "", filepath.Dir(shop) + "/sh\xfeop": ""} {
		claim := join(t, Request{Folder: folder})
		expect(t, claim, ahead)
		claim.Leave()
	}
}

func TestADeadHolderFreesTheFolder(t *testing.T) {
	folder := t.TempDir()
	holder, holds := other(t, folder)
	if !holds() {
		t.Fatal("a free folder was not granted")
	}
	claim := join(t, Request{Folder: folder})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := claim.Wait(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("the wait ended with %v", err)
	}
	kill(holder)
	must(0, claim.Wait(t.Context()))
}

func TestAProcessThatOutlastsItsOwnerKeepsTheFolder(t *testing.T) {
	for name, end := range map[string]func(folder string, writer *exec.Cmd){
		"until it ends":             func(_ string, writer *exec.Cmd) { kill(writer) },
		"until a successor says so": func(folder string, _ *exec.Cmd) { DropAbandoned(folder) },
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			writer, _ := other(t, t.TempDir())
			owner, holds := other(t, folder, fmt.Sprint(writer.Process.Pid))
			holds()
			claim := join(t, Request{Folder: folder})
			DropAbandoned(folder)
			expect(t, claim, "other")
			kill(owner)
			if ahead := must(claim.Try()); ahead == nil || ahead.PID != writer.Process.Pid {
				t.Fatalf("ahead of it is %+v, want the writer", ahead)
			}
			end(folder, writer)
			expect(t, claim, "")
		})
	}
}

func TestAProgramThatATurnStartsJoinsIt(t *testing.T) {
	folder := t.TempDir()
	host, waiter := join(t, Request{Folder: folder, Agent: "host"}), join(t, Request{Folder: folder})
	expect(t, host, "")
	_, holds := other(t, folder)
	if holds() {
		t.Fatal("a child that is no command of the turn went ahead")
	}
	host.Include(os.Getpid(), false) // The test stands for a command here.
	if !holds() {
		t.Fatal("it waits for its own turn, or for who waits for that")
	}
	host.Leave()
	expect(t, waiter, "other")
}

func TestClaimsThatJoinWaitOnlyForOtherProcesses(t *testing.T) {
	folder := t.TempDir()
	first := join(t, Request{Folder: folder, Joins: true})
	expect(t, first, "")
	_, holds := other(t, folder)
	holds()
	second := join(t, Request{Folder: folder, Joins: true})
	expect(t, second, "")
	first.Leave()
	if holds() {
		t.Fatal("another process went ahead while a later claim was held")
	}
	second.Leave()
	if !holds() {
		t.Fatal("it still waits, although the folder is free")
	}
	expect(t, join(t, Request{Folder: folder, Joins: true}), "other")
}

func TestAnAgentsProgramLeavesItsFolderToTheSupervisor(t *testing.T) {
	shop, other := t.TempDir(), t.TempDir()
	expect(t, join(t, Request{Folder: shop, Agent: "holder"}), "")
	expect(t, join(t, Request{Folder: other, Agent: "holder"}), "")
	t.Setenv(config.FolderVariable, shop)
	expect(t, join(t, Request{Folder: filepath.Join(shop, "src")}), "")
	expect(t, join(t, Request{Folder: other}), "holder")
}

func TestNeverTwoHolders(t *testing.T) {
	folder := t.TempDir()
	var holders atomic.Int32
	var racing sync.WaitGroup
	for i := range 6 {
		racing.Go(func() {
			for range 40 {
				claim := must(Join(Request{Folder: filepath.Join(folder, []string{".", "src"}[i%2])}))
				for must(claim.Try()) != nil {
					runtime.Gosched()
				}
				if holders.Add(1) != 1 {
					t.Error("two claims are held")
				}
				Holder(folder) // It takes a while.
				holders.Add(-1)
				claim.Leave()
			}
		})
	}
	racing.Wait()
}

func TestAFolderOfClaimsThatIsNotOursIsRefused(t *testing.T) {
	defer func(dir string) { claimsDir = dir }(claimsDir)
	claimsDir = filepath.Join(t.TempDir(), "link")
	must(0, os.Symlink(t.TempDir(), claimsDir))
	if _, err := Join(Request{Folder: "/shop"}); err == nil {
		t.Fatal("it followed the link")
	}
}
