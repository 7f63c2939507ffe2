package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func (r chatRequest) streams(text string) {
	r.replies <- fmt.Sprintf(`data: {"choices":[{"delta":{"content":%s}}]}`+"\n\n", jsonText(text))
}

func (r chatRequest) endsHavingUsed(input, output int) {
	r.replies <- fmt.Sprintf(`data: {"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", input, output)
}

func TestTheBuiltinAgentStreamsAndItsUsageIsShown(t *testing.T) {
	e := withBuiltin(t)
	e.contains(e.ok("usage", "--json"), "[]")
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.prompts("coder", "count me")
	asked := e.hears("count me", `"stream":true`)
	asked.streams("So far\x1b")
	e.paneShows("coder", `So far\x1b`)
	asked.streams("[2J so good")
	asked.endsHavingUsed(12400, 31)
	e.awaitLine("")
	e.paneShows("coder", `So far\x1b[2J so good`)

	s := e.terminal(80, 24, "open", "api").sees("coder").press("$").sees("Usage of api", "12.4k", "count me").aligned()
	e.prompts("coder", "and me")
	e.hears("and me").says("No figures.")
	s.sees("lacks 1 prompt", "and me")
	e.contains(strings.Join(strings.Fields(e.ok("usage")), " "), "api coder 2 12.4k 31 unknown lacks 1 prompt")
	e.contains(e.ok("usage", "api", "--json"), `"prompts":2,"usage":{"input_tokens":12400,"output_tokens":31},"prompts_without_tokens":1`)
	e.start("", "usage", "web").exits(1, "web")
}

func TestAScriptSignalsItsQuestionAndItsAnswer(t *testing.T) {
	u := withOwnPath(t)
	u.env = append(u.env, "DEPLOY_TOKEN=made-up-secret")
	u.ok("new", "api", consent)
	u.write("long", strings.Repeat("界", 100_000))
	script := `baton signal start ship; baton signal permission "Bash: deploy $DEPLOY_TOKEN"; read _; baton signal end --answer - <long; read _`
	u.ok("attach", "api", "coder", "--", "sh", "-c", script)
	u.terminal(120, 36, "open", "api").sees("━ Bash: deploy [$DEPLOY_")
	u.contains(u.ok("why", "api"), "[$DEPLOY_TOKEN]")
	u.ok("pane", "send", "api", "coder", "--enter")
	prompt := u.promptOver(1)
	if prompt.Outcome != control.OutcomeOK || len(prompt.Answer) > 256<<10 || !strings.HasSuffix(prompt.Answer, "界\n[… baton cut the rest]") {
		t.Errorf("it ended %s, with an answer of %d bytes", prompt.Outcome, len(prompt.Answer))
	}
}
