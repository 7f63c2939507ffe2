package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/acp"
)

// consider answers a question for permission, or leaves it to the user.
func (a *acpAgent) consider(q acp.Question) {
	q.ToolCall = a.view.merge(q.ToolCall)
	refuse := func(why string) {
		a.view.showAnswer(q.ToolCall, "Refused: "+why, false)
		a.conn.Answer(q, q.Option(acp.RejectOnce))
	}
	switch p, once := a.prompt, q.Option(acp.AllowOnce); {
	case p == nil:
		refuse("it has no prompt, and so no turn.")
	case p.cancelled != nil:
		a.conn.Answer(q, nil)
	case forbids(p.standing, q.ToolCall.Kind):
		refuse(a.Agent + " is read-only.")
	case len(q.Options) == 0:
		refuse("it offers no answer to choose.")
	case a.Task == "":
		p.questions = append(p.questions, q)
	case once != nil && a.staysInWorkspace(q.ToolCall):
		a.choose(q, once)
	default:
		refuse("nobody is here to ask. Allow it in the agent's own settings.")
	}
}

// staysInWorkspace reports whether a call only reads or edits files, names them, and names none elsewhere.
func (a *acpAgent) staysInWorkspace(call acp.ToolCall) bool {
	if !call.Kind.Edits() && !call.Kind.Reads() {
		return false
	}
	paths, root := call.Paths(), resolved(a.folder)
	isOutside := func(path string) bool {
		inside, err := filepath.Rel(root, resolved(path))
		return err != nil || !filepath.IsLocal(inside)
	}
	return len(paths) > 0 && !slices.ContainsFunc(paths, isOutside)
}

// resolved follows the links in a path whose end need not exist. It returns "" if that cannot be done.
func resolved(path string) string {
	found, err := filepath.EvalSymlinks(path)
	if _, absent := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && absent != nil {
		dir, name := filepath.Split(strings.TrimRight(path, "/"))
		if dir == "" {
			return ""
		}
		if dir = resolved(dir); dir != "" {
			return filepath.Join(dir, name)
		}
	}
	return found
}

// choose gives an answer, but only while the agent has its turn.
func (a *acpAgent) choose(q acp.Question, option *acp.Option) {
	now, err := a.awaitTurn(control.Signal{Kind: control.SignalTool, Text: string(q.ToolCall.Kind), Usage: a.spent})
	if err != nil {
		a.cancel(err)
	} else {
		a.checkMode(now)
	}
	if a.prompt.cancelled != nil {
		a.conn.Answer(q, nil)
		return
	}
	a.view.showAnswer(q.ToolCall, option.Name, option.Kind.Allows())
	a.conn.Answer(q, option)
}

// askNext shows the first question that waits, and tells the supervisor of it.
func (a *acpAgent) askNext() {
	p := a.prompt
	if p.shown != "" || len(p.questions) == 0 {
		return
	}
	a.view.breakOff()
	a.flush()
	p.typed = ""
	a.drawQuestion()
	about := masked(a.view.headline(p.questions[0].ToolCall))
	if now, heard := a.tell(control.Signal{Kind: control.SignalPermission, Text: about}); heard {
		a.checkMode(now)
	}
}

func (a *acpAgent) drawQuestion() {
	if p := a.prompt; len(p.questions) > 0 {
		a.replaceQuestion(a.view.question(p.questions[0], a.width()) + p.typed)
	}
}

// replaceQuestion puts text in the place of the question, which is the last thing on the screen.
func (a *acpAgent) replaceQuestion(text string) {
	var erase string
	if shown := a.prompt.shown; shown != "" {
		erase = "\r"
		if above := strings.Count(ansi.Hardwrap(shown, a.width(), true), "\n"); above > 0 {
			erase += ansi.CursorUp(above)
		}
		erase += ansi.EraseScreenBelow
	}
	fmt.Fprint(a.screen, erase+text)
	a.prompt.shown = text
}

// typeAnswer takes keys for the open question. Only a whole line that is an option's number answers it,
// so that a user who was typing the next prompt allows nothing by accident.
func (a *acpAgent) typeAnswer(keys []byte) {
	const ctrlU, backspace, longest = 21, 127, 20
	p, q := a.prompt, a.prompt.questions[0]
	for _, key := range []byte(ansi.Strip(strings.ReplaceAll(string(keys), "\x7f", "\b"))) {
		switch number, _ := strconv.Atoi(strings.TrimSpace(p.typed)); {
		case (key == '\r' || key == '\n') && number >= 1 && number <= len(q.Options):
			a.replaceQuestion("")
			p.questions = p.questions[1:]
			a.choose(q, &q.Options[number-1])
			return
		case key == '\r' || key == '\n' || key == ctrlU:
			p.typed = ""
		case key == '\b':
			p.typed = p.typed[:max(len(p.typed)-1, 0)]
		case key >= ' ' && key < backspace && len(p.typed) < longest:
			p.typed += string(key)
		}
	}
	// Only the last line is drawn again, since the top of a long question may have left the screen.
	above := p.shown[:strings.LastIndexByte(p.shown, '\n')+1]
	p.shown = p.shown[len(above):]
	a.replaceQuestion(answerSign + p.typed)
	p.shown = above + p.shown
}

func (a *acpAgent) dropQuestions() {
	a.replaceQuestion("")
	for _, q := range a.prompt.questions {
		a.view.showAnswer(q.ToolCall, "Cancelled", false)
		a.conn.Answer(q, nil)
	}
	a.prompt.questions = nil
}
