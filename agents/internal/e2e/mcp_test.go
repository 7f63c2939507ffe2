package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/agents/control"
)

const (
	readerTools = "end_turn list_dir read_file read_result status"
	writerTools = "end_turn execute list_dir read_file read_result status write_file"
)

// An mcpClient is the SDK's client, talking to `baton mcp`.
type mcpClient struct {
	*user
	session *mcp.ClientSession
	cmd     *exec.Cmd
	changed chan struct{}
}

func (u *user) mcp(agent string, flags ...string) *mcpClient {
	u.Helper()
	cmd := u.command(append([]string{"mcp", "api", agent}, flags...)...)
	c := u.mcpOver(&mcp.CommandTransport{Command: cmd})
	c.cmd = cmd
	return c
}

func (u *user) mcpOver(transport mcp.Transport) *mcpClient {
	u.Helper()
	c := &mcpClient{user: u, changed: make(chan struct{}, 16)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.changed <- struct{}{} },
	})
	var err error
	c.session, err = client.Connect(context.Background(), transport, nil)
	u.must(err)
	u.Cleanup(func() { _ = c.session.Close() })
	return c
}

func (c *mcpClient) try(ctx context.Context, tool, arguments string) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
}

func (c *mcpClient) answers(failed bool, tool, arguments string, saying ...string) string {
	c.Helper()
	result, err := c.try(context.Background(), tool, arguments)
	c.must(err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != failed {
		c.Fatalf("%s %s: failed is %v: %s", tool, arguments, result.IsError, text)
	}
	c.contains(text, saying...)
	return text
}

func (c *mcpClient) does(tool, arguments string, saying ...string) string {
	c.Helper()
	return c.answers(false, tool, arguments, saying...)
}

func (c *mcpClient) refuses(tool, arguments string, saying ...string) {
	c.Helper()
	c.answers(true, tool, arguments, saying...)
}

// offers also checks that just the tools that leave the turn alone claim to be read-only.
func (c *mcpClient) offers(want string) {
	c.Helper()
	var names []string
	for tool, err := range c.session.Tools(context.Background(), nil) {
		c.must(err)
		names = append(names, tool.Name)
		if tool.Annotations.ReadOnlyHint == slices.Contains([]string{"execute", "write_file", "end_turn"}, tool.Name) {
			c.Errorf("%s has the annotations %+v", tool.Name, tool.Annotations)
		}
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		c.Errorf("the tools are %q, want %s", names, want)
	}
}

func (c *mcpClient) hearsOfChange() {
	c.Helper()
	c.eventually("list_changed", func() bool { return len(c.changed) > 0 })
	<-c.changed
}

const writeA = `{"path":"a.txt","content":"one"}`

func TestMCPFirstMutationTakesTheTurn(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.write("notes", "1\n2\n3\n")
	c := u.mcp("coder")
	u.contains(c.session.InitializeResult().Instructions, `"coder"`, "read_write", "end_turn")
	c.offers(writerTools)
	c.does("list_dir", `{}`, "notes (6 bytes)")
	c.does("read_file", `{"path":"notes","offset":1,"limit":1}`, "2\n[more follows")
	c.does("status", `{"agent":"planner"}`, "You are coder, read_write", "Nobody has the turn", "planner (read_write)")
	c.refuses("write_file", `{"path":"b","content":"","agent":"planner"}`, "do not fit the schema")
	c.refuses("nonsense", `{}`, "no tool named")

	c.does("write_file", writeA)
	c.does("execute", `{"command":"echo $BATON_AGENT >>a.txt"}`, "[exit code 0]")
	c.does("status", `{}`, "You have turn 2.") // The notes are the outside entry 1.
	u.holds("a.txt", "onecoder\n")
	c.does("end_turn", `{}`, "Turn 2 has ended")
	u.awaitLine("")
	c.does("end_turn", `{}`, "no turn")
}

func TestMCPTurnEndsWithItsClient(t *testing.T) {
	for name, end := range map[string]func(*mcpClient){
		"disconnect": func(c *mcpClient) { c.must(c.session.Close()) },
		"SIGTERM":    func(c *mcpClient) { c.must(c.cmd.Process.Signal(syscall.SIGTERM)) },
		"SIGKILL":    func(c *mcpClient) { c.must(c.cmd.Process.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t, "coder")
			c := u.mcp("coder", "--idle", "1h")
			c.does("write_file", writeA)
			u.awaitLine("coder")
			end(c)
			u.awaitLine("")
		})
	}
}

