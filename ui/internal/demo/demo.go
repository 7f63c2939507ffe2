// Package demo plays a short story with scripted agents on a real supervisor.
// It has a folder and a supervisor of its own, and removes both.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/supervisor"
	"github.com/baton/baton/assets"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/tui"
)

const sandboxName = "uploader"

const derailed = "The story has lost its thread, so the workbench is yours: ? lists the keys, and q quits and removes everything."

const verdict = `
The demo worked: the coder waited for the planner, a test failed in turn 2 and passed
in turn 3, and the read-only reviewer read meanwhile and was refused a write.
The bad turn 5 was undone, and turn 6's edit to the same file was kept.
In turn 8 the coder stalled at a question, which baton noticed unasked:
`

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

// A stage is the demo's own installation of baton.
type stage struct {
	Options
	paths   config.Paths
	project string
	client  *control.Client
	paced   bool
	// alert is what baton made of the stall.
	alert control.Finding
}

// onStage runs the supervisor in this process, so that it cannot outlive the demo.
func onStage(ctx context.Context, opts Options, paced bool, perform func(*stage) error) (err error) {
	dir, err := os.MkdirTemp("", "baton-demo-")
	if err != nil {
		return fmt.Errorf("%w: set TMPDIR to a folder that you can write", err)
	}
	s := &stage{Options: opts, paths: config.PathsIn(filepath.Join(dir, "home")), project: filepath.Join(dir, sandboxName), paced: paced}
	s.client = control.NewClient(control.Options{Paths: s.paths})
	defer func() { err = errors.Join(err, os.RemoveAll(s.paths.SocketDir()), os.RemoveAll(dir)) }()
	files, err := assets.Demo()
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}

	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	ready, served := make(chan struct{}), make(chan error, 1)
	server := supervisor.Options{Paths: s.paths, Executable: opts.Executable, Version: opts.Version, Ready: func() { close(ready) }}
	go func() { served <- supervisor.Serve(serving, server) }()
	select {
	case <-ready:
	case err := <-served:
		return err
	}
	defer func() {
		s.strike(serving)
		stop()
		err = errors.Join(err, <-served)
	}()
	if err := s.cast(ctx); err != nil {
		return err
	}
	return perform(s)
}

// strike removes every sandbox, the viewer's own too, and with them their /tmp.
// If the viewer has stopped the supervisor there is nothing to ask.
func (s *stage) strike(ctx context.Context) {
	sandboxes, _ := s.client.List(ctx)
	for _, sb := range sandboxes {
		_ = s.client.Remove(ctx, sb.Name, control.RemoveOptions{Force: true})
	}
}
