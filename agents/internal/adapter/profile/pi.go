package profile

import (
	_ "embed"
	"strings"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

//go:embed pi.js
var piExtension string

var pi = definition{
	name: "pi", title: "pi", program: "pi", install: "npm install -g @earendil-works/pi-coding-agent",
	prepare: preparePi, input: piInput,
	// A conversation goes by the path of its file, which the user's settings may put anywhere.
	saved:   func(_ *start, session string) bool { return sizeOf(session) > 0 },
	events:  pluginEvents,
	reading: []string{"read", "grep", "find", "ls"},
	shell:   []string{"bash"},
	traces: environ.Traces{
		Session: []string{"PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL", "AI_AGENT"},
		Forced:  []string{"PI_SKIP_VERSION_CHECK=1"},
	},
}

func preparePi(s *start) error {
	extension, err := s.writePlugin(piExtension)
	if err != nil {
		return err
	}
	s.add("--extension", extension)
	if s.readOnly() {
		s.take("--tools", "-t")
		s.add("--tools", strings.Join(s.def.tools(s.AllowShell), ","), "--no-mcp")
	}
	if s.Session != "" {
		s.drop("--continue", "-c", "--resume", "-r")
		s.take("--session", "--session-id", "--fork")
		// It works in a conversation's own folder. So one from another, as after a move to or from a draft, is copied.
		flag := "--fork"
		if beganHere(s.Session) {
			flag = "--session"
		}
		s.add(flag, s.Session)
	}
	if s.Task != "" {
		s.add("--print")
	}
	return nil
}

// piInput goes by the rules above and below the box, which has no sign. Its cursor is hidden.
func piInput(c vt.Caret) Input {
	top, foot, found := rowsAround(c, "─", "─")
	if !found {
		return NoInput
	}
	return emptyIf(foot == top+2 && c.Rows[c.Y] == "")
}