func TestMCPCommandEndsWithItsCall(t *testing.T) {
	for name, end := range map[string]func(*mcpClient, context.CancelFunc){
		"cancelled": func(_ *mcpClient, cancel context.CancelFunc) { cancel() },
		"SIGTERM":   func(c *mcpClient, _ context.CancelFunc) { c.must(c.cmd.Process.Signal(syscall.SIGTERM)) },
		"SIGKILL":   func(c *mcpClient, _ context.CancelFunc) { c.must(c.cmd.Process.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t, "coder")
			c := u.mcp("coder")
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			go func() { _, _ = c.try(ctx, "execute", `{"command":"echo $$ >pid; exec sleep 999"}`) }()
			pid := u.pidIn("pid")
			end(c, cancel)
			u.eventually("the command to end", func() bool { return !alive(pid) })
		})
	}
}

func TestMCPIdlenessEndsTheTurn(t *testing.T) {
	u := withSandbox(t, "coder")
	c := u.mcp("coder", "--idle", "50ms")
	c.does("execute", `{"command":"sleep 0.3; echo late >a.txt"}`, "[exit code 0]") // A long call is not idleness.
	u.awaitLine("")
	u.contains(u.ok("log", "api"), "no call for 50ms")
	c.does("write_file", writeA)
	u.holds("a.txt", "one")
}

func TestMCPWaitThatRunsOutKeepsThePlace(t *testing.T) {
	u := withSandbox(t, "coder", "planner", "tester")
	u.ok("give", "api", "planner")
	u.awaitLine("planner")
	c := u.mcp("coder", "--wait", "50ms")
	c.refuses("write_file", writeA, "planner has the turn", "number 1 in line")
	u.ok("give", "api", "tester")
	c.refuses("write_file", writeA, "number 1 in line")
	c.does("list_dir", `{}`, "empty")
	c.does("status", `{}`, "planner has had turn 1", "You are number 1 in line", "In line: coder, tester")
	u.ok("release", "api")
	u.awaitLine("coder", "tester")
	c.does("write_file", writeA)
	c.does("end_turn", `{}`)

	c.refuses("execute", `{"command":"true"}`, "tester has the turn")
	c.does("end_turn", `{}`, "left the line")
	u.awaitLine("tester")
}

func TestMCPToolsFollowTheMode(t *testing.T) {
	u := withSandbox(t)
	u.start("", "mcp", "api", "reviewer").exits(1, "no agent named reviewer")
	u.ok("attach", "api", "reviewer", "--mode", "read_only")
	u.start("hello\n", "mcp", "api", "reviewer").exits(1, "must come from an MCP client")
	c := u.mcp("reviewer")
	u.contains(c.session.InitializeResult().Instructions, `"reviewer"`, "read_only")
	c.offers(readerTools)
	c.refuses("write_file", writeA, "read-only")
	c.refuses("execute", `{"command":"touch a.txt"}`, "read-only")
	c.does("list_dir", `{}`, "empty")
	u.contains(u.ok("log", "api"), "refused (read-only): write_file")

	u.ok("attach", "api", "reviewer", "--mode", "read_write")
	c.hearsOfChange()
	c.offers(writerTools)
	c.does("write_file", writeA)
	u.ok("detach", "api", "reviewer")
	c.hearsOfChange()
	c.offers("end_turn status")
	c.refuses("read_file", `{"path":"a.txt"}`, "detached")
	c.does("status", `{}`, "You are reviewer, detached", "Nobody has the turn")
}

