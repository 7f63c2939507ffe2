package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// An endpoint is a chat model whose every answer the test gives.
type endpoint struct {
	*user
	asked chan chatRequest
}

type chatRequest struct {
	body    string
	replies chan<- string
}

func withBuiltin(t *testing.T) endpoint {
	t.Helper()
	e := endpoint{user: withOwnPath(t), asked: make(chan chatRequest)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		replies := make(chan string, 1)
		for asked := e.asked; ; asked = nil {
			select {
			case asked <- chatRequest{r.Header.Get("Authorization") + "\n" + string(body), replies}:
				continue
			case reply := <-replies:
				if strings.HasPrefix(reply, `{"error"`) {
					w.WriteHeader(http.StatusUnauthorized)
				}
				_, _ = io.WriteString(w, reply)
				if strings.HasPrefix(reply, "data: ") && !strings.Contains(reply, "[DONE]") {
					_ = http.NewResponseController(w).Flush()
					continue
				}
			case <-r.Context().Done():
			}
			return
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	e.settings(fmt.Sprintf("[profiles.builtin]\nurl = %q\nmodel = 'small'\nkey_env = 'MY_KEY'", server.URL))
	e.env = append(e.env, "MY_KEY=hush")
	e.ok("new", "api", consent)
	return e
}

func (e endpoint) hears(parts ...string) (r chatRequest) {
	e.Helper()
	select {
	case r = <-e.asked:
		e.contains(r.body, parts...)
	case <-time.After(patience):
		e.Fatalf("waited in vain for a request with %q", parts)
	}
	return r
}

func (e endpoint) awaitsPrompt(agent string) {
	e.Helper()
	e.eventually("the prompt", func() bool { return strings.HasSuffix(strings.TrimSpace(e.ok("pane", "read", "api", agent)), ">") })
}

func (e endpoint) prompts(agent, text string) {
	e.Helper()
	e.awaitsPrompt(agent)
	e.ok("pane", "send", "api", agent, text, "--paste", "--enter")
}

func jsonText(text string) []byte {
	quoted, _ := json.Marshal(text)
	return quoted
}

func (r chatRequest) says(text string) {
	r.replies <- fmt.Sprintf(`{"choices":[{"message":{"role":"assistant","content":%s}}]}`, jsonText(text))
}

func (r chatRequest) calls(tool, arguments string) {
	r.replies <- fmt.Sprintf(`{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":%q,"arguments":%s}}]}}]}`, tool, jsonText(arguments))
}

func (r chatRequest) refuses(text string) {
	r.replies <- fmt.Sprintf(`{"error":{"message":%s}}`, jsonText(text))
}

func TestBuiltinAnswersInItsTurnAndResumes(t *testing.T) {
	e := withBuiltin(t)
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.ok("take", "api")
	e.prompts("coder", "first line\nsecond line")
	e.awaitLine("operator", "coder")
	e.ok("release", "api")
	e.hears("Bearer hush", `\"coder\", attached read_write`, `first line\nsecond line`).calls("write_file", writeA)
	e.hears("Wrote 3 bytes").calls("execute", `{"command":"printf 'key=%s.\\033[2J' \"$MY_KEY\""}`)
	e.hears("key=.").calls("read_file", `{not json`)
	last := e.hears("do not fit")
	e.awaitLine("coder")
	last.says("Done\x1b[2J\u009b2J.")
	e.awaitLine("")
	e.paneShows("coder", `Done\x1b[2J\u009b2J.`)
	e.contains(e.ok("pane", "read", "api", "coder"), "write_file  a.txt", `key=.\x1b[2J`)
	if files, _ := os.ReadDir(e.project); len(files) != 1 || e.read("a.txt") != "one" {
		t.Errorf("the folder has %v", files)
	}

	e.ok("pane", "restart", "api", "coder")
	e.paneShows("coder", "earlier conversation goes on")
	e.prompts("coder", "again")
	e.hears("second line", "Wrote 3 bytes", "again").says("Yes.")
	e.paneShows("coder", "Yes.")
	e.prompts("coder", "/new")
	e.paneShows("coder", "a new conversation")
	e.prompts("coder", "afresh")
	if body := e.hears("afresh").body; strings.Contains(body, "second line") || strings.Contains(body, "Yes.") {
		t.Errorf("it has not forgotten: %s", body)
	}
}

func TestBuiltinWrapsItsPromptAtANewWidth(t *testing.T) {
	e := withBuiltin(t)
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.awaitsPrompt("coder")
	s := e.terminal(200, 36, "open", "api", "coder").sees(inPane)
	line := strings.Repeat("0123456789", 14)
	s.press(line).sees("> " + line)
}

func TestBuiltinFreesTheTurnOnCtrlCAndOnErrors(t *testing.T) {
	e := withBuiltin(t)
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.ok("take", "api")
	e.prompts("coder", "in line")
	e.awaitLine("operator", "coder")
	e.ok("pane", "send", "api", "coder", ctrlC)
	e.awaitLine("operator")
	e.ok("release", "api")

	e.prompts("coder", "at work")
	e.hears("at work").calls("execute", `{"command":"echo $$ >pid; exec sleep 999"}`)
	pid := e.pidIn("pid")
	e.ok("pane", "send", "api", "coder", ctrlC)
	if e.awaitLine(""); alive(pid) {
		t.Error("the command outlived the turn")
	}

	e.prompts("coder", "refused")
	e.hears("refused").refuses("bad \x1b[2J key")
	e.paneShows("coder", `bad \x1b[2J key`)
	e.awaitLine("")
	e.contains(e.ok("log", "api", "--json"), `"outcome":"interrupted"`, `"outcome":"failed"`)

	e.prompts("coder", "")
	e.ok("pane", "send", "api", "coder", "half a thought"+ctrlC+"\x04")
	e.ok("pane", "wait", "api", "coder", "--timeout", patience.String())
	e.paneShows("coder", "[exit 0]")
}

func TestBuiltinReaderCannotWrite(t *testing.T) {
	e := withBuiltin(t)
	e.ok("take", "api")
	e.ok("attach", "api", "reviewer", "--profile", "builtin", "--mode", "read_only")
	e.prompts("reviewer", "look")
	first := e.hears("attached read_only", `"read_file"`)
	if strings.Contains(first.body, `"execute"`) || strings.Contains(first.body, `"write_file"`) {
		t.Errorf("it is offered more than reading: %s", first.body)
	}
	first.calls("write_file", writeA)
	e.hears("Error: ").calls("execute", `{"command":"echo one >a.txt"}`)
	e.hears().says("Looked.")
	e.holds("a.txt", "")

	e.needGate()
	e.ok("attach", "api", "reviewer", "--allow-shell")
	e.prompts("reviewer", "run")
	e.hears(`"name":"execute","description"`).calls("execute", `{"command":"echo one >a.txt"}`)
	e.hears("Read-only file system").calls("write_file", writeA)
	e.hears().says("Ran.")
	e.holds("a.txt", "")
}

func TestBuiltinRunsSteps(t *testing.T) {
	e := withBuiltin(t)
	e.write("baton.toml", `sandbox.name = "api"
agents.coder = { profile = "builtin" }
agents.reviewer = { profile = "builtin", mode = "read_only" }
steps.code = { agent = "coder" }
steps.review = { agent = "reviewer", prompt = "Review it.", after = ["code"] }`)
	e.ok("up", "--trust")
	run := e.start("", "run", "Add a file.", "--json")
	e.hears("Add a file.").calls("write_file", writeA)
	e.hears().says("I added it.")
	e.hears("Review it.", "From code:", "I added it.").refuses("no")
	e.contains(e.stepsAre(run.exits(1), "code:ok review:failed")["review"], "401", "key_env")
	e.holds("a.txt", "one")

	e.env = append(e.env, "MY_KEY=")
	e.contains(e.start("", "run", "Again.").exits(1), "MY_KEY, the key_env of profile builtin, is not set")
}
