package profile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/acp"
)

// acpBase is for any agent that speaks the Agent Client Protocol. It has no program, so it is a base and no profile.
var acpBase = definition{name: "acp", run: runACP, input: builtinInput, stopsWithTurn: true}

const (
	// After slowStart without an answer, the user is told what to check.
	slowStart = 10 * time.Second
	// After startLimit the agent is given up. That leaves npx the time to download it.
	startLimit = 2 * time.Minute
	// keptLog is how many of the last lines of an agent's stderr are shown when it fails.
	keptLog = 12
)

// An acpAgent is baton as the client of an agent, and as the program of that agent's pane.
// One goroutine does it all, so what the agent sends and what the user types have one order.
type acpAgent struct {
	Launch
	conn   *acp.Conn
	signal func(context.Context, control.Signal) (control.Standing, error)
	// folder is the workspace, as the agent sees it.
	folder string

	screen io.Writer
	width  func() int
	// keys delivers what the user types. It is nil for a task.
	keys <-chan []byte
	// typedAhead is what was typed during a prompt, and is kept for the next.
	typedAhead          []byte
	interrupts, resizes chan os.Signal
	view                acpView

	greeting acp.Greeting
	session  string
	// prompt is nil between prompts.
	prompt *acpPrompt
	// briefing is news of the draft that the model has yet to be told.
	briefing string
	// limits is what the user was last told about the limits of a read-only agent.
	limits string
	// spent is all that the agent has reported since the launch.
	spent *control.Usage
	// costs has the latest cost that the agent has reported for each conversation.
	costs map[string]float64

	// log has the last lines of the agent's stderr.
	log []string
	// showsLog is set during a slow start, when the agent may be saying how to log in.
	showsLog bool
	// gone is why the agent can do no more.
	gone error
}

func runACP(launch Launch) (err error) {
	a := &acpAgent{Launch: launch, screen: os.Stdout, interrupts: make(chan os.Signal, 1), resizes: make(chan os.Signal, 1)}
	client, err := ownClient()
	if err != nil {
		return err
	}
	a.signal = client.Signal
	if a.folder, err = os.Getwd(); err != nil {
		return err
	}
	signal.Notify(a.interrupts, os.Interrupt)
	if a.conn, err = acp.Start(launch.Profile.Command); err != nil {
		return fmt.Errorf("profile %s: %w", launch.Profile.Name, err)
	}
	defer a.conn.Close()
	if a.Task == "" {
		err = a.converse()
	} else if err = a.start(); err == nil {
		err = a.answer(a.Task)
	}
	if err != nil {
		return errors.New(spellControls(err.Error()))
	}
	return nil
}

// converse keeps the terminal raw throughout, so that Esc is heard during a prompt.
func (a *acpAgent) converse() error {
	fd := int(os.Stdin.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(fd, cooked) }()
	signal.Notify(a.resizes, syscall.SIGWINCH)
	pane := newConsole(a)
	a.screen, a.keys = pane, keysFrom(os.Stdin)
	a.width = func() int {
		columns, _, _ := term.GetSize(fd)
		return columns
	}
	if err := a.start(); err != nil {
		return err
	}
	return pane.converse(func(prompt string) error {
		if err := a.answer(prompt); a.gone == nil {
			return err
		}
		return nil // The next Read fails with a.gone, so the user sees that error only once.
	}, a.newSession)
}

// keysFrom delivers what is typed, and closes the channel when the terminal has gone.
func keysFrom(in io.Reader) <-chan []byte {
	keys := make(chan []byte)
	go func() {
		defer close(keys)
		for {
			typed := make([]byte, 4096)
			n, err := in.Read(typed)
			if err != nil {
				return
			}
			keys <- typed[:n]
		}
	}()
	return keys
}

// Read gives the line editor its keys, and meanwhile listens to the agent.
func (a *acpAgent) Read(to []byte) (int, error) {
	for len(a.typedAhead) == 0 && a.gone == nil {
		select {
		case event := <-a.conn.Events():
			a.handle(event)
			a.flush()
		case keys, open := <-a.keys:
			if !open {
				return 0, io.EOF
			}
			a.typedAhead = keys
		case <-a.interrupts:
		}
	}
	if a.gone != nil {
		fmt.Print("\r\x1b[K") // Over the sign of the prompt.
		return 0, a.gone
	}
	n := copy(to, a.typedAhead)
	a.typedAhead = a.typedAhead[n:]
	return n, nil
}

