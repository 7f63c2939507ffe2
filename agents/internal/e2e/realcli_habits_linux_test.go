package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
	"github.com/baton/baton/agents/internal/process/proc"
)

// habits are a CLI's own ways in a conversation. A case is left out for a CLI that lacks its field.
type habits struct {
	// prepare comes before the CLI starts.
	prepare func(*desk)
	// subagent is how long one can last.
	subagent lifespan
	// compact and clear are commands. compacted shows once the first has worked.
	compact, compacted, clear string
	// hidesTyping is the moment at which it takes up a typed prompt with no hook, so that baton knows only the one before.
	hidesTyping string
	// recovers means that it compacts and goes on when the model says that the conversation is too long.
	recovers bool
	// undo is the command that takes the last prompt back with its edits, and undoDialog the way through what that opens.
	undo       string
	undoDialog []keystroke
	// undoFailed is what is left to dismiss if the files could not be put back.
	undoFailed string
	// leaves is the way to its list of conversations and back. By itself, it would move this one to a daemon for that.
	leaves []keystroke
}

type lifespan int

const (
	noSubagents lifespan = iota
	withinThePrompt
	beyondThePrompt
)

// A keystroke is pressed once the screen has a text.
type keystroke struct{ on, keys string }

const (
	escapeKey = "\x1b"
	clearLine = "\x15"
)

var habitsOf = map[string]habits{
	"claude": {
		subagent: beyondThePrompt, compact: "/compact", compacted: "Compacted", clear: "/clear", recovers: true,
		leaves: []keystroke{{"❯", left}},
		undo:   "/rewind", undoDialog: []keystroke{{"❯ (current)", up}, {"Rewind", enter}, {"❯ 1. Restore code and conversation", enter}},
		undoFailed: "Failed to restore the code",
	},
	"codex": {
		subagent: beyondThePrompt, compact: "/compact", compacted: "Context compacted", clear: "/clear",
		leaves: []keystroke{{"for agents", left}, {"Command Center", escapeKey}},
	},
	"gemini": {
		subagent: withinThePrompt, compact: "/compress", compacted: "Chat history compressed", clear: "/clear",
		undo: "/rewind", undoDialog: []keystroke{{"● Stay at current", up}, {"Rewind", enter}, {"● 1. Rewind conversation and revert", enter}},
	},
	"opencode": {
		subagent: beyondThePrompt, compact: "/compact", compacted: "Compaction · m · ", clear: "/clear", recovers: true, undo: "/undo",
		prepare: func(d *desk) {
			d.env = append(d.env, "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=true")
			d.must(os.Mkdir(filepath.Join(d.project, ".opencode"), 0o755)) // As in a fresh clone, with no .gitignore.
		},
	},
	"copilot": {
		subagent: beyondThePrompt, compact: "/compact", compacted: "Compaction completed", clear: "/clear", hidesTyping: "tool",
		undo: "/rewind", undoDialog: []keystroke{
			{"Rewind to a previous point", enter}, {"❯ Conversation only", down}, {"❯ Conversation + files", enter}, {"Enter Restore", enter},
		},
	},
	"qwen": {
		subagent: beyondThePrompt, compact: "/compress", compacted: "Compression was not beneficial", clear: "/clear", hidesTyping: "answer",
		undoDialog: []keystroke{{"Type your message", escapeKey}, {"Esc again", escapeKey}, {"Esc to cancel", enter}, {"› Restore code and", enter}},
	},
	// What these two take back is only the conversation.
	"pi":   {compact: "/compact", compacted: "Compacted from", clear: "/new"},
	"kimi": {subagent: beyondThePrompt, compact: "/compact", compacted: "Compaction complete", clear: "/clear"},
}

// A sitting is one CLI, as the agent coder, going through its habits.
type sitting struct {
	*desk
	habits
	cli     realCLI
	inDraft bool
}

