package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/supervisor"
	"github.com/baton/baton/assets"
	"github.com/baton/baton/config"
)

// A stage is the demo's own installation of baton.
type stage struct {
	Options
	paths  config.Paths
	client *control.Client
	// project is the sample checkout, scripts has the agents, and cues the files that those wait for.
	project, scripts, cues string
	// paced means that somebody watches, and needs time to read.
	paced bool
	// latestPrompt maps an agent to the ID of the last prompt that the story gave it.
	latestPrompt map[string]int
	// alert is what baton made of the stall.
	alert control.Finding
}

// onStage runs the supervisor in this process, so that it cannot outlive the demo.
func onStage(ctx context.Context, opts Options, paced bool, perform func(*stage) error) (err error) {
	dir, err := os.MkdirTemp("", "baton-demo-")
	if err != nil {
		return fmt.Errorf("%w: set TMPDIR to a folder that you can write", err)
	}
	s := &stage{
		Options: opts, paths: config.PathsIn(filepath.Join(dir, "home")), paced: paced, latestPrompt: map[string]int{},
		project: filepath.Join(dir, sandboxName), scripts: filepath.Join(dir, "agents"), cues: filepath.Join(dir, "cues"),
	}
	s.client = control.NewClient(control.Options{Paths: s.paths})
	defer func() { err = errors.Join(err, os.RemoveAll(s.paths.SocketDir()), os.RemoveAll(dir)) }()
	files, err := assets.Demo()
	if err != nil {
		return err
	}
	if err := errors.Join(os.CopyFS(dir, files), os.Mkdir(s.cues, 0o700), s.defineProfile()); err != nil {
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
		s.removeSandboxes(serving)
		stop()
		err = errors.Join(err, <-served)
	}()
	if err := s.attachCast(ctx); err != nil {
		return err
	}
	return perform(s)
}

// scriptProfile runs an agent's script as a program that speaks the Agent Client Protocol.
const scriptProfile = "script"

func (s *stage) defineProfile() error {
	const settings = "[profiles." + scriptProfile + `]
base = "acp"
command = ["sh", "-c", '. "$DEMO_AGENTS/$BATON_AGENT.sh"']
`
	return errors.Join(os.MkdirAll(filepath.Dir(s.paths.ConfigFile), 0o700), os.WriteFile(s.paths.ConfigFile, []byte(settings), 0o600))
}

// attachCast makes the sandbox, and gives each agent a draft and a pane. All the panes are on view.
func (s *stage) attachCast(ctx context.Context) error {
	sandbox := control.NewOptions{Root: s.project, TTL: s.Settings.TTL, UnsafeAllowHostCommands: true}
	if _, err := s.client.New(ctx, sandboxName, sandbox); err != nil {
		return err
	}
	env := []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin", "DEMO_AGENTS=" + s.scripts, "DEMO_CUES=" + s.cues}
	if s.paced {
		env = append(env, "DEMO_PACED=1")
	}
	for _, agent := range cast {
		opts := control.AttachOptions{
			Profile: scriptProfile, Launch: &control.Launch{Env: env, History: s.Settings.History},
			Draft: new(true), Check: new("sh test.sh"),
		}
		if _, err := s.client.Attach(ctx, sandboxName, agent, opts); err != nil {
			return err
		}
	}
	// The first pane is the largest, and logger needs the room for its conflict.
	return s.client.Layouts.Save(ctx, sandboxName, control.Layout{Panes: []string{logger, coder, docs}, Current: coder})
}

// removeSandboxes removes every sandbox, the viewer's own too, and with them their /tmp.
// If the viewer has stopped the supervisor there is nothing to ask.
func (s *stage) removeSandboxes(ctx context.Context) {
	sandboxes, _ := s.client.List(ctx)
	for _, sb := range sandboxes {
		_ = s.client.Remove(ctx, sb.Name, control.RemoveOptions{Force: true})
	}
}
