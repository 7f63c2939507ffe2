package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/acp"
)

// cancelLimit is how long an agent gets to stop. One that works on is ended, since its turn cannot end before it does.
const cancelLimit = 10 * time.Second

// An acpPrompt is a prompt that the agent is working on.
type acpPrompt struct {
	// standing is what the supervisor said when it began.
	standing control.Standing
	// cancelled is why the agent has been asked to stop, and overdue comes if it does not.
	cancelled error
	overdue   <-chan time.Time
	// questions wait for the user. shown is the first one as it was printed, and typed is the user's answer so far.
	questions    []acp.Question
	shown, typed string
	// warned means that the user has been told of a forbidden tool that the agent used without asking.
	warned bool
}

// answer does one prompt as one turn.
func (a *acpAgent) answer(text string) (err error) {
	a.view.reset()
	a.flush()
	defer func() {
		a.view.breakOff()
		a.flush()
		end := endOf(a.view.said, a.spent, err)
		end.Text = masked(end.Text) // It may quote the agent's stderr.
		_, unheard := a.signal(context.Background(), end)
		err = cmp.Or(err, unheard)
	}()
	standing, err := a.awaitTurn(control.Signal{Kind: control.SignalStart, Session: a.storedSession(), Text: text})
	if err != nil {
		return err
	}
	a.explainLimits(standing)
	a.briefing = strings.TrimSpace(a.briefing + "\n\n" + standing.Briefing)
	texts := []string{text}
	if !isSlashCommand(text) { // The agent would take the role for the command's arguments.
		standing.Briefing, a.briefing = a.briefing, ""
		texts = []string{roleOf(standing) + "\n\n", text}
	}
	a.prompt = &acpPrompt{standing: standing}
	defer func() {
		a.dropQuestions()
		a.prompt = nil
	}()
	a.conn.Call(acp.Prompt(a.session, texts...))
	return a.awaitEnding()
}

func isSlashCommand(text string) bool {
	return regexp.MustCompile(`^/[\w:.-]+(\s|$)`).MatchString(text)
}

// awaitTurn sends a signal that may wait in line. The user can cancel that.
func (a *acpAgent) awaitTurn(signal control.Signal) (standing control.Standing, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		standing, err = a.signal(ctx, signal)
	}()
	for ctx.Err() == nil {
		select {
		case <-done:
			return standing, err
		case keys, open := <-a.keys:
			if !open || a.cancelledBy(keys) {
				cancel()
			} else {
				a.typedAhead = append(a.typedAhead, keys...)
			}
		case <-a.interrupts:
			cancel()
		}
	}
	<-done
	return standing, errInterrupted
}

// cancelledBy reports whether keys include Ctrl-C, or an Esc that begins no other key. What follows that is kept for the next prompt.
func (a *acpAgent) cancelledBy(keys []byte) bool {
	const ctrlC, escape = "\x03", "\x1b"
	// The starts of other keys are blanked out, by as many bytes.
	blanked := strings.NewReplacer(escape+"[", "..", escape+"O", "..").Replace(string(keys))
	at := strings.LastIndexAny(blanked, ctrlC+escape)
	if at >= 0 {
		a.typedAhead = append(a.typedAhead, keys[at+1:]...)
	}
	return at >= 0
}

// awaitEnding serves the agent and the user until the prompt is over, and returns how it went.
func (a *acpAgent) awaitEnding() error {
	for p := a.prompt; a.gone == nil; {
		select {
		case event := <-a.conn.Events():
			if reply, ok := a.conn.Awaited(event); ok {
				return a.conclude(reply)
			}
			a.handle(event)
		case keys, open := <-a.keys:
			switch {
			case !open:
				a.gone = errInterrupted
			case a.cancelledBy(keys):
				a.cancel(errInterrupted)
			case p.shown != "":
				a.typeAnswer(keys)
			default:
				a.typedAhead = append(a.typedAhead, keys...)
			}
		case <-a.interrupts:
			a.cancel(errInterrupted)
		case <-a.resizes: // A new supervisor has a blank screen, and asks for it by a change of size.
			a.drawQuestion()
		case <-p.overdue:
			a.conn.Close()
			a.gone = fmt.Errorf("%s did not stop within %v of being cancelled, so baton ended it: start it again", a.program(), cancelLimit)
		}
		a.flush()
		a.askNext()
	}
	return a.gone
}