func realHabits(t *testing.T) {
	for _, cli := range realCLIs {
		if known, has := habitsOf[cli.profile]; has {
			t.Run(cli.profile+"_habits", func(t *testing.T) {
				s := sitting{desk: newDesk(t, cli), habits: known, cli: cli}
				s.write(".gitignore", "own-hook\n")
				if s.prepare != nil {
					s.prepare(s.desk)
				}
				s.attach("coder", cli)
				s.goesThroughThem()
			})
		}
	}
	// What tells of Codex's subagents is in files, which the supervisor has to find inside bubblewrap.
	t.Run("codex_habits_isolated", func(t *testing.T) {
		s := sitting{desk: newIsolatedDesk(t, realCodex), habits: habitsOf["codex"], cli: realCodex}
		s.homeFile(".claude/made", "")
		s.attach("coder", realCodex, realCodex.elsewhere...)
		s.delegates()
	})
}

func (s sitting) goesThroughThem() {
	s.isTypedAt("tool", s.sh("true"))
	s.delegates()
	s.isTypedAt("answer", scripted.Step{})
	s.press(s.leaves)
	s.outgrowsItsModel()
	s.compacts()
	forgotten, _ := s.does()
	s.hasNoDaemon()
	s.undoes()
	s.clears()
	kept, told := s.does()
	s.answered(kept)
	s.contains(told, `You are agent \"coder\"`)

	s.ok("attach", "api", "coder", "--draft") // That restarts it.
	s.inDraft = true
	s.delegates()
	if told = s.isTypedAt("answer", scripted.Step{}); !strings.Contains(told, kept.Done) || (s.clear != "" && strings.Contains(told, forgotten.Done)) {
		s.Error("it has not resumed the conversation that began after it was cleared")
	}
	s.compacts()
	s.undoes()
	s.clears()
	name := s.newName()
	_, told = s.does(scripted.Write(s.path(name), "mine"))
	s.contains(told, "private draft")
	s.holds(name, "mine\n")
}

func (sitting) newName() string { return "file-" + rand.Text()[:6] }

func (s sitting) command(line string) {
	s.Helper()
	s.ok("pane", "send", "api", "coder", line, "--enter")
}

// settles waits until no prompt or turn is open, and checks that all since a prompt have ended well. It returns those prompts.
func (s sitting) settles(since *scripted.Script, turnsBefore int) []control.Prompt {
	s.Helper()
	s.await("the prompts to be over", func(sb control.Sandbox) bool { return len(sb.Prompts) == 0 && sb.Turn == nil })
	for _, turn := range s.turns()[turnsBefore:] {
		if turn.Agent != "" && (turn.Outcome != control.OutcomeOK || turn.Prompt == "") {
			s.Errorf("%s left the turn %+v", since.Prompt, turn)
		}
	}
	records := s.recordsOf(since)
	for _, record := range records {
		if record.Outcome != control.OutcomeOK && record.State == control.PromptOver {
			s.Errorf("%s left the prompt %+v", since.Prompt, record)
		}
	}
	return records
}

// delegates has a subagent in the middle of a command when its prompt ends, if it can outlive that.
func (s sitting) delegates() {
	if s.subagent == noSubagents {
		return
	}
	name, before, begun := s.newName(), len(s.turns()), make(chan struct{})
	goOn := filepath.Join(s.home, ".claude", name) // bubblewrap lets that folder in.
	errand := s.model.Errand(s.sh(untilFile(goOn)+"; echo one >>"+name), s.sh("echo two >>"+name))
	script := s.model.Script(scripted.Dispatch(errand), scripted.Step{}.After(begun))
	s.queue("coder", script.Prompt)
	s.eventually("the subagent to begin", func() bool { return len(errand.Requests()) > 0 })
	close(begun)
	if s.subagent == beyondThePrompt {
		s.sees("coder", script.Done)
		time.Sleep(2 * time.Second) // Longer than an idle agent keeps its turn.
		if record := s.recordsOf(script)[0]; record.State != control.PromptRunning {
			s.Errorf("while its subagent works, the prompt is %+v", record)
		}
	}
	s.must(os.WriteFile(goOn, nil, 0o600))
	s.awaitFile(name, "one\ntwo\n")
	if record := s.settles(script, before)[0]; record.Answer != script.Done || record.Turn == 0 {
		s.Errorf("a subagent left %+v", record)
	}
}

