package profile

// Activity is what a CLI shows of itself apart from its hooks.
type Activity int

// The activities. Unknown is never a reason to end a turn, or to keep one.
const (
	Unknown Activity = iota
	// Busy includes running hooks.
	Busy
	// Asking is waiting for the user's permission, or another answer.
	Asking
	// Idle is awaiting a prompt.
	Idle
)

// Working reports whether the CLI is in the middle of a prompt.
func (a Activity) Working() bool { return a == Busy || a == Asking }

// A Sight is what there is to see of a running agent.
type Sight struct {
	// Title is its terminal's, PID its pane's program, and Dir its [Launch.Dir].
	Title string
	PID   int
	Dir   string
	// Isolated is as in its [Launch].
	Isolated bool
}

// Observable reports whether [Observe] can tell anything of such an agent.
func Observable(base Base) bool {
	c, _ := cliOf(base)
	return c.observe != nil
}

// Observe reads at most a few small files.
func Observe(base Base, sight Sight) Activity {
	if c, _ := cliOf(base); c.observe != nil {
		return c.observe(sight)
	}
	return Unknown
}

// AbandonsWaits reports whether the CLI leaves a start hook waiting when the user
// cancels the prompt, so that only its being [Idle] tells.
func AbandonsWaits(base Base) bool {
	c, _ := cliOf(base)
	return c.abandonsWaits
}
