package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// A promptable stands in for Claude Code where prompts are queued, for which a fake lacks the input box. It is this
// test binary, started with promptableArg. For each prompt it runs its hooks, and between them a script with the prompt as $1.
type promptable struct {
	// folder has its script, its diary and its transcript.
	folder string
	hooks  map[string][]struct{ Hooks []struct{ Command string } }
}

const (
	promptableArg = "promptable"
	clearInput    = "\x03"
	// loseGreeting is a variable that has it skip its first hook.
	loseGreeting = "LOSE_GREETING"
)

// A step is what a promptable notes in its diary about a prompt.
type step string

const (
	stepPasted    step = "pasted"
	stepSubmitted step = "submitted"
	stepDone      step = "done"
)

var allSteps = []step{stepPasted, stepSubmitted, stepDone}

func answerTo(prompt string) string { return "did " + prompt }

func init() {
	if len(os.Args) > 2 && os.Args[1] == promptableArg {
		fmt.Println((&promptable{folder: os.Args[2]}).run())
		os.Exit(1)
	}
}

func (u *user) attachPromptable(agent, script string, flags ...string) {
	u.Helper()
	self, err := os.Executable()
	folder := filepath.Join(u.temp, agent)
	u.must(errors.Join(err, os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, "script"), []byte(script), 0o644)))
	u.ok(slices.Concat([]string{"attach", "api", agent, "--profile", "claude"}, flags, []string{"--", self, promptableArg, folder})...)
}

// diaryOf returns the steps that a promptable has taken for each prompt, through all its launches.
func (u *user) diaryOf(agent string) map[string][]step {
	diary := map[string][]step{}
	for line := range strings.Lines(u.read(filepath.Join("..", "tmp", agent, "diary"))) {
		if taken, prompt, whole := strings.Cut(strings.TrimSuffix(line, "\n"), " "); whole {
			diary[prompt] = append(diary[prompt], step(taken))
		}
	}
	return diary
}

// run returns only with an error.
func (p *promptable) run() error {
	settings, err := os.ReadFile(os.Args[slices.Index(os.Args, "--settings")+1])
	if err != nil {
		return err
	}
	if err := json.Unmarshal(settings, &struct{ Hooks any }{&p.hooks}); err != nil {
		return err
	}
	if _, err := term.MakeRaw(0); err != nil {
		return err
	}
	keys, resized := make(chan string), make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go readKeys(keys)
	p.shows("idle")
	if os.Getenv(loseGreeting) == "" {
		_ = p.hook("SessionStart", map[string]string{"source": "startup"}) // It only greets.
	}
	for input := ""; ; {
		fmt.Printf("\x1b[?2004h\x1b[H\x1b[2J❯\u00a0%s\r\n───\x1b[1;%dH", input, 3+len(input))
		select {
		case <-resized:
		case key, open := <-keys:
			switch {
			case !open:
				return errors.New("its terminal has closed")
			case key == clearInput:
				input = ""
			case key == "\r" && input != "":
				p.answer(input)
				input = ""
			case len(key) > 1:
				p.note(stepPasted, key)
				input += key
				time.Sleep(15 * time.Millisecond) // A real one takes a moment to draw, in which the supervisor can die.
			}
		}
	}
}

// readKeys passes on each byte, and each paste as a whole.
func readKeys(keys chan<- string) {
	defer close(keys)
	for typed := bufio.NewReader(os.Stdin); ; {
		key, err := typed.ReadByte()
		if err != nil {
			return
		}
		if key != '\x1b' {
			keys <- string(key)
			continue
		}
		_, _ = typed.ReadString('~') // A failure shows at the next byte.
		pasted, _ := typed.ReadString('~')
		keys <- strings.TrimSpace(strings.TrimSuffix(pasted, "\x1b[201~"))
	}
}

func (p *promptable) answer(prompt string) {
	p.note(stepSubmitted, prompt)
	p.shows("busy")
	defer p.shows("idle")
	if p.hook("UserPromptSubmit", map[string]string{"prompt": prompt, "prompt_id": prompt}) != nil {
		return
	}
	end, answer := "Stop", answerTo(prompt)
	if err := exec.Command("sh", filepath.Join(p.folder, "script"), prompt).Run(); err != nil {
		end, answer = "StopFailure", err.Error()
	} else {
		p.note(stepDone, prompt)
	}
	p.append("transcript.jsonl", fmt.Sprintf( // The end hook waits for this.
		`{"type":"assistant","timestamp":%q,"message":{"id":%q,"stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":1}}}`,
		time.Now().Format(time.RFC3339Nano), prompt))
	_ = p.hook(end, map[string]string{"last_assistant_message": answer, "prompt_id": prompt}) // A CLI only warns of that.
}

func (p *promptable) hook(event string, payload map[string]string) error {
	cmd := exec.Command("sh", "-c", p.hooks[event][0].Hooks[0].Command)
	payload["session_id"], payload["transcript_path"] = "only", filepath.Join(p.folder, "transcript.jsonl")
	data, err := json.Marshal(payload)
	cmd.Stdin = strings.NewReader(string(data))
	return errors.Join(err, cmd.Run())
}

// shows writes the status file.
func (p *promptable) shows(status string) {
	file := filepath.Join(os.Getenv("HOME"), ".claude", "sessions", fmt.Sprint(os.Getpid(), ".json"))
	content := fmt.Appendf(nil, `{"status":%q}`, status)
	err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file+"~", content, 0o644), os.Rename(file+"~", file))
	if err != nil {
		panic(err)
	}
}

func (p *promptable) note(taken step, prompt string) {
	p.append("diary", fmt.Sprint(taken, " ", prompt))
}

func (p *promptable) append(name, line string) {
	file, err := os.OpenFile(filepath.Join(p.folder, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(file, line)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		panic(err)
	}
}
