package stall

import (
	"regexp"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/inspect"
)

const requestWords = `press|hit|enter|type|choose|pick|select|confirm|continue|proceed|answer|say|please|password|passphrase`

// These tell a question from a prompt. A line that could be either is taken for a question,
// since to call an agent idle invites releasing its turn.
var (
	barePrompt   = lazyPattern(`^[^\s?]*[>$#%❯›»]$`)
	shellPrompt  = lazyPattern(`[>$#%❯›»]$`)
	surelyAsks   = lazyPattern(`(?i)\?(\s|$)|:$|\by(es)?/no?\b`)
	possiblyAsks = lazyPattern(`(?i)[^\pL\pN.!…]$|\b(` + requestWords + `)\b`)
)

// lazyPattern compiles a pattern at its first use. Every hook runs this binary, and must not pay for that as it starts.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func asks(line string) bool {
	return surelyAsks().MatchString(line) || (possiblyAsks().MatchString(line) && !barePrompt().MatchString(line))
}

// asksAndIsNoPrompt reports whether a line is surely a question. It is stricter than asks, for a line that may be a shell's prompt.
func asksAndIsNoPrompt(line string) bool {
	return surelyAsks().MatchString(line) && !shellPrompt().MatchString(line)
}

// quiet reports whether the screen has stood still for longer than a spinner would.
func (p *Program) quiet() bool {
	return p.Screen == nil || time.Since(p.Screen.LastOutput()) > 2*time.Second
}

// wantsInput tells a process that needs an answer from one that sits at its prompt,
// or that only listens for keys while it works.
func (e *examination) wantsInput(p *examined, process *inspect.Process) bool {
	needed := p.turn != nil || MidPrompt(p.Signal)
	listens := process.Wait.Kind == inspect.PollsTerminal || process.Threads > 1
	switch {
	case !process.Wait.OnTerminal():
		return false
	case process.ShowsFile():
		return needed || (p.Agent != "" && process != p.main)
	case p.CLI != "" && (listens || p.isAgent(process)), p.Hooked && !MidPrompt(p.Signal) && p.isAgent(process):
		return false // The screen of an agent's CLI is no guide to what it wants.
	case process.Interactive():
		turnWaitsForIt := p.turn != nil && (p.turn.Kind == turn.Command || !p.isAgent(process))
		return process.Leaf() && (asksAndIsNoPrompt(p.line) || turnWaitsForIt)
	case listens:
		return e.listenerAsks(p, process)
	case p.Hooked && p.isAgent(process):
		return asks(p.line)
	}
	return needed || (p.line != "" && !barePrompt().MatchString(p.line))
}

// listenerAsks reports whether a process that polls its terminal wants an answer. It may await anything, so this goes by the screen.
func (e *examination) listenerAsks(p *examined, process *inspect.Process) bool {
	switch {
	case !process.Leaf() || len(e.tree.Ports(process)) > 0:
		return false
	case e.tree.Peer(process) != "":
		return surelyAsks().MatchString(p.line) && p.quiet()
	}
	mayAsk := asks(p.line) || (!p.Hooked && (p.line != "" || process.Wait.Kind == inspect.PollsTerminal))
	return surelyAsks().MatchString(p.line) || (p.turn != nil && p.quiet() && mayAsk)
}

func (e *examination) findQuestion(p *examined) *finding {
	process := p.lastWith(func(process *inspect.Process) bool { return e.wantsInput(p, process) })
	if process == nil {
		return nil
	}
	f := e.about(control.CauseInput, p, process)
	// A script without the turn that only says "ready" looks the same, so that raises no alarm.
	f.Stalled = p.turn != nil || MidPrompt(p.Signal) || process.ShowsFile() || asks(p.line)
	otherwise := ""
	if p.holds() {
		otherwise = ", or take the turn"
	}
	// What a pager or an editor shows is a file's contents, and is not quoted.
	if process.ShowsFile() {
		f.say("%s is waiting for a key. Quit %s%s.", e.chain(process), process.Name, otherwise)
	} else {
		f.say("%s is waiting for input%s. Answer it %s%s.", e.chain(process), quoting(": ", p.line), p.where(), otherwise)
	}
	f.offerPane()
	f.offerEnds()
	return f
}

// findQuestionOnScreen is all that can be told of a program in a container.
func (e *examination) findQuestionOnScreen(p *examined) *finding {
	if !p.quiet() || !asksAndIsNoPrompt(p.line) {
		return nil
	}
	f := e.about(control.CauseInput, p, nil)
	f.Stalled = true
	f.say("%s seems to be waiting for input%s. Answer it %s.", p.agent(), quoting(": ", p.line), p.where())
	f.offerPane()
	return f
}
