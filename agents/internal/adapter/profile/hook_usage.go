package profile

import (
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
)

// Claude Code writes its transcript a tenth of a second late, and runs its status line three tenths after an answer.
// Its end hook waits for both, so that a prompt's figures are whole when it is over, and none go to the next.
const (
	lagLimit = time.Second
	lagPoll  = 10 * time.Millisecond
	// absenceLimit is for a transcript that is not there at all, as when the user has switched it off.
	absenceLimit = 300 * time.Millisecond
)

// measure adds what the CLI's transcript tells to a signal.
func (h hook) measure(p payload, signal *control.Signal) {
	file := os.Getenv(meterVariable)
	m := withMeter(file, h.def.transcript, func(m *meter) {
		m.follow(p, h.kind == control.SignalSession)
		switch {
		case h.kind == control.SignalSession && (p.Source == "startup" || p.Source == "clear"):
			m.Costs[p.Session] = 0
		case h.waits() && p.Subagent == "":
			m.Answered, m.Said = false, ""
		}
	})
	if m.format == nil { // The CLI has no transcript, or the meter cannot be kept.
		return
	}
	lacksAnswer := m.format.ownsAnswer && signal.Kind == control.SignalEnd && signal.Outcome == ""
	if lacksAnswer || (signal.Answer != "" && m.format.lags) {
		m = awaitLastCall(file, m, p.Transcript)
	}
	// Gemini CLI's answer is all that the model has said since the prompt, of which only the last part is wanted.
	said := strings.TrimSpace(m.Said)
	if said != "" && (lacksAnswer || strings.HasSuffix(strings.TrimSpace(signal.Answer), said)) {
		signal.Answer = said
	}
	signal.Usage = cmp.Or(m.usage(), signal.Usage)
}

// awaitLastCall polls the meter until it has the prompt's last answer and its price, for lagLimit at most.
func awaitLastCall(file string, m meter, transcript string) meter {
	for began := time.Now(); m.format != nil && (!m.Answered || (m.HasStatus && !m.Priced)); {
		if waited := time.Since(began); waited > lagLimit || (waited > absenceLimit && sizeOf(transcript) == 0) {
			break
		}
		time.Sleep(lagPoll)
		m = readMeter(file, m.format)
	}
	return m
}

// reportUsage tells the supervisor what a meter reads. If that fails, the next signal tells it.
func reportUsage(m meter, patience time.Duration) {
	if usage := m.usage(); usage != nil {
		notify(control.Signal{Kind: control.SignalUsage, Usage: usage}, patience)
	}
}
