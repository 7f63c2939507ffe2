// Package demo plays a short story with scripted agents on a real supervisor.
// It has a folder and a supervisor of its own, and removes both.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/tui"
)

const sandboxName = "uploader"

const derailed = "The story has lost its thread, so the workbench is yours: ? lists the keys, and q quits and removes everything."

// Options configures a demo.
type Options struct {
	Executable, Version string
	Settings            config.Settings
}

// Headless plays the story with no screen and no pauses, and prints its turns.
func Headless(ctx context.Context, opts Options, out io.Writer) error {
	return onStage(ctx, opts, false, func(s *stage) error {
		if err := s.play(ctx, func(tui.Caption) {}); err != nil {
			return err
		}
		turns, err := s.client.Turns(ctx, sandboxName, control.TurnsOptions{})
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "TURN\tAGENT (SCRIPTED)\tOUTCOME\tWAITED\tFILES\tCOMMAND OR PROMPT")
		for _, turn := range turns {
			waited := turn.StartedAt.Sub(turn.QueuedAt).Round(time.Millisecond)
			fmt.Fprintf(table, "%d\t%s\t%s\t%v\t%d\t%s\n", turn.Number, turn.Agent, turn.Outcome, waited, turn.Files, plain.Task(turn))
		}
		if err := errors.Join(table.Flush(), s.verify(ctx, turns)); err != nil {
			return err
		}
		_, err = fmt.Fprintln(out, verdict+plain.Line(s.alert.Summary))
		return err
	})
}

// Show plays the story in the workbench, which stays open until the viewer quits.
func Show(ctx context.Context, opts Options) error {
	return onStage(ctx, opts, true, func(s *stage) error {
		playing, stop := context.WithCancel(ctx)
		captions, over := make(chan tui.Caption), make(chan struct{})
		defer func() { stop(); <-over }()
		go func() {
			defer close(over)
			var last tui.Caption
			show := func(caption tui.Caption) {
				select {
				case captions <- caption:
					last = caption
				case <-playing.Done():
				}
			}
			if err := s.play(playing, show); err != nil {
				show(tui.Caption{Step: last.Step, Steps: last.Steps, Text: derailed})
			}
		}()
		opts.Settings.Keys = nil // The captions name the default ones.
		return tui.Run(ctx, tui.Options{
			Control: control.Options{Paths: s.paths}, Settings: opts.Settings, Env: os.Environ(),
			Sandbox: sandboxName, Dir: s.project, Captions: captions,
		})
	})
}
