package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEveryChangeReportsItsResultAsJSON(t *testing.T) {
	u := newUser(t)
	u.ok("new", "api")
	u.ok("attach", "api", "coder")
	for _, step := range []struct{ command, want string }{
		{"allow api " + consent, `"host_commands":true`},
		{"give api coder", `"holder":"coder"`},
		{"release api", `"turn":null`},
		{"take api", `"holder":"operator"`},
		{"detach api coder", `"agents":[]`},
		{"pane open api dev", `"state":"running"`},
		{"pane send api dev true", `"name":"dev"`},
		{"pane rename api dev server", `"label":"server"`},
		{"pane record api dev dev.cast", `dev.cast"`},
		{"pane restart api dev", `"state":"running"`},
		{"pane close api dev", `{"name":"dev","state":"removed"}`},
		{"file put api a", `{"path":"a"}`},
		{"file mv api a b", `{"path":"b"}`},
		{"file rm api b", `{"path":"b"}`},
		{"stop api", `"state":"stopped"`},
		{"start api", `"state":"running"`},
		{"server restart", `"running":true`},
		{"rm api --force", `{"name":"api","state":"removed"}`},
		{"server stop", `"running":false`},
	} {
		if got := u.ok(strings.Fields(step.command + " --json")...); !json.Valid([]byte(got)) || !strings.Contains(got, step.want) {
			t.Errorf("baton %s printed %q, want JSON with %s", step.command, got, step.want)
		}
	}
}

func TestAFailureUnderJSONHasACode(t *testing.T) {
	u := withSandbox(t)
	u.ok("attach", "api", "reader", "--mode", "read_only")
	u.ok("pane", "open", "api", "dev")
	for _, test := range []struct {
		command, code string
		exitCode      int
	}{
		{"show web", "not_found", 1},
		{"give api reader", "refused", 1},
		{"show", "invalid", 2},
		{"show api --bogus", "invalid", 2},
		{"attach api a/b", "invalid", 2},
		{"pane wait api dev --timeout 1ms", "timeout", 124},
		{"up missing.toml", "failed", 1},
	} {
		j := u.start("", strings.Fields(test.command+" --json")...)
		printed := j.exits(test.exitCode)
		var failure struct{ Code, Message string }
		if err := json.Unmarshal(j.stderr.Bytes(), &failure); err != nil || printed != "" || failure.Code != test.code || failure.Message == "" {
			t.Errorf("baton %s printed %q and failed with %q, want the code %s", test.command, printed, &j.stderr, test.code)
		}
	}
}
