package e2e

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/baton/baton/agents/internal/dev/scripted/messages"
)

func TestBuiltinOnAnthropicsAPI(t *testing.T) {
	shown := make(chan struct{})
	api := messages.New(
		messages.Answers(messages.Thinking("hm"), messages.Redacted(), messages.Call("write_file", writeA)),
		messages.Reply{Blocks: []messages.Block{messages.Text("Wrote\x1b[2J it.")}, Until: shown},
		messages.Reply{Blocks: []messages.Block{messages.Call("write_file", `{"path":"a.txt","content":"tw`)}, StopReason: "max_tokens"},
		messages.Answers(messages.Text("Only reading.")),
	)
	server := httptest.NewServer(api)
	t.Cleanup(func() { _ = server.Config.Close() })
	e := endpoint{user: withOwnPath(t)}
	e.settings(fmt.Sprintf("[profiles.builtin]\napi = 'anthropic'\nurl = %q\nmodel = %q\nkey_env = 'MY_KEY'\n"+
		"thinking = 'adaptive'\nmax_output_tokens = 4000", server.URL, messages.Current))
	e.env = append(e.env, "MY_KEY="+messages.Key)
	e.ok("new", "api", consent)
	e.ok("attach", "api", "coder", "--profile", "builtin")

	e.prompts("coder", "write")
	e.paneShows("coder", `Wrote\x1b[2J it.`)
	close(shown)
	e.awaitsPrompt("coder")
	e.contains(e.ok("usage", "api", "--json"), `"input_tokens":2000,"output_tokens":60`)

	e.ok("pane", "restart", "api", "coder")
	e.paneShows("coder", "earlier conversation goes on")
	e.prompts("coder", "write more")
	e.paneShows("coder", "cut at the token limit")
	e.contains(strings.ReplaceAll(e.ok("pane", "read", "api", "coder"), "\n", ""), "max_output_tokens")
	e.contains(api.Requests()[2].Body, `"max_tokens":4000`, `"adaptive"`, "sig+1/0==", "sig+1/1==")
	e.holds("a.txt", "one")

	// Another mode brings other instructions and tools, after which the API refuses the earlier thinking.
	e.ok("attach", "api", "coder", "--mode", "read_only")
	e.prompts("coder", "read")
	e.paneShows("coder", "Only reading.")
	for _, request := range api.Requests() {
		if request.Refusal != "" {
			t.Errorf("%s: %s", request.Refusal, request.Body)
		}
	}
}
