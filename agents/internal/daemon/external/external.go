// Package external is the sandboxes of other Go programs, as the supervisor sees them. It stores nothing.
//
// A program that shows its workspace is found by its card and asked over its socket, as package beacon describes.
// Of any other, only what the local provider's registry has is known. No wait for a program is longer than a
// moment, since it may be stopped.
package external

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/beacon"
)

const (
	// prefix cannot begin a name of the user's.
	prefix = "ext:"
	// patience is how long a program gets to answer, and a registry's owner to let go of its lock.
	patience = time.Second
)

// IsName reports whether a name is an external sandbox's.
func IsName(name string) bool { return strings.HasPrefix(name, prefix) }

// A Sandbox is another program's, at one moment.
type Sandbox struct {
	Name string
	// Card has only what the registry tells, unless the program shows its workspace.
	beacon.Card
	paths config.Paths
	// socket is empty unless the program shows its workspace. status is nil unless it has also answered.
	socket string
	status *beacon.Status
	// listed is the registry's record of a sandbox that its program does not show.
	listed sandbox.Info
}

// Shown reports whether its program shows it, whether or not that answers now.
func (x Sandbox) Shown() bool { return x.socket != "" }

// A Finder finds the sandboxes that programs show, and those that others have made in a folder.
type Finder struct {
	Paths config.Paths
	Dir   string
}

// List returns the sandboxes, each with what its program says of it.
func (f Finder) List(ctx context.Context) []Sandbox {
	found := f.discover(ctx)
	var asking sync.WaitGroup
	for i := range found {
		asking.Go(func() { found[i].ask(ctx) })
	}
	asking.Wait()
	return found
}

// Find returns the sandbox with that name, with that id of its provider's, or with both as NAME@ID.
func (f Finder) Find(ctx context.Context, name string) (Sandbox, error) {
	var names []string
	for _, x := range f.discover(ctx) {
		if name == x.Name || name == prefix+x.SandboxID || name == x.Name+"@"+x.SandboxID {
			x.ask(ctx)
			return x, nil
		}
		names = append(names, x.Name)
	}
	return Sandbox{}, wire.NotFound.Withf("no program has a sandbox %.60q in this folder: %s", name,
		phrase.Known(names, "it may have ended; see `baton ls`"))
}

// discover finds the sandboxes from the cards and registries on disk. It asks no program.
func (f Finder) discover(ctx context.Context) []Sandbox {
	found := f.cards()
	for _, r := range f.registries(f.Dir) {
		for _, info := range r.list(ctx) {
			shown := slices.ContainsFunc(found, func(x Sandbox) bool { return x.SandboxID == info.ID && x.Root == info.HostRoot })
			madeHere := !r.shared || (filepath.IsAbs(info.Origin) && provision.Contains(f.Dir, info.Origin))
			if !shown && madeHere {
				card := beacon.Card{
					Provider: string(backend.Host().Provider), SandboxID: info.ID, Root: info.HostRoot, KeepsFiles: true, StartedAt: info.CreatedAt,
				}
				found = append(found, Sandbox{Name: prefix + info.ID, Card: card, paths: f.Paths, listed: info})
			}
		}
	}
	return found
}

// cards returns the sandboxes that programs show, oldest first.
func (f Finder) cards() (found []Sandbox) {
	dir := beacon.Dir(f.Paths)
	entries, _ := os.ReadDir(dir) // There is none until a program shows something.
	for _, entry := range entries {
		if stem, isCard := strings.CutSuffix(filepath.Join(dir, entry.Name()), beacon.CardSuffix); isCard {
			if card, live := readCard(stem); live {
				found = append(found, Sandbox{Card: card, paths: f.Paths, socket: stem + beacon.SocketSuffix})
			}
		}
	}
	slices.SortFunc(found, func(a, b Sandbox) int { return a.StartedAt.Compare(b.StartedAt) })
	for i := range found {
		name := nameOf(found[i].Workspace)
		if slices.ContainsFunc(found[:i], func(older Sandbox) bool { return older.Name == name }) {
			name += "@" + found[i].SandboxID
		}
		found[i].Name = name
	}
	return found
}

// readCard returns a card, and whether its program is alive. It removes the card and the socket of one that has died.
func readCard(stem string) (card beacon.Card, live bool) {
	file, err := os.Open(stem + beacon.CardSuffix)
	if err != nil {
		return card, false
	}
	defer file.Close()
	// A live program holds a lock on its card.
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		_, _ = os.Remove(stem+beacon.SocketSuffix), os.Remove(file.Name()) // If they stay, they are found dead again.
		return card, false
	}
	return card, json.NewDecoder(file).Decode(&card) == nil
}

// nameOf makes a workspace's id safe to show and to paste into a shell.
func nameOf(id string) string {
	safe := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.:", r) {
			return r
		}
		return '-'
	}, id))
	return prefix + string(safe[:min(len(safe), phrase.MaxName)])
}