func (a *acpAgent) program() string { return a.Profile.Command[0] }

func (a *acpAgent) commandAdvice() string {
	return fmt.Sprintf("check that the command of profile %s starts it in its ACP mode", a.Profile.Name)
}

// start greets the agent, and opens its conversation.
func (a *acpAgent) start() error {
	defer a.flush()
	a.costs, a.view.folder = map[string]float64{}, a.folder
	if err := a.request(acp.Initialize(), &a.greeting); err != nil {
		return err
	}
	if version := string(a.greeting.ProtocolVersion); version != strconv.Itoa(acp.Version) {
		return fmt.Errorf("%s speaks version %.20s of the Agent Client Protocol, and baton version %d: use a release of it that has that one",
			a.program(), cmp.Or(version, "none"), acp.Version)
	}
	if a.Task == "" {
		info := a.greeting.AgentInfo
		name := gist(cmp.Or(info.Title, info.Name, a.program()) + " " + info.Version)
		a.view.note("%s", greeting(a.Launch, name))
	}
	if a.Session != "" {
		err := a.resume()
		if err == nil || a.gone != nil || errors.Is(err, errInterrupted) {
			return err
		}
		// If a new one cannot begin either, as with no login, the earlier one is kept for the next try.
		if failed := a.newSession(); failed != nil || a.Unprompted {
			return failed
		}
		a.trouble("%s starts a new conversation: %v", a.program(), err)
		return nil
	}
	return a.newSession()
}

// folderMark joins the agent's id for a conversation to the folder that it began in. A conversation is resumed only there,
// since some agents keep working in that folder. After a move to a draft with a path of its own, that is the user's checkout.
const folderMark = " in /"

func (a *acpAgent) resume() error {
	id, folder, _ := strings.Cut(a.Session, folderMark)
	request, possible := a.greeting.Resume(id, a.folder)
	switch {
	case "/"+folder != a.folder:
		return errors.New("the earlier one was in another folder")
	case !possible:
		return errors.New("it cannot resume one")
	}
	if err := a.request(request, &struct{}{}); err != nil {
		return fmt.Errorf("the earlier one was not resumed: %w", err)
	}
	if !a.Unprompted {
		a.view.note("The earlier conversation goes on.")
	}
	a.enter(id)
	return nil
}

func (a *acpAgent) newSession() error {
	var session acp.Session
	if err := a.request(acp.NewSession(a.folder), &session); err != nil {
		return err
	}
	if session.SessionID == "" {
		return fmt.Errorf("%s began a conversation with no id: %s", a.program(), a.commandAdvice())
	}
	a.costs[session.SessionID] = 0
	a.enter(session.SessionID)
	return nil
}

func (a *acpAgent) enter(session string) {
	a.session = session
	a.tell(control.Signal{Kind: control.SignalSession, Session: a.storedSession()})
}

func (a *acpAgent) storedSession() string {
	return a.session + folderMark + strings.TrimPrefix(a.folder, "/")
}

// tell sends a signal whose loss does no harm. If there is no supervisor, the next prompt fails and says so.
func (a *acpAgent) tell(signal control.Signal) (_ control.Standing, heard bool) {
	ctx, cancel := context.WithTimeout(context.Background(), signalTimeout)
	defer cancel()
	standing, err := a.signal(ctx, signal)
	return standing, err == nil
}

// trouble says something in the pane and in the sandbox's log.
func (a *acpAgent) trouble(format string, args ...any) {
	a.view.note(format, args...)
	a.tell(control.Signal{Kind: control.SignalTrouble, Text: masked(fmt.Sprintf(format, args...))})
}

