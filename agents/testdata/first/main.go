package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/openai"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func main() {
	model := must(openai.New(openai.Options{BaseURL: os.Getenv("BASE_URL"), Model: os.Getenv("MODEL"), APIKey: os.Getenv("API_KEY")}))
	provider := must(local.New(local.Options{UnsafeAllowHostCommands: true}))
	opts := workspace.Options{ID: "first", Provider: provider, TTL: time.Hour, Seed: os.Args[1]}

	err := workspace.With(context.Background(), opts, func(ctx context.Context, w *workspace.Workspace) error {
		planner := must(agents.New(agents.Config{Name: "planner", Model: model, Workspace: w}))
		coder := must(agents.New(agents.Config{Name: "coder", Model: model, Workspace: w}))
		if _, err := planner.Invoke(ctx, "Write PLAN.md for this task: "+os.Args[2]); err != nil {
			return err
		}
		_, err := coder.Invoke(ctx, "Carry out PLAN.md.")
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