func TestMCPExecute(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.must(os.Mkdir(filepath.Join(u.project, "sub"), 0o755))
	c := u.mcp("coder")
	c.does("execute", `{"command":"pwd; echo oh >&2; exit 3","cwd":"sub"}`, u.project+"/sub\n[stderr]\noh\n[exit code 3]")
	c.refuses("execute", `{"command":"pwd","cwd":".."}`)
	c.refuses("execute", `{"command":"echo begun; echo $$ >slow; exec sleep 999","timeout":1}`, "begun", "after 1s")
	if alive(u.pidIn("slow")) {
		t.Error("a command outlived its timeout")
	}
	for _, command := range []string{"baton detach api planner", "baton exec api -- true", "baton mcp api planner"} {
		c.does("execute", fmt.Sprintf(`{"command":%q}`, command), "this runs as agent coder")
	}

	preview := c.does("execute", `{"command":"seq 20000"}`, "read_result")
	if len(preview) > 12_000 {
		t.Errorf("the preview has %d bytes", len(preview))
	}
	reference := regexp.MustCompile(`[A-Za-z0-9]{20,}`).FindString(preview)
	c.does("read_result", fmt.Sprintf(`{"reference":%q,"pattern":"^10000$"}`, reference), "10000")
}

func TestMCPSurvivorLosesWriteAccess(t *testing.T) {
	u := withSandbox(t, "coder")
	u.needGate()
	c := u.mcp("coder")
	verdict := filepath.Join(u.temp, "verdict")
	c.does("execute", fmt.Sprintf(`{"command":"(%s; touch late; echo $? >%s) & echo $! >pid"}`, untilFile("go"), verdict), "[exit code 0]")
	c.does("end_turn", `{}`, "has ended")
	u.await("the survivor", func(sb control.Sandbox) bool {
		return len(sb.Survivors) == 1 && slices.Contains(sb.Survivors[0].PIDs, u.pidIn("pid")) && !sb.Survivors[0].CanWrite
	})
	u.write("go", "")
	u.awaitFile("../tmp/verdict", "1\n")
}

func TestMCPOutlastsTheSupervisor(t *testing.T) {
	u := withSandbox(t, "coder")
	c := u.mcp("coder")
	c.does("write_file", writeA)
	u.crashSupervisor()
	c.does("write_file", `{"path":"a.txt","content":"two"}`)
	c.does("end_turn", `{}`, "Turn 2 has ended")
	u.ok("server", "stop")
	c.does("read_file", `{"path":"a.txt"}`, "two")
	u.ok("stop", "api")
	c.refuses("write_file", writeA, "baton start")
	u.ok("start", "api")
	c.does("write_file", writeA)
	u.holds("a.txt", "one")
}

func TestMCPInsideTheAgentsPane(t *testing.T) {
	u := withSandbox(t, "planner")
	in, out := filepath.Join(u.temp, "in"), filepath.Join(u.temp, "out")
	var ends []*os.File
	for _, fifo := range []string{in, out} {
		u.must(syscall.Mkfifo(fifo, 0o600))
		end, err := os.OpenFile(fifo, os.O_RDWR, 0)
		u.must(err)
		ends = append(ends, end)
	}
	u.ok("attach", "api", "coder", "--", "sh", "-c", `baton mcp api planner; echo "refused with $?"; baton mcp api coder <"$0" >"$1"`, in, out)
	u.paneShows("coder", "refused with 1")
	u.contains(u.ok("pane", "read", "api", "coder"), "this runs as agent coder")

	c := u.mcpOver(&mcp.IOTransport{Reader: ends[1], Writer: ends[0]})
	c.does("write_file", writeA)
	c.does("execute", `{"command":"echo two >>a.txt"}`, "[exit code 0]")
	u.holds("a.txt", "onetwo\n")
	u.awaitLine("coder")
	u.ok("pane", "close", "api", "coder")
	u.awaitLine("")
}
