package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/apparmor"
	"github.com/baton/baton/ui/internal/plain"
)

// versionPatience allows for a Node program's first start on a busy machine.
const versionPatience = 10 * time.Second

type (
	doctorReport struct {
		Version  string `json:"version"`
		Settings struct {
			File    string `json:"file"`
			Problem string `json:"problem,omitempty"`
		} `json:"settings"`
		Server struct {
			control.ServerStatus
			Problem string `json:"problem,omitempty"`
		} `json:"server"`
		// Enforcement is "unknown" if the supervisor could not be asked.
		Enforcement control.Enforcement `json:"enforcement"`
		Reason      string              `json:"reason,omitempty"`
		Providers   []providerHealth    `json:"providers"`
		Agents      []agentHealth       `json:"agents"`
		// StateWarning is about where the state folder is.
		StateWarning string `json:"state_warning,omitempty"`
		// AppArmorProfile is for program, if AppArmor keeps that from having a gate.
		AppArmorProfile string `json:"apparmor_profile,omitempty"`
		program         string
	}
	providerHealth struct {
		control.Provider
		Note string `json:"note"`
	}
	agentHealth struct {
		control.Profile
		Available bool   `json:"available"`
		Version   string `json:"version,omitempty"`
	}
)

func doctorCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Say which agents, providers and enforcement this machine has",
		Long: `Checks the settings and the supervisor, finds the agents in your PATH, tries each
provider, and says how to get what is missing. It runs each agent CLI with
--version. Where AppArmor stands in the gate's way, it prints a profile.

It exits 1 if the settings or the supervisor are broken. A missing agent or provider
is no failure.`,
		Example: "  baton doctor\n  baton doctor --json",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := untilSignal(cmd.Context(), syscall.SIGINT)
			defer stop()
			report := a.examine(ctx)
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case wantsJSON(cmd):
				err = printJSON(report)
			default:
				report.print()
			}
			if err == nil && report.Settings.Problem+report.Server.Problem != "" {
				return exitError{code: exitFailure}
			}
			return err
		},
	})
}

func (a *app) examine(ctx context.Context) (r doctorReport) {
	r.Version, r.Settings.File = a.version, a.control.Paths.ConfigFile
	settings, err := a.settings()
	if err != nil {
		r.Settings.Problem = err.Error()
	}
	if _, err = a.listUnlessHung(ctx); err == nil {
		r.Server.ServerStatus, err = a.client.ServerStatus(ctx)
	}
	var abilities control.Abilities
	if err == nil && r.Settings.Problem == "" {
		abilities, err = a.client.Abilities(ctx, os.Environ())
	}
	if err != nil {
		r.Server.Problem = err.Error()
	}
	r.Providers = a.examineProviders(ctx, r)
	if abilities.Enforcement == "" {
		abilities = a.unaidedAbilities()
	}
	r.Enforcement, r.Reason, r.Agents = abilities.Enforcement, abilities.Reason, make([]agentHealth, len(abilities.Profiles))
	r.StateWarning = a.remoteState()
	if r.Enforcement == control.Cooperative && apparmor.Restricts() {
		if r.program, err = filepath.EvalSymlinks(a.control.Executable); err == nil {
			r.AppArmorProfile = apparmor.Profile(r.program)
		}
	}
	var asking sync.WaitGroup
	for i, profile := range abilities.Profiles {
		asking.Go(func() { r.Agents[i] = examineAgent(ctx, profile, settings.Profiles[profile.Name]) })
	}
	asking.Wait()
	return r
}

func (a *app) examineProviders(ctx context.Context, r doctorReport) (healths []providerHealth) {
	var providers []control.Provider
	if r.Settings.Problem+r.Server.Problem == "" {
		providers, _ = a.client.Providers(ctx, os.Environ())
	}
	for i, name := range config.ProviderNames() {
		provider := control.Provider{Name: name, Problem: "not tried: fix the problem above", Enforces: []control.Guarantee{}}
		if i < len(providers) {
			provider = providers[i]
		}
		healths = append(healths, providerHealth{provider, plain.Provider(provider)})
	}
	return healths
}

// unaidedAbilities is what can be seen without the supervisor or the settings.
func (a *app) unaidedAbilities() control.Abilities {
	abilities := control.Abilities{Enforcement: "unknown", Reason: "fix the problem above, and run `baton doctor` again"}
	for _, name := range config.ProfileNames() {
		// A profile that needs settings fails here.
		if profile, err := a.services.FindProfile(config.Settings{}, name, os.Environ()); err == nil {
			abilities.Profiles = append(abilities.Profiles, profile)
		}
	}
	return abilities
}