func (a *acpAgent) cancel(why error) {
	if p := a.prompt; p.cancelled == nil {
		p.cancelled, p.overdue = why, time.After(cancelLimit)
		a.conn.Cancel(a.session)
		a.dropQuestions()
	}
}

// conclude returns how the prompt went.
func (a *acpAgent) conclude(reply acp.Reply) error {
	var ending acp.Ending
	err := a.decodeReply(reply, &ending)
	if used := ending.Usage; used != nil {
		a.spent = a.spent.Plus(&control.Usage{InputTokens: used.Input(), OutputTokens: used.Output()})
	}
	// Some agents say that a cancelled prompt has ended well.
	if err = cmp.Or(a.prompt.cancelled, err); err != nil {
		return err
	}
	switch ending.StopReason {
	case acp.EndTurn:
		return nil
	case acp.Cancelled:
		return errInterrupted
	case acp.MaxTokens:
		return errors.New("it has reached its limit of tokens: ask for less at once, or begin a new conversation")
	case acp.MaxTurnRequests:
		return errors.New("it has reached its limit of steps for one prompt: prompt it to go on")
	case acp.Refusal:
		return errors.New("it has refused the prompt")
	}
	return fmt.Errorf("it has stopped, for the unknown reason %.40q", ending.StopReason)
}

// follow shows news of a tool call. The agent does not wait for the client here, so a forbidden call can only be reported.
func (a *acpAgent) follow(news acp.ToolCall) {
	call, p := a.view.merge(news), a.prompt
	begun := a.view.showCall(call)
	if p == nil || p.cancelled != nil {
		return
	}
	mayHaveWritten := call.Status == acp.Completed && (call.Kind.Edits() || call.Kind == acp.Execute)
	if mayHaveWritten && forbids(p.standing, call.Kind) && !p.warned {
		p.warned = true
		a.trouble("%s is read-only, and did not ask before this: %s. Set it to ask, so that baton can refuse.", a.Agent, a.view.headline(call))
	}
	if begun && p.shown == "" { // Any other signal would end the alert about a question.
		if now, heard := a.tell(control.Signal{Kind: control.SignalWorking, Usage: a.spent}); heard {
			a.checkMode(now)
		}
	}
}

// checkMode cancels the prompt if the model has been told another mode than it has now.
func (a *acpAgent) checkMode(now control.Standing) {
	if err := modeChanged(a.prompt.standing, now); err != nil {
		a.cancel(err)
	}
}

// forbids reports whether an agent's mode rules out a kind of tool.
func forbids(standing control.Standing, kind acp.ToolKind) bool {
	fitForReader := kind.Reads() || (kind == acp.Execute && readerHasShell(standing))
	return onlyReads(standing.Agent) && !fitForReader
}

// explainLimits tells the user what a read-only agent is and is not kept from doing, unless they were told the same last time.
func (a *acpAgent) explainLimits(standing control.Standing) {
	var limits string
	switch {
	case !onlyReads(standing.Agent):
	case standing.Agent.Enforcement == control.Cooperative:
		limits = "Read-only, with no gate: baton refuses what it asks for, but nothing stops a write that it makes without asking."
	default:
		limits = "Read-only: it cannot write in the workspace, but it can run whatever its own settings allow without asking."
	}
	if limits != a.limits && limits != "" {
		a.view.note("%s", limits)
		a.flush()
	}
	a.limits = limits
}
