package supervisor

import (
	"bytes"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

func TestASocketThatCannotBeMadeAnewIsLoggedOnceAndTriedAgain(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	paths := config.PathsIn(t.TempDir())
	t.Cleanup(func() { _ = os.RemoveAll(paths.SocketDir()) })
	must(paths.MakeDirs())
	must(os.WriteFile(wire.ServerLock(paths), nil, 0o600))
	// With a link to nowhere in its folder's place, the socket is missing and cannot be made.
	must(os.Remove(paths.SocketDir()))
	must(os.Symlink("nowhere", paths.SocketDir()))

	var log bytes.Buffer
	remade := 0
	opts := Options{Paths: paths, Log: slog.New(slog.NewTextHandler(&log, nil))}
	l := &listener{opts: opts, socket: wire.ServerSocket(paths), remade: func() { remade++ }}
	defer l.Close()
	synctest.Test(t, func(t *testing.T) {
		time.AfterFunc(5*relistenAfter+time.Millisecond, func() { _ = os.Remove(paths.SocketDir()) })
		if !l.restore() {
			t.Error("the supervisor gave way, although its lock is there")
		}
	})
	if lines := strings.Count(log.String(), "cannot be made anew"); lines != 1 || remade != 1 {
		t.Errorf("five failures and a success made the socket %d times, and logged:\n%s", remade, &log)
	}
	conn, err := net.Dial("unix", l.socket)
	must(err)
	conn.Close()
}
