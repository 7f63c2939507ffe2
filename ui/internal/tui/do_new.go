package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

func (m *model) newSandbox() tea.Cmd {
	m.askNew("")
	return nil
}

const (
	onCopy = "on a copy"
	asSet  = "default"
)

func (m *model) askNew(intro string) {
	name := &panel.Field{Label: "Name", Default: unique(nameFrom(m.opts.Dir, "sandbox"), m.names), Help: "What commands call it, as in `baton show NAME`."}
	folder := &panel.Field{Label: "Folder", Default: plain.Home(m.opts.Dir), Help: "baton puts nothing of its own in this folder, and never deletes it."}
	kind := &panel.Field{
		Label: "Work", Choices: []string{"in place", onCopy},
		Help: "← → choose. A copy leaves out .git, node_modules and secrets, and changes your folder only when you flush it.",
	}
	provider := &panel.Field{Label: "Provider", Choices: config.ProviderNames(), Default: m.opts.Settings.Provider, Help: "← → choose. All but local are isolated."}
	network := &panel.Field{Label: "Network", Choices: []string{asSet, string(sandbox.NetworkFull), string(sandbox.NetworkNone)}, Help: "← → choose. The default is full, or what config.toml says. A provider that cannot enforce none refuses it."}
	image := &panel.Field{Label: "Image", Example: "for docker and kube", Help: "The default is image in config.toml, or else debian:stable-slim. Limits are set there too."}
	m.dialog = &dialog{Dialog: panel.NewForm("New sandbox", "make it", intro, name, folder, kind, provider, network, image), accept: func() tea.Cmd {
		name, opts := name.Value(), control.NewOptions{
			Root: m.absolute(folder.Value()), TTL: m.opts.Settings.TTL, Copy: kind.Value() == onCopy, Env: m.opts.Env,
			Provider: provider.Value(), Container: control.ContainerOptions{Image: image.Value()},
		}
		if network.Value() != asSet {
			opts.Network = sandbox.Network(network.Value())
		}
		var warning string
		opts.OnWarning = func(text string) { warning = text }
		return m.begin(operation{
			sandbox: name,
			call: func(ctx context.Context) error {
				opts.OnProgress = func(p workspace.Progress) { m.tell(ctx, statusMsg{text: plain.Progress(p)}) }
				opts.OnStatus = func(status string) { m.tell(ctx, statusMsg{text: status}) }
				if opts.Copy {
					opts.OnProgress(workspace.Progress{})
				}
				_, err := m.client.New(ctx, name, opts)
				return err
			},
			done: func() tea.Cmd {
				m.sandboxes.Select(name)
				m.focus = areaAgents
				if warning != "" {
					return m.ask(&panel.Alert{Title: "Made " + name + ", but it is large", Text: warning}, nil)
				}
				return nil
			},
		})
	}}
}

// fork begins at the page's turn. Without a page it is of the files as they are.
func (m *model) fork() tea.Cmd {
	source, opts := m.sandbox().Name, control.ForkOptions{}
	name, from := unique(nameFrom(source, "sandbox")+"-fork", m.names), source
	if number, ok := m.turnInView(); ok && m.front() != nil && !m.inProgress(number) {
		opts.At, from = &number, source+" as it was "+moment(number)
	}
	var skipped []workspace.Skip
	return m.begin(operation{
		sandbox: name, status: plain.Progress(workspace.Progress{}),
		call: func(ctx context.Context) error {
			opts.OnProgress = func(p workspace.Progress) { m.tell(ctx, statusMsg{text: plain.Progress(p)}) }
			opts.OnSkipped = func(skips []workspace.Skip) { skipped = skips }
			_, err := m.client.Fork(ctx, source, name, opts)
			return err
		},
		done: func() tea.Cmd {
			m.sandboxes.Select(name)
			m.focus, m.pages = areaAgents, nil
			if m.inform("forked " + from + "; " + m.key("flush") + " flushes it back"); len(skipped) > 0 {
				m.inform("forked " + from + ", without " + plain.Skips(skipped))
			}
			return nil
		},
	})
}