// request makes a request that is no prompt, and decodes its reply into result. It gives up after startLimit, or if the user cancels.
func (a *acpAgent) request(request acp.Request, result any) error {
	defer func() { a.showsLog = false }()
	a.conn.Call(request)
	slow, late := time.After(slowStart), time.After(startLimit)
	for a.gone == nil {
		select {
		case event := <-a.conn.Events():
			if reply, ok := a.conn.Awaited(event); ok {
				return a.decodeReply(reply, result)
			}
			a.handle(event)
		case keys, open := <-a.keys:
			if !open || a.cancelledBy(keys) {
				return errInterrupted
			}
			a.typedAhead = append(a.typedAhead, keys...)
		case <-a.interrupts:
			return errInterrupted
		case <-slow:
			a.view.note("%s has not answered yet. If that lasts, %s.%s", a.program(), a.commandAdvice(), a.takeLog())
			a.showsLog = true
		case <-late:
			a.gone = fmt.Errorf("%s gave no answer within %v: %s", a.program(), startLimit, a.commandAdvice())
		}
		a.flush()
	}
	return a.gone
}

// decodeReply decodes a reply into result, or puts its error in words for the user.
func (a *acpAgent) decodeReply(reply acp.Reply, result any) error {
	if failure, ok := errors.AsType[*acp.Error](reply.Err); ok && failure.NeedsLogin {
		text := fmt.Sprintf("%s needs a login (%s): log in with its own command or give it a key, and start it again", a.program(), failure)
		for _, method := range a.greeting.AuthMethods {
			text += "\n  " + gist(cmp.Or(method.Description, method.Name))
		}
		return errors.New(text)
	}
	if reply.Err != nil {
		return fmt.Errorf("%s: %w", a.program(), reply.Err)
	}
	_ = json.Unmarshal(reply.Result, result) // The fields that fit are read, and callers check those that they need.
	return nil
}

// handle deals with an event that is not the awaited reply.
func (a *acpAgent) handle(event acp.Event) {
	switch event := event.(type) {
	case acp.Update:
		a.update(event)
	case acp.Question:
		a.consider(event)
	case acp.Stray:
		a.view.stray(a.program(), string(event))
	case acp.Log:
		switch line := plainLog(string(event)); {
		case line == "":
		case a.showsLog:
			a.view.note("  %s", line)
		default:
			a.log = append(a.log[max(len(a.log)-keptLog+1, 0):], line)
		}
	case acp.Gone:
		advice := a.commandAdvice() + ", and that it can start without writing in the workspace"
		if a.greeting.ProtocolVersion != nil {
			advice = "start it again"
		}
		if a.session != "" && a.Task == "" {
			advice = fmt.Sprintf("`baton pane restart %s %s` starts it again", a.Sandbox, a.Agent)
		}
		a.gone = fmt.Errorf("%s %w: %s.%s", a.program(), event.Err, advice, a.takeLog())
	}
}

// takeLog returns the end of the agent's stderr, to be appended to a message, and forgets it.
func (a *acpAgent) takeLog() (text string) {
	if len(a.log) > 0 {
		text = " It printed:\n  " + strings.Join(a.log, "\n  ")
	}
	a.log = nil
	return text
}

func (a *acpAgent) update(update acp.Update) {
	switch {
	case update.Kind == acp.Spent:
		a.charge(update.Session, update.CostUSD)
	case update.Session != a.session: // A conversation that is being loaded is not shown again.
	case update.Kind == acp.CallBegun || update.Kind == acp.CallChanged:
		a.follow(update.Call)
	default:
		a.view.show(update)
	}
}

// charge adds how much a conversation's cost has grown. The first figure for a resumed one adds nothing, since it was counted before.
func (a *acpAgent) charge(session string, cost float64) {
	before, known := a.costs[session]
	a.costs[session] = cost
	if !known || cost <= before {
		return
	}
	a.spent = a.spent.Plus(&control.Usage{CostUSD: new(cost - before)})
	if a.prompt == nil {
		a.tell(control.Signal{Kind: control.SignalUsage, Usage: a.spent})
	}
}

// flush prints what the view has gathered. It prints nothing below an open question, and only whole lines while the line editor is up.
func (a *acpAgent) flush() {
	if a.prompt == nil {
		a.view.flushLines(a.screen)
	} else if a.prompt.shown == "" {
		_, _ = a.view.unshown.WriteTo(a.screen)
	}
}
