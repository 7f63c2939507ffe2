package agents_test

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/beacon"
)

func TestTheWorkbenchIsToldAToolsWholeErrorAndNotItsOutput(t *testing.T) {
	paths := config.PathsIn(t.TempDir())
	t.Setenv(config.HomeVariable, paths.Home)
	t.Cleanup(func() { _ = os.RemoveAll(paths.SocketDir()) })
	w := must(agents.OpenFolder(t.Context(), t.TempDir(), agents.FolderOptions{Workbench: true}))
	defer w.Close()
	lint := tool("lint", func(context.Context) (string, error) {
		return "checked 3 files", errors.New("cart.js threw TypeError: total is undefined")
	})
	ask(t, writer(w, "coder", lint), "lint {}")

	sockets := must(filepath.Glob(filepath.Join(beacon.Dir(paths), "*"+beacon.SocketSuffix)))
	conn := must(net.Dial("unix", sockets[0]))
	defer conn.Close()
	wantErr(t, json.NewEncoder(conn).Encode(beacon.Request{Verb: beacon.Watch}), nil)
	var reply beacon.Reply
	wantErr(t, json.NewDecoder(conn).Decode(&reply), nil)
	var told string
	for _, event := range reply.Status.Events {
		if event.Kind == beacon.ToolCall && event.Failed {
			told = event.Message
		}
	}
	contains(t, told, "): Error: cart.js threw TypeError: total is undefined")
}
