package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

// inPlace starts a workspace on a folder, with the writer "coder".
func inPlace(t *testing.T, folder string) (*workspace.Workspace, *workspace.Agent) {
	p, err := local.New(local.Options{RootDir: folder, StateDir: t.TempDir()})
	must(t, err)
	w := started(t, workspace.Options{Provider: p})
	return w, attach(t, w, "coder", workspace.ReadWrite)
}

func awaitElsewhere(w *workspace.Workspace) workspace.FolderTurn {
	for {
		state := w.State()
		if state.Elsewhere != nil {
			return *state.Elsewhere
		}
		<-state.Changed
	}
}

func TestWorkspacesOnOneFolderTakeTurnsInOrder(t *testing.T) {
	folder, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(folder, link))
	one, first := inPlace(t, folder)
	two, second := inPlace(t, filepath.Join(link, "src"))

	held := acquire(t, first)
	if other := two.Elsewhere(); other == nil || other.Agent != "coder" || one.Elsewhere() != nil {
		t.Fatalf("the other workspace sees %+v, and the holder's %+v", other, one.Elsewhere())
	}
	waiting, again := enqueue(t, second), enqueue(t, first)
	if other := awaitElsewhere(two); other.Workspace != "test" || other.PID != os.Getpid() || two.State().Holder != nil {
		t.Fatalf("it waits for %+v, as %+v", other, waiting.Info())
	}
	held.Release()
	must(t, waiting.Wait(t.Context()))
	if awaitElsewhere(one); again.Info().Number != 0 || !waiting.Info().WaitedForFolder || held.Info().WaitedForFolder {
		t.Fatalf("the turns are %+v, %+v and %+v", held.Info(), waiting.Info(), again.Info())
	}
	waiting.Release()
	must(t, again.Wait(t.Context()))
	again.Release()
	if other := two.Elsewhere(); other != nil {
		t.Fatalf("%+v still has the folder", other)
	}
}

func TestATurnThatLeavesTheLineGivesUpItsClaimToTheFolder(t *testing.T) {
	folder := t.TempDir()
	_, first := inPlace(t, folder)
	two, second := inPlace(t, folder)
	held, waiting := acquire(t, first), enqueue(t, second)
	awaitElsewhere(two)
	waiting.Release()
	if other := two.State().Elsewhere; other != nil {
		t.Fatalf("nobody waits for %+v", other)
	}
	held.Release()
	next := enqueue(t, first)
	defer next.Release()
	if next.Info().Number == 0 {
		t.Fatal("it waits for a turn that has left the line")
	}
}

func TestATakeoverKeepsTheFolder(t *testing.T) {
	folder := t.TempDir()
	one, first := inPlace(t, folder)
	two, second := inPlace(t, folder)
	held, waiting := acquire(t, first), enqueue(t, second)
	takeover, err := one.Take(t.Context(), workspace.TakeOptions{Now: true})
	must(t, err)
	must(t, takeover.Wait(t.Context()))
	held.Release()
	waiting.Release()
	if two.Elsewhere() == nil {
		t.Fatal("the folder is free while the operator has it")
	}
	takeover.Release()
	acquire(t, second).Release()
}

func TestARestoredTurnHasTheFolder(t *testing.T) {
	folder := t.TempDir()
	one, _ := inPlace(t, folder)
	two, second := inPlace(t, folder)
	turns, err := one.Restore(t.Context(), []workspace.TurnInfo{{Agent: "coder", Number: 3}})
	must(t, err)
	waiting := enqueue(t, second)
	awaitElsewhere(two)
	turns[0].Release()
	must(t, waiting.Wait(t.Context()))
	waiting.Release()
}

