package panel

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// An Operation is a message that makes a request to the supervisor. Keys typed while it is under way wait until the screen shows
// its effect, so that a fast typist's "o", "ls" goes to the new shell and never to the action table.
type Operation struct {
	Sandbox string
	// Status is shown in the footer meanwhile, and lets Escape cancel it.
	Status string
	// Call runs beside Update.
	Call func(ctx context.Context) error
	// Done is acted on after success, once the scene has caught up with the call.
	Done tea.Msg
}

// Status is a message that changes the status of the operation whose call was given the context Of.
type Status struct {
	Of   context.Context
	Text string
	// Aside gives the keys back to the user, since the operation waits for a turn. It then reports its end in the footer.
	Aside bool
}

// tell shows status in the footer for the operation whose call was given ctx.
func (s *Scene) tell(ctx context.Context, status string) { s.Send(Status{Of: ctx, Text: status}) }

// stepAside returns an OnWait for the operation whose call was given ctx. It gives the keys back to the user, and says that what, such
// as "the flush", waits for the turn.
func (s *Scene) stepAside(ctx context.Context, what string) func(control.Place) {
	return func(place control.Place) {
		s.Send(Status{Of: ctx, Text: what + " waits for " + place.Holder + ", who has the turn in that folder", Aside: true})
	}
}

// request is an operation on the selected sandbox that ends with a notice.
func request(s *Scene, success string, call func(ctx context.Context, sandbox string) error) Operation {
	return change(s, Inform(success), call)
}

// change is an operation on the selected sandbox. done is acted on once call has succeeded.
func change(s *Scene, done tea.Msg, call func(ctx context.Context, sandbox string) error) Operation {
	return Operation{Sandbox: s.Sandbox.Name, Call: func(ctx context.Context) error { return call(ctx, s.Sandbox.Name) }, Done: done}
}

// load is an operation that fetches something about the selected sandbox, and shows it if that sandbox is still there.
func load[T any](s *Scene, status string, fetch func(context.Context, string) (T, error), show func(*Scene, T) tea.Msg) Operation {
	var fetched T
	done := func(now *Scene) tea.Msg {
		if now.Sandbox.Name != s.Sandbox.Name {
			return nil
		}
		return show(now, fetched)
	}
	return Operation{Sandbox: s.Sandbox.Name, Status: status, Done: done, Call: func(ctx context.Context) (err error) {
		fetched, err = fetch(ctx, s.Sandbox.Name)
		return err
	}}
}

// errOf drops the result of a call.
func errOf[T any](_ T, err error) error { return err }

// closeDialog is the message that closes the dialog in front.
var closeDialog *Ask

// ask opens a dialog about the selected sandbox.
func ask(s *Scene, dialog Dialog, accept tea.Msg) *Ask {
	return &Ask{Dialog: dialog, Accept: accept, Sandbox: s.Sandbox.Name}
}

// confirm acts on then once the user has said yes.
func confirm(s *Scene, then tea.Msg, question, yes, no string, paragraphs ...string) *Ask {
	return ask(s, &confirmDialog{Question: question, Yes: yes, No: no, Paragraphs: paragraphs}, Batch{closeDialog, then})
}

// A Retrier is a dialog that stays when its operation fails, so that nothing is retyped.
type Retrier interface {
	// Refuse shows why the attempt has failed.
	Refuse(problem string)
}

// Failed returns the dialog that shows an operation's error in full: a, if that is a [Retrier], or else an alert.
func (a *Ask) Failed(err error) *Ask {
	if a != nil {
		if dialog, ok := a.Dialog.(Retrier); ok {
			dialog.Refuse(err.Error())
			return a
		}
	}
	return &Ask{Dialog: &alertDialog{Text: err.Error()}}
}
