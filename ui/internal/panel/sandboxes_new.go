package panel

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func newSandbox(s *Scene) tea.Msg { return askNew(s, "") }

// OfferSandbox asks whether to make a sandbox on the current folder.
func OfferSandbox(s *Scene) tea.Msg {
	offer := askNew(s, "This folder has no sandbox yet. Make one here? Agents can then work at once, each in a private draft. "+
		"Their work lands in this folder as turns that you can review, commit or undo.")
	offer.Sudden = true
	return offer
}

func askNew(s *Scene, intro string) *Ask {
	const onCopy, asSet = "on a copy", "default"
	name := &Field{Label: "Name", Default: unique(nameFrom(s.Dir, "sandbox"), s.Names),
		Help: "What commands call it, as in `baton show NAME`."}
	folder := &Field{Label: "Folder", Default: plain.Home(s.Dir),
		Help: "baton puts nothing of its own in this folder, and never deletes it."}
	kind := &Field{Label: "Work", Choices: []string{"in place", onCopy},
		Help: "← → choose. A copy leaves out .git, node_modules and secrets, and changes your folder only when you flush it."}
	onHost := config.ProvidersThat(func(can config.ProviderCapabilities) bool { return !can.Isolated })
	provider := &Field{Label: "Provider", Choices: config.ProviderNames(),
		Help: "← → choose. All but " + plain.List(onHost, "and") + " are isolated."}
	provider.Default = s.Settings.Provider
	network := &Field{Label: "Network", Choices: []string{asSet, string(sandbox.NetworkFull), string(sandbox.NetworkNone)},
		Help: "← → choose. The default is full, or what config.toml says. A provider that cannot enforce none refuses it."}
	image := &Field{Label: "Image", Example: "for " + plain.List(config.ProvidersTaking("image"), "and"),
		Help: "The default is image in config.toml, or else debian:stable-slim or the template base. Limits are set there too."}
	form := newForm("New sandbox", "make it", intro, name, folder, kind, provider, network, image)
	return &Ask{Dialog: form, Accept: func(s *Scene) tea.Msg {
		opts := control.NewOptions{
			Root: absolute(s.Dir, folder.Value()), TTL: s.Settings.TTL, Copy: kind.Value() == onCopy, Env: s.Env,
			Provider: provider.Value(), Container: control.ContainerOptions{Image: image.Value()},
		}
		if network.Value() != asSet {
			opts.Network = sandbox.Network(network.Value())
		}
		return makeSandbox(s, name.Value(), opts)
	}}
}

func makeSandbox(s *Scene, name string, opts control.NewOptions) Operation {
	var warning string
	warn := func(s *Scene) tea.Msg {
		if warning == "" {
			return nil
		}
		return ask(s, &alertDialog{Title: "Made " + name + ", but it is large", Text: warning}, nil)
	}
	return Operation{Sandbox: name, Done: Batch{SelectSandbox(name), Focus(AgentsID), warn}, Call: func(ctx context.Context) error {
		opts.OnWarning = func(text string) { warning = text }
		opts.OnProgress = func(p workspace.Progress) { s.tell(ctx, plain.Progress(p)) }
		opts.OnStatus = func(status string) { s.tell(ctx, status) }
		if opts.Copy {
			opts.OnProgress(workspace.Progress{})
		}
		return errOf(s.Client.New(ctx, name, opts))
	}}
}

// fork makes a fork of the files as they were after the page's turn, or without a page as they are.
func fork(s *Scene) tea.Msg {
	parent, source, opts := s.Sandbox, s.Sandbox.Name, control.ForkOptions{}
	name, from := unique(nameFrom(source, "sandbox")+"-fork", s.Names), source
	if s.HasTurn && s.Page != nil && !inProgress(s.Sandbox, s.Turn) {
		opts.At, from = new(s.Turn), source+" as it was "+momentAfter(s.Turn)
	}
	var skipped []workspace.Skip
	report := func(s *Scene) tea.Msg {
		if lacks := plain.ForkLacks(parent, skipped); len(lacks) > 0 {
			back := "It is a fork of " + from + ", and " + s.key("flush") + " flushes it back."
			return &Ask{Dialog: &alertDialog{Title: "Made " + name, Details: append(lacks, back)}}
		}
		return Inform("forked " + from + "; " + s.key("flush") + " flushes it back")
	}
	return Operation{
		Sandbox: name, Status: plain.Progress(workspace.Progress{}),
		Call: func(ctx context.Context) error {
			opts.OnProgress = func(p workspace.Progress) { s.tell(ctx, plain.Progress(p)) }
			opts.OnSkipped = func(skips []workspace.Skip) { skipped = skips }
			return errOf(s.Client.Fork(ctx, source, name, opts))
		},
		Done: Batch{ClosePages(EveryPage), SelectSandbox(name), Focus(AgentsID), report},
	}
}

// absolute reads a typed path as a shell in dir would.
func absolute(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// nameFrom makes a valid name of a path's last element.
func nameFrom(path, fallback string) string {
	words := strings.FieldsFunc(filepath.Base(path), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return fallback
	}
	name := []rune(strings.Join(words, "-"))
	return string(name[:min(len(name), 32)])
}

// unique returns name, or if that is taken the first of name-2, name-3 and so on that is free.
func unique(name string, taken []string) string {
	candidate := name
	for n := 2; slices.Contains(taken, candidate); n++ {
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
	return candidate
}