func examineAgent(ctx context.Context, profile control.Profile, own config.Profile) agentHealth {
	health := agentHealth{Profile: profile}
	switch {
	case profile.Problem != "":
	case own.KeyEnv != "" && cmp.Or(own.Env[own.KeyEnv], os.Getenv(own.KeyEnv)) == "":
		health.Problem = fmt.Sprintf("its key_env, %s, is not set: export it", own.KeyEnv)
	// Any other program might take --version for a task, or report a wrapper's.
	case slices.Contains(config.ProfileNames(), profile.Base) && profile.Path != "" && len(own.Command) <= 1:
		var err error
		if health.Version, err = versionOf(ctx, profile.Path); err != nil {
			health.Problem = fmt.Sprintf("`%s --version` %v: run that yourself, or install it again", profile.Path, err)
		}
	}
	health.Available = health.Problem == ""
	return health
}

func versionOf(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionPatience)
	defer cancel()
	var stdout, stderr head
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	// These CLIs are often a script above the real program, which must end too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return "", fmt.Errorf("gave no answer within %v", versionPatience)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("failed (%s)", cmp.Or(stderr.firstLine(), err.Error()))
	}
	return cmp.Or(regexp.MustCompile(`\d+\.\d+([-+.]*\w)*`).FindString(string(stdout)), stdout.firstLine()), nil
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	const most = 200
	*h = append(*h, data[:min(len(data), most-len(*h))]...)
	return len(data), nil
}

func (h *head) firstLine() string {
	line, _, _ := strings.Cut(strings.TrimSpace(string(*h)), "\n")
	return line
}

func (r doctorReport) print() {
	width := len("enforcement")
	for _, agent := range r.Agents {
		width = max(width, len(agent.Name))
	}
	row := func(name, fine, problem string) {
		mark := "✓"
		if problem != "" {
			mark = "✗"
		}
		fmt.Println(plain.Line(fmt.Sprintf("  %s %-*s  %s", mark, width, name, cmp.Or(problem, fine))))
	}
	fmt.Println("baton", r.Version)
	settings := plain.Path(r.Settings.File)
	if _, err := os.Stat(r.Settings.File); err != nil {
		settings = "the defaults, since there is no " + settings
	}
	row("settings", settings, r.Settings.Problem)
	server := fmt.Sprintf("running, pid %d", r.Server.PID)
	if r.Server.Version != r.Version {
		server += fmt.Sprintf(", still version %s until `baton server restart`", r.Server.Version)
	}
	row("supervisor", server, r.Server.Problem)
	if r.Enforcement == control.Kernel {
		row("enforcement", "kernel: an agent can write only in its turn", "")
	} else {
		row("enforcement", "", fmt.Sprintf("%s: %s", r.Enforcement, r.Reason))
	}
	switch r.Enforcement { // A draft is shown through the namespace that a gate is in.
	case control.Kernel:
		row("drafts", "each at the workspace's own path, on local and bwrap", "")
	case control.Cooperative:
		row("drafts", "", "cooperative: each is a folder at a path of its own, and nothing keeps its agent out of the checkout")
	}
	if r.StateWarning != "" {
		row("state", "", r.StateWarning)
	}
	for _, problem := range r.Server.Problems {
		row("state", "", problem)
	}
	for _, file := range r.Server.SetAside {
		row("state", "", setAsideNote(file))
	}
	for _, why := range r.Server.Scanning {
		row("changes", "", why)
	}
	if r.Server.Limits != "" {
		row("processes", "", r.Server.Limits)
	}
	fmt.Println("\nAgents")
	for _, agent := range r.Agents {
		row(agent.Name, cmp.Or(strings.TrimSpace(agent.Version+"  "+plain.Path(agent.Path)), "baton's own agent"), agent.Problem)
	}
	fmt.Println("\nProviders")
	for _, provider := range r.Providers {
		row(provider.Name, provider.Note, provider.Problem)
	}
	if r.AppArmorProfile != "" {
		fmt.Printf(`
AppArmor
  These commands allow user namespaces to this baton and what it starts,
  bubblewrap included, and so to anyone who can run or replace its file.
  Afterwards, restart the agents' panes.

%sbaton server restart
`, apparmor.Commands(r.program))
	}
}