func TestATurnInsideAnotherOnTheSameFolderDoesNotWaitForIt(t *testing.T) {
	folder := t.TempDir()
	_, outer := inPlace(t, folder)
	_, inner := inPlace(t, filepath.Join(folder, "src"))
	p, err := local.New(local.Options{RootDir: folder, StateDir: t.TempDir()})
	must(t, err)
	manager, err := lifecycle.NewManager(lifecycle.ManagerOptions{Provider: p, Spec: sandbox.Spec{TTL: time.Hour}})
	must(t, err)
	calls, ran := lifecycle.NewMiddleware(manager, lifecycle.NewFS(), lifecycle.MiddlewareOptions{}), false
	must(t, outer.Do(t.Context(), func(ctx context.Context) error {
		return inner.Do(ctx, func(ctx context.Context) error {
			return calls.Wrap(lifecycle.WithRequest(ctx, lifecycle.Request{}), func(context.Context) error {
				ran = true
				return nil
			})
		})
	}))
	if !ran {
		t.Fatal("the innermost call did not run")
	}
}

// enqueueInside asks for a turn from inside another.
func enqueueInside(t *testing.T, outer *workspace.Turn, agent *workspace.Agent) *workspace.Turn {
	ctx, cancel := outer.Bind(t.Context())
	defer cancel()
	turn, err := agent.Enqueue(ctx)
	must(t, err)
	t.Cleanup(turn.Release)
	return turn
}

// A landing is such a turn too, since it is inside its draft's.
func TestATurnInsideOneWithoutItsFolderWaits(t *testing.T) {
	folder := t.TempDir()
	_, first := inPlace(t, folder)
	_, second := inPlace(t, folder)
	_, apart := inPlace(t, t.TempDir())
	held, outer := acquire(t, first), acquire(t, apart)
	defer outer.Release()
	inner := enqueueInside(t, outer, second)
	if inner.Info().Number != 0 {
		t.Error("two turns have the folder")
	}
	held.Release()
	must(t, inner.Wait(t.Context()))
}

func TestAnInnerTurnPassesThoseThatWaitForItsOuterTurnsFolder(t *testing.T) {
	folder := t.TempDir()
	_, first := inPlace(t, folder)
	two, second := inPlace(t, folder)
	outer, waiting := acquire(t, first), enqueue(t, attach(t, two, "writer", workspace.ReadWrite))
	defer waiting.Release()
	inner := enqueueInside(t, outer, second)
	if inner.Info().Number == 0 {
		t.Error("it waits behind a turn that waits for its outer one")
	}
	inner.Release()
	if waiting.Info().Number != 0 {
		t.Error("two turns have the folder")
	}
	outer.Release()
	must(t, waiting.Wait(t.Context()))
}

func TestTurnsThatWantEachOthersFolderAreADeadlock(t *testing.T) {
	shop, site := t.TempDir(), t.TempDir()
	_, inShop := inPlace(t, shop)
	_, inSite := inPlace(t, site)
	_, toShop := inPlace(t, shop)
	_, toSite := inPlace(t, site)
	one, two := acquire(t, inShop), acquire(t, inSite)
	defer one.Release()
	first := enqueueInside(t, one, toSite)
	if err := enqueueInside(t, two, toShop).Wait(t.Context()); !errors.Is(err, workspace.ErrDeadlock) {
		t.Errorf("the turn that closes the circle got %v", err)
	}
	two.Release()
	must(t, first.Wait(t.Context()))
}

func TestATurnThatTakesAnothersPlaceAtTheFolderGoesByItsOwnName(t *testing.T) {
	folder := t.TempDir()
	one, first := inPlace(t, folder)
	two, second := inPlace(t, folder)
	held, gone, next := acquire(t, first), enqueue(t, second), enqueue(t, attach(t, two, "writer", workspace.ReadWrite))
	defer next.Release()
	later := enqueue(t, first)
	defer later.Release()
	gone.Release()
	held.Release()
	must(t, next.Wait(t.Context()))
	if other := awaitElsewhere(one); other.Agent != "writer" {
		t.Fatalf("the folder is said to be held by %+v", other)
	}
}
