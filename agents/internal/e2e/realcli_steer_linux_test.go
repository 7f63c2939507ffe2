package e2e

import (
	"encoding/json"
	"strconv"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// A steering is a task for the agent "first", whose result "second" mends after two comments.
type steering struct {
	*desk
	file      string
	task, fix *scripted.Script
}

func (d *desk) steering(file string) steering {
	d.git("config", "user.name", "Test")
	d.git("config", "user.email", "test@example.com")
	d.write(".git/info/exclude", "own-hook\n")
	d.ok("seen", "api", "--all")
	return steering{
		desk: d, file: file,
		task: d.model.Script(scripted.Shell("printf 'one\\ntow\\nthree\\nfuor\\n' >" + file)),
		fix:  d.model.Script(scripted.Shell("sed -i 's/tow/two/; s/fuor/four/' " + file)),
	}
}

func (s steering) inTheWorkbench() {
	w := s.terminal(120, 36, "open", "api", "first").sees(inPane).press(leave).sees(atKeys)
	w.press("P").sees("● first").press("Count to four.\n", s.task.Prompt, enter).sees(s.task.Done, "1 unseen")
	w.press(".").sees("Diff of turn", "first: "+s.task.Done)
	w.click("+ tow").press("c", "A slip.", enter).sees("line 2: A slip.")
	w.click("+ fuor").press("c", "Another.", enter).sees("line 4: Another.")
	w.press("S").sees("● first").press("\t", s.fix.Prompt, enter).sees("queued 2 comments").press("q").sees("1 unseen")
	w.press(".").sees("second: "+s.fix.Done).press("G").sees("needed").press("+").sees("Count to four", "A "+s.file)
	w.press(enter).sees("committed turns").press("q").seesNo("Diff of turn").press("q").exits(0)
	s.isCommitted()
}

func (s steering) fromAScript() {
	turnOf := func(script *scripted.Script, args ...string) string {
		var prompts []control.Prompt
		s.must(json.Unmarshal([]byte(s.ok(append(args, "--wait", "--json")...)), &prompts))
		s.contains(prompts[0].Answer, script.Done)
		return strconv.Itoa(prompts[0].Turn)
	}
	task := turnOf(s.task, "prompt", "api", "first", "Count to four.\n"+s.task.Prompt)
	s.ok("comment", "api", task, s.file+":2", "A slip.")
	s.ok("comment", "api", task, s.file+":4", "Another.")
	fix := turnOf(s.fix, "comments", "api", "--send", "second", "-m", s.fix.Prompt)
	s.start("", "commit", "api", fix).exits(1, "without turn "+task)
	s.ok("commit", "api", task, fix)
	s.isCommitted()
}

func (s steering) isCommitted() {
	s.Helper()
	s.contains(s.fix.Requests()[0].Body, s.file+":2", `\ntow\n`, "A slip.", s.file+":4", `\nfuor\n`, "Another.")
	got := s.git("show", "--format=%s", "--name-only") + s.git("show", "HEAD:"+s.file) + s.git("status", "--short", s.file)
	if want := "Count to four\n\n" + s.file + "\none\ntwo\nthree\nfour\n"; got != want {
		s.Errorf("git has %q, want %q", got, want)
	}
}
