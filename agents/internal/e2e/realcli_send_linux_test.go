package e2e

import (
	"strings"
	"time"
)

// submitsWhatIsSent sends each prompt once, where prompt insists. The CLI must have finished starting.
func (d *desk) submitsWhatIsSent() {
	send := func(args ...string) { d.ok(append([]string{"pane", "send", "api", "coder"}, args...)...) }
	ways := map[string]func(string){
		"typed":         func(text string) { send(strings.Repeat("word ", 14)+text, "--enter") },
		"long":          func(text string) { send(strings.Repeat("and so on ", 300)+text, "--enter") },
		"pasted":        func(text string) { send("two lines\n"+text, "--paste", "--enter") },
		"sent in parts": func(text string) { send(text); send("--enter") },
	}
	if d.show().Agents[0].Profile == "codex" { // On a busy machine it can get to the text and the Enter at once, whatever the pause.
		ways["sent with its Enter"] = func(text string) { send(text + enter) }
	}
	for how, submit := range ways {
		script := d.model.Script()
		submit(script.Prompt)
		d.eventually("the prompt that was "+how+" to reach the model", func() bool {
			time.Sleep(glance)
			return len(script.Requests()) > 0
		})
		d.finishes("coder", script)
	}
}
