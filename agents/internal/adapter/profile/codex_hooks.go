package profile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

type codexHookState struct {
	Hash string `toml:"trusted_hash"`
}

type codexHook struct {
	Key, Source, Command, CurrentHash string
}

// codexTrust returns the setting that trusts baton's hooks and no others. Codex skips
// a hook without a word unless it is given the hash that it works out for it.
func codexTrust(command, lines []string) (map[string]codexHookState, error) {
	hooks, err := listCodexHooks(command)
	if err != nil {
		const advice = "Check that it runs by itself, and is up to date"
		return nil, fmt.Errorf("`%s app-server` did not list its hooks: %w. %s", command[0], err, advice)
	}
	trust := map[string]codexHookState{}
	for _, hook := range hooks {
		if hook.Source == "sessionFlags" && slices.Contains(lines, hook.Command) {
			trust[hook.Key] = codexHookState{hook.CurrentHash}
		}
	}
	if len(trust) != len(lines) {
		const advice = "update it, and check that no policy forbids hooks"
		return nil, fmt.Errorf("it took %d of baton's %d hooks, and could not signal its turns: %s", len(trust), len(lines), advice)
	}
	return trust, nil
}

func listCodexHooks(command []string) ([]codexHook, error) {
	ctx, cancel := context.WithTimeout(context.Background(), cliQueryTimeout)
	defer cancel()
	// The server takes settings, and refuses some of the flags that a session takes.
	server := start{args: slices.Clone(command)}
	server.take("-p", "--profile")
	server.drop("--no-daemon", "--worktree")
	cmd := exec.CommandContext(ctx, command[0], append(server.args[1:], "app-server")...)
	var complaints bytes.Buffer
	cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = &complaints, time.Second, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	hooks, err := askCodex(in, json.NewDecoder(out))
	in.Close()
	defer time.AfterFunc(signalTimeout, cancel).Stop()
	_ = cmd.Wait()
	if said := strings.TrimSpace(complaints.String()); err != nil && said != "" {
		err = errors.New(said)
	}
	return hooks, err
}

// askCodex greets `codex app-server`, and asks it for the hooks that apply in the current folder.
func askCodex(requests io.Writer, answers *json.Decoder) ([]codexHook, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	const initialize, list = 1, 2
	fmt.Fprintf(requests, `{"id":%d,"method":"initialize","params":{"clientInfo":{"name":"baton","version":"1"}}}`+"\n", initialize)
	for {
		var answer struct {
			ID     int
			Error  *struct{ Message string }
			Result struct{ Data []struct{ Hooks []codexHook } }
		}
		switch err := answers.Decode(&answer); {
		case err != nil:
			return nil, err
		case answer.Error != nil:
			return nil, errors.New(answer.Error.Message)
		case answer.ID == initialize:
			fmt.Fprintln(requests, `{"method":"initialized"}`)
			fmt.Fprintf(requests, `{"id":%d,"method":"hooks/list","params":{"cwds":[%s]}}`+"\n", list, encode(dir))
		case answer.ID == list:
			var hooks []codexHook
			for _, folder := range answer.Result.Data {
				hooks = append(hooks, folder.Hooks...)
			}
			return hooks, nil
		}
	}
}
