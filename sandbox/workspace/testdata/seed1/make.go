// This made the file beside it, the note of version 1 in a seeded RootDir. Never make that again: a later version gets a folder of its own.
//
//	go build -o make make.go && unshare --map-root-user --mount sh -c 'mount -t tmpfs scratch /opt && ./make >seed'
package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func main() {
	const seed, root = "/opt/example/project", "/opt/example/root"
	must(errors.Join(os.MkdirAll(seed, 0o755), os.WriteFile(seed+"/a", []byte("old"), 0o644)))
	provider, err := local.New(local.Options{RootDir: root, StateDir: "/opt/example/state"})
	must(err)
	opts := workspace.Options{ID: "run", Provider: provider, TTL: time.Hour, Seed: seed}
	must(workspace.With(context.Background(), opts, func(context.Context, *workspace.Workspace) error { return nil }))
	note, err := os.ReadFile(root + "/.baton/seed")
	must(err)
	_, err = os.Stdout.Write(note)
	must(err)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
