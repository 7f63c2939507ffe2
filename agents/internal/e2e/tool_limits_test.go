package e2e

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// noisyFailure prints 5 MB, and says what went wrong on its last line.
const noisyFailure = `{"command":"echo begun; seq 750000; echo FAIL at the end; exit 1"}`

// middleOf asks read_result for a line of noisyFailure's that is far from both ends.
func middleOf(preview string) string {
	reference := regexp.MustCompile(`reference (\w+)`).FindStringSubmatch(preview + " reference none")[1]
	return fmt.Sprintf(`{"reference":%q,"pattern":"^400000$"}`, reference)
}

func TestMCPKeepsAllOfALongOutput(t *testing.T) {
	c := withSandbox(t, "coder").mcp("coder")
	preview := c.does("execute", noisyFailure, "begun\n1\n", "750000\nFAIL at the end\n[exit code 1]")
	c.does("read_result", middleOf(preview), "400001: 400000")
	c.does("execute", `{"command":"head -c 40000000 /dev/zero | tr '\\0' x; echo FAIL"}`, "xFAIL\n[exit code 0]")
}

func TestMCPCommandsFindTmpWhereTheToolsSay(t *testing.T) {
	const where = "${TMPDIR:-/tmp}"
	c := withSandbox(t, "coder").mcp("coder")
	for tool, err := range c.session.Tools(t.Context(), nil) {
		c.must(err)
		if tool.Name == "execute" || tool.Name == "write_file" {
			c.contains(tool.Description, where)
		}
	}
	c.does("write_file", `{"path":"/tmp/x","content":"scratch"}`)
	c.does("execute", `{"command":"cat `+where+`/x"}`, "scratch\n[exit code 0]")
}

func TestMCPRefusesAHugeCallAndGoesOn(t *testing.T) {
	u := withSandbox(t, "coder")
	c := u.mcp("coder")
	c.does("write_file", writeA)
	c.refuses("write_file", fmt.Sprintf(`{"path":"a.txt","content":%q}`, strings.Repeat("x", 20e6)), "the limit is 16 MiB")
	c.does("status", `{}`, "You have turn 1")
	u.holds("a.txt", "one")
}

func TestMCPAnswersABadLineAndGoesOn(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	for version, batchAnswer := range map[string]string{"2025-03-26": `[{"jsonrpc":"2.0","id":3,"result":{}}]`, "2025-06-18": "-32600"} {
		t.Run(version, func(t *testing.T) {
			u := withSandbox(t, "coder")
			server := u.command("mcp", "api", "coder")
			input, err := server.StdinPipe()
			u.must(err)
			output, err := server.StdoutPipe()
			u.must(err)
			u.must(server.Start())
			defer time.AfterFunc(patience, func() { _ = server.Process.Kill() }).Stop()
			replies := bufio.NewReader(output)
			exchange := func(line string, want ...string) {
				fmt.Fprintln(input, line)
				reply, err := replies.ReadString('\n')
				u.must(err)
				u.contains(reply, want...)
			}
			exchange("\ufeff"+`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"`+version+`"}}`, "serverInfo")
			for _, notJSON := range []string{"hello", `{"jsonrpc":"2.0","id":`, ping + ping, "\xff\x00"} {
				exchange(notJSON, "-32700", `"id":null`)
			}
			for _, noMessage := range []string{"5", "null", "{}", "[]", "[5]", "[" + ping + "," + ping + "]"} {
				exchange(noMessage, "-32600")
			}
			exchange(`{"id":"mine","method":"ping"}`, "-32600", `"id":"mine"`)
			huge := strings.Repeat(`\"}`, 6e6)
			exchange(`{"method":"tools/call","params":{"id":8,"name":"`+huge+`"},"jsonrpc":"2.0","id":9}`, `"id":9`, `"isError":true`)
			markup := `{"name":"write_file","arguments":{"path":"a.svg","content":"` + strings.Repeat("<", 6e6) + `"}}`
			exchange(`{"jsonrpc":"2.0","id":10,"method":"tools/call","params":`+markup+`}`, "Wrote 6000000 bytes")
			exchange("\r\n "+ping+" \r", `"id":2,"result"`)
			exchange(`[{"jsonrpc":"2.0","id":3,"method":"ping"}]`, batchAnswer)
			u.must(input.Close())
			u.must(server.Wait())
		})
	}
}

func TestBuiltinKeepsLongOutputAndTheEndpointsOwnData(t *testing.T) {
	const thought, signature = `"reasoning_content":"let me see"`, `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	e := withBuiltin(t)
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.prompts("coder", "test it")
	call := fmt.Sprintf(`{"id":"c",%s,"function":{"name":"execute","arguments":%s}}`, signature, jsonText(noisyFailure))
	e.hears("test it").replies <- fmt.Sprintf(`{"choices":[{"message":{%s,"tool_calls":[%s]}}]}`, thought, call)
	second := e.hears(thought, signature, `begun\n1\n`, `FAIL at the end\n[exit code 1]`)
	second.calls("read_result", middleOf(second.body))
	e.hears("400001: 400000").says("It fails.")
	e.paneShows("coder", "It fails.")
	e.awaitsPrompt("coder") // The conversation is stored before the next prompt shows.

	e.ok("pane", "restart", "api", "coder")
	e.paneShows("coder", "earlier conversation goes on")
	e.prompts("coder", "again")
	e.hears(thought, signature, "again").says("Yes.")
	e.paneShows("coder", "Yes.")
}
