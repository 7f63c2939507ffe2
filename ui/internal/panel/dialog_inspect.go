package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// inspectDialog shows a sandbox's facts, and the top of its files.
type inspectDialog struct {
	Sandbox control.Sandbox
	Files   []control.File
	offset  int
}

func inspect(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, name string) (*inspectDialog, error) {
		sb, err := s.Client.Show(ctx, name)
		if err != nil || outOfReach(sb) {
			return &inspectDialog{Sandbox: sb}, err
		}
		files, err := s.Client.ListFiles(ctx, name, ".")
		return &inspectDialog{Sandbox: sb, Files: files}, err
	}
	return load(s, "", fetch, func(s *Scene, facts *inspectDialog) tea.Msg { return ask(s, facts, nil) })
}

func (d *inspectDialog) Update(msg tea.Msg) Verdict {
	d.offset += rowsFor(msg)
	return closedBy(msg, "i")
}

func draftFacts(agent control.Agent) string {
	d := *agent.Draft
	facts := []string{agent.Name + ": " + plain.DraftState(d), plain.DraftSize(d)}
	if agent.Port > 0 {
		facts = append(facts, fmt.Sprint("BATON_PORT ", agent.Port))
	}
	if agent.Land == control.LandReview {
		facts = append(facts, "lands after review")
	}
	if agent.Check != "" {
		facts = append(facts, "check `"+agent.Check+"`")
	}
	if d.Folder != "" {
		facts = append(facts, "cooperative, in "+plain.Home(d.Folder))
	}
	if len(d.Private) > 0 {
		facts = append(facts, plain.Private(d.Private, maxNamed))
	}
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", ")
}

func (d *inspectDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	sb, body := d.Sandbox, []string{""}
	fact := func(label, value string) { // It leaves out a fact that has no value.
		if value != "" {
			body = append(body, c.Hang(c.Muted.Render(c.Fit(label, labelWidth)), c.Wrap(value, dialogText-labelWidth, c.Plain))...)
		}
	}
	fact("Kind", plain.Words(sb.Kind)+", "+sb.Provider)
	fact("Problem", sb.Problem)
	if sb.Owner != nil {
		fact("Program", plain.Owner(*sb.Owner))
	}
	fact("Unknown", sb.Unknown)
	for _, call := range sb.Calls {
		what, _ := plain.Doing(sb, call)
		fact("Call", fmt.Sprintf("%s, in its %s phase: %s", call.Agent, call.Phase, what))
	}
	if i := sb.Isolation; i != nil {
		fact("Isolated", plain.Isolation(*i))
		fact("Runs at", cmp.Or(i.Place, "this host"))
	}
	fact("Root", plain.Home(sb.Root))
	fact("Source", plain.Home(sb.Source))
	fact("Made", sb.CreatedAt.Local().Format(time.DateTime))
	if sb.ExpiresAt != nil {
		fact("Expires", "in "+plain.Span(sb.ExpiresAt.Sub(c.Now)))
	} else {
		fact("Expires", "not while in use")
	}
	for _, agent := range sb.Agents {
		if agent.Enforcement != control.Kernel && !isExternal(sb) {
			fact("Agent", agent.Name+" is "+plain.Enforcement(agent))
		}
	}
	for _, agent := range plain.Drafters(sb) {
		fact("Draft", draftFacts(agent))
	}
	for _, left := range sb.Survivors {
		access := "cannot write"
		if left.CanWrite {
			access = "can write"
		}
		fact("Left over", fmt.Sprintf("pids %v of %s, which %s", left.PIDs, left.Command, access))
	}
	body = append(body, "")
	if outOfReach(sb) {
		body = append(body, c.Muted.Render("Its files are not on this host."))
	} else if len(d.Files) == 0 {
		body = append(body, c.Muted.Render("It has no files."))
	}

	room := max(min(len(d.Files), height-len(body)-5), 0)
	d.offset = max(0, min(d.offset, len(d.Files)-room))
	for _, file := range d.Files[d.offset : d.offset+room] {
		name, size := plain.Line(file.Name), plain.Bytes(file.Size)
		if file.Kind == control.KindFolder {
			name, size = c.Accent.Render(name+"/"), ""
		}
		body = append(body, c.Spread(name, c.Muted.Render(size+"  "+file.ModifiedAt.Local().Format(time.Stamp)), dialogText))
	}
	hints := []string{c.Hint("esc", "close")}
	if room < len(d.Files) {
		hints = append(hints, c.Hint("↑↓", "more files"))
	}
	return c.dialog(sb.Name, append(body[:min(len(body), height-3)], ""), hints...), nil
}
