package e2e

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

// acpScript is an agent that does what a word in its prompt says. It does not exit when its client hangs up.
const acpScript = `[ $# = 0 ] || echo "$@" >>"$HOME/flags"
echo $$ >"$HOME/agent"
n=0
reply() { echo '{"jsonrpc":"2.0","id":'$n',"result":'$1'}'; }
while read -r line; do
	n=$((n + 1))
	case $line in
	*'"initialize"'*) reply '{"protocolVersion":1}' ;;
	*session/new*) reply '{"sessionId":"s'$n'"}' ;;
	*'"crash"'*) echo 'out of memory' >&2; exit 3 ;;
	*session/prompt*)
		echo mine >>written
		echo on-the-terminal >/dev/tty
		echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s'$((n - 1))'","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Written."}}}}'
		reply '{"stopReason":"end_turn"}' ;;
	esac
done
exec sleep 999`

func withACP(t *testing.T) *user {
	u := withOwnPath(t)
	u.installs("fake-acp", acpScript)
	u.settings("[profiles.mine]\nbase = 'acp'\ncommand = ['fake-acp']")
	u.ok("new", "api", consent)
	return u
}

func TestAnACPAgentLivesAndDiesWithItsPane(t *testing.T) {
	u := withACP(t)
	u.ok("attach", "api", "coder", "--profile", "mine")
	u.paneShows("coder", "Ctrl-D exits")
	u.ok("pane", "send", "api", "coder", "\x1b") // It must not swallow the next keys.
	u.ok("pane", "send", "api", "coder", "/new", "--enter")
	u.paneShows("coder", "This is a new conversation.")
	u.promptEnds(u.queue("coder", "write"), control.OutcomeOK, "Written.")
	u.holds("written", "mine\n")
	if screen := u.ok("pane", "read", "api", "coder"); strings.Contains(screen, "on-the-terminal") {
		t.Errorf("the agent wrote on the pane's terminal:\n%s", screen)
	}

	if p := u.promptOver(u.queue("coder", "crash")); p.Outcome != control.OutcomeFailed || !strings.Contains(p.Reason, "exit status 3") {
		t.Errorf("a crash ended as %+v", p)
	}
	u.contains(u.ok("pane", "wait", "api", "coder", "--json"), `"exit_code":1`)
	u.contains(u.ok("pane", "read", "api", "coder"), "`baton pane restart api coder`", "out of memory")
	u.awaitLine("")

	u.ok("pane", "restart", "api", "coder")
	u.paneShows("coder", "starts a new conversation: it cannot resume one")
	agent := u.pidIn("../agent")
	u.ok("pane", "close", "api", "coder")
	u.eventually("the agent to end", func() bool { return !alive(agent) })
}

func TestAnACPAgentRunsAStep(t *testing.T) {
	u := withACP(t)
	u.write("baton.toml", "sandbox.name = 'api'\nagents.coder.profile = 'mine'\nsteps.code.agent = 'coder'")
	u.ok("up", "--trust")
	u.contains(u.stepsAre(u.start("", "run", "Write.", "--json").exits(0), "code:ok")["code"], "Written.")
	u.holds("written", "mine\n")

	if listed := u.ok("doctor", "--json"); !strings.Contains(listed, `"name":"mine"`) || strings.Contains(listed, `"name":"acp"`) {
		t.Errorf("doctor says %s", listed)
	}
	u.holds("../flags", "") // It may not know --version.
	u.start("", "attach", "api", "other", "--profile", "acp").exits(1, `base = "acp"`)
}