// isTypedAt types a prompt while the model is about to reply to another with a step. It returns the first request.
func (s sitting) isTypedAt(moment string, reply scripted.Step) (told string) {
	name, before, typed := s.newName(), len(s.turns()), make(chan struct{})
	first, second := s.model.Script(reply.After(typed)), s.model.Script(scripted.Write(s.path(name), "mine"))
	s.queue("coder", first.Prompt)
	s.eventually("the model to be asked", func() bool { return len(first.Requests()) > 0 })
	s.command(second.Prompt)
	time.Sleep(time.Second / 2) // Not every CLI tells when it has put the prompt in its own queue.
	close(typed)
	s.sees("coder", second.Done)
	s.awaitFile(name, "mine\n")
	records, turns := s.settles(first, before), s.turns()
	text := second.Prompt
	if s.hidesTyping == moment {
		text = first.Prompt
	}
	if last := records[len(records)-1]; last.Text != text || last.Answer != second.Done || last.Turn != turns[len(turns)-1].Number {
		s.Errorf("a prompt that was typed before a reply with its %s left %+v in the turns %+v", moment, records, turns[before:])
	}
	return first.Requests()[0].Body
}

func (s sitting) press(strokes []keystroke) {
	s.Helper()
	for _, stroke := range strokes {
		s.sees("coder", stroke.on)
		s.keys("coder", stroke.keys)
		if stroke.keys == up || stroke.keys == down { // Keys that come together may be taken for a paste.
			s.eventually("the choice to move", func() bool {
				time.Sleep(glance)
				return !strings.Contains(s.screenOf("coder"), stroke.on)
			})
		}
	}
}

func (s sitting) hasNoDaemon() {
	for _, pid := range proc.WithEnv(s.env[0]) {
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(command), "\x00daemon\x00") {
			s.Errorf("it has started %q", command)
		}
	}
}

// outgrowsItsModel has it compact in the middle of a prompt.
func (s sitting) outgrowsItsModel() {
	if s.recovers {
		name := s.newName()
		s.does(scripted.Overflow(), scripted.Write(s.path(name), "mine"))
		s.holds(name, "mine\n")
	}
}

// compacts does so on command, which takes no turn.
func (s sitting) compacts() {
	if s.compact == "" {
		return
	}
	before, shown := len(s.turns()), strings.Count(s.screenOf("coder"), s.compacted)
	s.command(s.compact)
	s.eventually("it to compact", func() bool {
		time.Sleep(glance)
		return strings.Count(s.screenOf("coder"), s.compacted) > shown
	})
	if turns := s.turns(); len(turns) != before {
		s.Errorf("it compacted in the turns %+v", turns[before:])
	}
}

// undoes takes back an edit with the CLI's own command, and then follows baton's advice.
func (s sitting) undoes() {
	if s.undo == "" && s.undoDialog == nil {
		return
	}
	name := s.newName()
	script, _ := s.does(scripted.Write(s.path(name), "mine"))
	if s.undo != "" {
		s.command(s.undo)
	}
	s.press(s.undoDialog)
	if s.undoFailed != "" && !s.inDraft {
		s.sees("coder", s.undoFailed)
		s.keys("coder", escapeKey)
	}
	advice := []string{"undo", "api", strconv.Itoa(s.recordsOf(script)[0].Turn)}
	if s.inDraft {
		s.await("the draft to have a change", func(sb control.Sandbox) bool { return sb.Agents[0].Draft.Files > 0 })
		s.sees("coder", "its undo changes only its draft: `baton land api coder`")
		advice = []string{"land", "api", "coder"}
	} else {
		s.canRead("its undo changes no files: use `baton undo api TURN`")
	}
	s.holds(name, "mine\n")
	s.ok(advice...)
	s.holds(name, "")
	s.keys("coder", clearLine) // The prompt is back in its input.
}

func (s sitting) clears() {
	if s.clear == "" {
		return
	}
	s.command(s.clear)
	s.eventually("the conversation to go", func() bool {
		time.Sleep(glance)
		screen := s.screenOf("coder")
		return !strings.Contains(screen, "finished-") && !strings.Contains(screen, s.clear)
	})
}
