package stall

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/sandbox"
)

// notify runs alerts.command. It hands the finding over as variables and as JSON, and never as a shell word.
func (w *Watcher) notify(command []string, alert control.Finding) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyLimit)
	defer cancel()
	env := w.opts.Env()
	if home, err := user.Current(); env == nil && err == nil {
		env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + home.HomeDir}
	}
	summary := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, alert.Summary)
	env = append(slices.Clip(env),
		launch.EnvSandbox+"="+w.opts.Sandbox, launch.EnvAgent+"="+alert.Agent, "BATON_CAUSE="+string(alert.Cause), "BATON_SUMMARY="+summary)
	finding, _ := json.Marshal(alert)

	var output []byte
	path, err := sandbox.HostCommand{Args: command, Env: env, Dir: "/"}.LookPath()
	if err == nil {
		cmd := exec.CommandContext(ctx, path, command[1:]...)
		cmd.Env, cmd.Stdin, cmd.WaitDelay, cmd.SysProcAttr = env, bytes.NewReader(finding), time.Second, &syscall.SysProcAttr{Setsid: true}
		output, err = cmd.CombinedOutput()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) && !w.opts.Closing() {
		message := fmt.Sprintf("alerts.command in config.toml failed: %v %s", err, output)
		w.opts.Journal.Add(control.Event{Kind: control.EventFailure, Message: phrase.Excerpt(message)})
	}
}
