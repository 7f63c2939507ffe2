package keeper_test

import (
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/agents/internal/process/keeper"
	_ "github.com/baton/baton/agents/internal/process/keeper/entry" // The test's binary is its own keeper.
)

type socketDir string

func (dir socketDir) SocketDir() string { return string(dir) }

func TestARelayThatNeverStartsItsProgramIsExplained(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "keeper") // The path of t.TempDir may be too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)

	for relay, want := range map[string]string{
		`kill -KILL $$`: "it was ended by SIGKILL before it could start",
		`exit 1`:        "the sandbox could not be set up",
		`printf 'no such image' >&3; kill -KILL $$`: "no such image",
	} {
		child, err := keeper.Launch(self, socketDir(dir), keeper.Options{Stdio: &keeper.Stdio{}})
		if err != nil {
			t.Fatal(err)
		}
		child.Prepare(keeper.Spec{Args: []string{"/bin/sh", "-c", relay}, Dir: "/", Relayed: true})
		child.Start()
		var status keeper.Status
		_, err = child.Greeting()
		for err == nil && !status.Done {
			status, err = child.Next()
		}
		if err != nil || status.Cause != keeper.CauseNoStart || !strings.HasPrefix(status.Detail, want) {
			t.Errorf("the relay `%s` ended as %q, %q, %v, want %q", relay, status.Cause, status.Detail, err, want)
		}
		child.Dismiss()
		child.Close()
		child.Reap()
	}
}
