package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Claude Code tells its cost only to the command of its status line, and has room for one. So baton's
// takes that place, and runs the user's.

// statusEvent stands for the status line among Claude Code's hooks.
const statusEvent = "StatusLine"

// statusSwitch, set to "off", leaves the status line alone.
const statusSwitch = "BATON_STATUS_LINE"

// statusSources is a file in the launch's scratch folder. It lists the settings files that may name the user's command, strongest first.
const statusSources = "status-sources.json"

// addStatusLine makes baton's command the status line. given is the user's own --settings.
// With hooksOff, the user's command is not run either, since disableAllHooks covers it.
func (s *start) addStatusLine(ours settings, given []byte, hooksOff bool) error {
	if s.Task != "" || (os.Getenv(statusSwitch) == "off" && !hooksOff) {
		return nil
	}
	flag, err := s.write("given.json", given)
	if err != nil {
		return err
	}
	sources := append([]string{flag}, s.claudeSettingsFiles()...)
	if hooksOff {
		sources = nil
	}
	if _, err := s.write(statusSources, encode(sources)); err != nil {
		return err
	}
	// Claude Code merges these with the rest of the user's statusLine, such as its padding.
	ours.set(encode("command"), "statusLine", "type")
	ours.set(encode(s.hookLine(statusEvent, envEntries(s.hookEnv()))), "statusLine", "command")
	return nil
}

// claudeSettingsFiles lists the user's settings files that Claude Code will read, strongest first.
func (s *start) claudeSettingsFiles() (files []string) {
	dir, _ := os.Getwd()
	const sources = "local,project,user"
	filesOf := [][]string{ // In the order of sources.
		{filepath.Join(repositoryOf(dir), ".claude/settings.local.json"), filepath.Join(dir, ".claude/settings.local.json")},
		{filepath.Join(dir, ".claude/settings.json")},
		{filepath.Join(claudeHome(), "settings.json")},
	}
	chosen := sources
	if s.has("--setting-sources") {
		chosen = s.valueOf("--setting-sources")
	}
	for i, source := range strings.Split(sources, ",") {
		if strings.Contains(chosen, source) {
			files = append(files, filesOf[i]...)
		}
	}
	return files
}

// ownStatusLine returns the user's own command for the status line, if any. It reads their settings
// each time, since they can set one up while Claude Code runs.
func ownStatusLine(scratch string) (command string) {
	var files []string
	list, _ := os.ReadFile(filepath.Join(scratch, statusSources))
	_ = json.Unmarshal(list, &files)
	for _, file := range files {
		var line struct{ Command string }
		if json.Unmarshal(settingsIn(file)["statusLine"], &line) == nil && line.Command != "" {
			return line.Command
		}
	}
	return ""
}

// runStatusLine reports the cost, and runs the user's command with the input and the environment that Claude Code gave.
func (h hook) runStatusLine(in io.Reader, out io.Writer, env []string) (exitCode int) {
	var status struct {
		Session string `json:"session_id"`
		Cost    struct {
			USD *float64 `json:"total_cost_usd"`
		}
	}
	input, _ := io.ReadAll(in)
	_ = json.Unmarshal(input, &status) // The user's command runs whatever the input is.
	file, cost := os.Getenv(meterVariable), status.Cost.USD
	var reporting sync.WaitGroup
	defer reporting.Wait()
	if cost != nil {
		reporting.Go(func() {
			priced := withMeter(file, h.def.transcript, func(m *meter) { m.noteStatus(status.Session, *cost) })
			reportUsage(priced, time.Second/2)
		})
	}

	command := ownStatusLine(filepath.Dir(file))
	if command == "" {
		if cost != nil && *cost >= 0.01 { // Claude Code keeps the row, even if it is blank.
			fmt.Fprintf(out, "$%.2f in this conversation\n", *cost)
		}
		return 0
	}
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, bytes.NewReader(input), out, os.Stderr
	if cmd.Run() != nil {
		return exitWarning
	}
	return 0
}
