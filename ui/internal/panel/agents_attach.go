package panel

import (
	"cmp"
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

const noProfile = "none"

func attach(s *Scene) tea.Msg {
	return load(s, "", func(ctx context.Context, _ string) (control.Abilities, error) { return s.Client.Abilities(ctx, s.Env) }, askAttach)
}

// profileField offers the installed agents, and preselects the first.
func profileField(abilities control.Abilities) *Field {
	field := &Field{Label: "Profile", Choices: []string{noProfile},
		Help: "← → choose an installed agent. It opens in a pane, and what each of its prompts changes is a turn."}
	var titles []string
	for _, profile := range abilities.Profiles {
		if profile.Title != "" {
			titles = append(titles, profile.Title)
		}
		if profile.Problem == "" {
			field.Choices, field.Default = append(field.Choices, profile.Name), cmp.Or(field.Default, profile.Name)
		}
	}
	if len(field.Choices) == 1 {
		field.Help = "No agent CLI is installed. `baton doctor` says how to get " + cmp.Or(plain.List(titles, "or"), "one") + "."
	}
	return field
}

// attachForm is the dialog that attaches an agent.
type attachForm struct {
	*formDialog
	name, mode, profile, command, gate, shell *Field
	draftFields
}

func newAttachForm(sb control.Sandbox, abilities control.Abilities) attachForm {
	taken := slices.Concat(listedAgents(sb), paneNames(sb, everyPane)) // An agent's pane gets its name.
	f := attachForm{
		name: &Field{Label: "Name", Default: unique("coder", taken), Help: "How it appears in the queue and the activity."},
		mode: &Field{Label: "Mode", Choices: []string{string(workspace.ReadWrite), string(workspace.ReadOnly)},
			Help: "← → choose. A writer changes the checkout. A reader never waits, and never changes it."},
		profile: profileField(abilities),
		command: &Field{Label: "Command", Example: "optional",
			Help: "In place of a profile, a shell line that runs as this agent. It holds no turn until it asks for one or is given one."},
		gate: &Field{Label: "Gate", Choices: []string{"on", "off"},
			Help: "The kernel refuses its writes out of turn. Switch that off for an agent that needs sudo."},
		shell: &Field{Label: "Shell", Choices: []string{"off", "on"},
			Help: "Lets this reader run commands, such as git log or the tests. The kernel still refuses its writes to the workspace."},
	}
	gated, intro := abilities.Enforcement == control.Kernel, ""
	if !gated {
		intro = "Agents here are cooperative: " + abilities.Reason + "."
	}
	f.draftFields = newDraftFields(sb, control.Agent{}, f.reads)
	hasWriter := slices.ContainsFunc(sb.Agents, func(a control.Agent) bool { return a.Mode == workspace.ReadWrite })
	isBuiltIn := func(profile string) bool {
		return find(abilities.Profiles, func(p control.Profile) bool { return p.Name == profile }).Base != ""
	}
	// A second writer would wait for the first. A built-in profile says when a prompt is over, so its draft lands by itself.
	writersPlace := func(profile string) string {
		if hasWriter || isBuiltIn(profile) {
			return inDraft
		}
		return inCheckout
	}
	f.works.Default = writersPlace(f.profile.Default)
	// The name follows the mode, and the place of work the mode and the profile, until the user has chosen those.
	placeChosen := false
	f.works.Changed = func() { placeChosen = true }
	follow := func() {
		name, place := "coder", writersPlace(f.profile.Value())
		if f.reads() {
			name, place = "reviewer", inCheckout
		}
		f.name.Default = unique(name, taken)
		if !placeChosen {
			f.works.choose(place)
		}
	}
	f.mode.Changed, f.profile.Changed = follow, follow
	f.command.Changed = func() {
		f.profile.choose(noProfile)
		follow()
	}
	f.gate.When = func() bool { return gated && !f.drafts() }
	f.shell.When = func() bool { // Only a built-in profile takes a reader's shell away, and only a gate makes one safe.
		return f.reads() && isBuiltIn(f.profile.Value()) && (gated || sb.Isolation != nil) && f.gate.Value() == "on" && !f.drafts()
	}
	f.formDialog = newForm("Attach an agent to "+sb.Name, "attach", intro,
		f.name, f.mode, f.profile, f.command, f.works, f.land, f.check, f.gate, f.shell)
	return f
}

func (f attachForm) reads() bool { return f.mode.Value() == string(workspace.ReadOnly) }

func (f attachForm) options(s *Scene) control.AttachOptions {
	opts := control.AttachOptions{
		Mode: workspace.Mode(f.mode.Value()), Gate: new(f.gate.Value() == "on" || f.drafts()),
		AllowShell: new(f.shell.shown() && f.shell.Value() == "on"),
	}
	f.apply(&opts, findDrafter(s.Sandbox, f.name.Value()))
	switch {
	case f.profile.Value() != noProfile:
		opts.Profile, opts.Launch = f.profile.Value(), new(launch(s, ""))
		opts.Launch.Args = nil // The profile says what runs.
	case f.command.Value() != "":
		opts.Launch = new(launch(s, f.command.Value()))
	}
	return opts
}

func askAttach(s *Scene, abilities control.Abilities) tea.Msg {
	form := newAttachForm(s.Sandbox, abilities)
	return ask(s, form, func(s *Scene) tea.Msg {
		if form.profile.Value() != noProfile && form.command.Value() != "" {
			form.Refuse("choose a profile or type a command, not both")
			return nil
		}
		agent, opts := form.name.Value(), form.options(s)
		call := func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.Attach(ctx, sandbox, agent, opts))
		}
		show := Batch{SelectAgent(agent), showAgentsPane, Focus(AgentsID)}
		if opts.Launch != nil {
			show = append(show, EnterPane(agent))
		}
		op := change(s, show, call)
		if form.drafts() {
			op.Status = "Making its draft…"
		}
		if opts.Launch == nil && (opts.Check == nil || *opts.Check == "") {
			return op
		}
		return withConsent(s, op)
	})
}
