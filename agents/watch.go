package agents

import "strings"

// InvokeOptions lets a program watch an invocation. The invocation waits for each function, and calls one at a time.
type InvokeOptions struct {
	// OnText is called each time that the text of an answer grows. From a model that does not stream, it gets the text whole.
	OnText func(Progress)
	// OnAnswer gets each whole answer of the model, before the tools that it calls are run.
	OnAnswer func(Message)
}

// Progress is how far the model has come with one answer.
type Progress struct {
	// Text is all of the answer so far. Added is the part at its end that is new since the last Progress.
	Text, Added string
	// Restarted means that the earlier text is void: the request was repeated, and the model now says something else.
	// Added is then all of Text.
	Restarted bool
}

// Result is what came of an invocation.
type Result struct {
	// Text is the final answer. With [ErrOutputLimit], it is what the model had written by then.
	Text string
	// Usage is the sum over all the model's answers, those that failed included.
	// It leaves out agents that a tool invoked.
	Usage Usage
}

// A textWatch turns the texts that a model reports for one answer into Progress.
type textWatch struct {
	onText func(Progress)
	told   string
}

// grow tells what is new in soFar. A repeated request that says the same again has nothing new until it has caught up.
func (w *textWatch) grow(soFar string) {
	if !strings.HasPrefix(w.told, soFar) {
		w.settle(soFar)
	}
}

// settle makes text the last that was told.
func (w *textWatch) settle(text string) {
	if text == w.told {
		return
	}
	added, goesOn := strings.CutPrefix(text, w.told)
	w.told = text
	w.onText(Progress{Text: text, Added: added, Restarted: !goesOn})
}
