package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	teamVersion = 1
	// maxName is the supervisor's limit, checked here so that an error has a line.
	maxName    = 48
	stepPrefix = "step-"
)

// These are baton.toml as the user writes it.
type (
	teamFile struct {
		Version  int
		Sandbox  sandboxTable
		Agents   map[string]agentTable
		Services map[string]struct{ Command []string }
		Steps    map[string]stepTable
	}
	sandboxTable struct {
		Name, Dir       string
		Copy            bool
		TTL             span
		Provider, Image string
		limitsTable
	}
	agentTable struct {
		Mode, Profile string
		AllowShell    bool `toml:"allow_shell"`
		Gate          *bool
		Command       []string
	}
	stepTable struct {
		Agent, Prompt  string
		Command, After []string
		Timeout        span
	}
)

type teamReader struct {
	document
	file teamFile
	team Team
}

func (r *teamReader) read() error {
	// A later version is reported as that, and not by the first key that it added.
	head := struct{ Version int }{teamVersion}
	wellFormed := toml.Unmarshal(r.text, &head) == nil
	if wellFormed && head.Version != teamVersion {
		const otherVersion = "version is %d, and this baton reads version %d: correct it, or upgrade baton"
		return r.errorf(r.line("version"), otherVersion, head.Version, teamVersion)
	}
	isTeam := r.has("version") || r.has("sandbox") || r.has("agents") || r.has("services") || r.has("steps")
	if wellFormed && !isTeam {
		if r.mistake != nil {
			return fmt.Errorf("%w; as it stands, %w", r.mistake, ErrNoTeam)
		}
		return fmt.Errorf("%s: %w: add a table such as [agents.coder]", r.path, ErrNoTeam)
	}
	const forms = `write tables as [steps.NAME], text in quotes, true and false without, ` +
		`and lists as in command = ["make", "test"] and after = ["plan"]`
	if err := r.decode(&r.file, forms); err != nil {
		return err
	}
	if len(r.file.Agents) == 0 {
		return r.errorf(r.line("agents"), "the team has no agents: add a table such as [agents.coder]")
	}
	if err := r.sandbox(r.file.Sandbox); err != nil {
		return err
	}
	return cmp.Or(eachTable(r, "agents", r.file.Agents, r.agent), eachTable(r, "services", r.file.Services, r.service),
		eachTable(r, "steps", r.file.Steps, r.step), r.checkOrder())
}

// eachTable reads named tables in the order of the file, up to the first mistake.
func eachTable[T any](r *teamReader, kind string, tables map[string]T, read func(name string, table T) error) error {
	names := slices.Sorted(maps.Keys(tables))
	slices.SortStableFunc(names, func(a, b string) int { return r.line(kind, a) - r.line(kind, b) })
	for _, name := range names {
		longest := maxName
		if kind == "steps" {
			longest -= len(stepPrefix)
		}
		if err := cmp.Or(r.checkName(r.line(kind, name), name, longest), read(name, tables[name])); err != nil {
			return err
		}
	}
	return nil
}

func (r *teamReader) checkName(line int, name string, longest int) error {
	if !regexp.MustCompile(`^[\pL\p{Nd}][-_.\pL\p{Nd}]*$`).MatchString(name) || len([]rune(name)) > longest {
		const badName = "%.60q cannot be a name: use up to %d letters, digits, '-', '_' and '.', starting with a letter or digit"
		return r.errorf(line, badName, name, longest)
	}
	return nil
}

func (r *teamReader) sandbox(table sandboxTable) (err error) {
	trim := strings.TrimSpace
	s := TeamSandbox{Dir: expand(trim(table.Dir)), Image: trim(table.Image), Copy: table.Copy, Line: r.line("sandbox")}
	if r.has("sandbox", "provider") {
		if s.Provider, err = choose(r.document, table.Provider, ProviderNames(), "sandbox", "provider"); err != nil {
			return err
		}
	}
	if s.Limits, err = table.limits(r.document, "sandbox"); err != nil {
		return err
	}
	if !filepath.IsAbs(s.Dir) {
		s.Dir = filepath.Join(filepath.Dir(r.path), s.Dir)
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return r.errorf(r.line("sandbox", "dir"), "there is no folder %s: make it, or correct dir, which is relative to this file", s.Dir)
	}
	if s.Dir, err = filepath.EvalSymlinks(s.Dir); err != nil {
		return err
	}
	if s.TTL, err = r.duration(table.TTL, 0, "sandbox", "ttl"); err != nil {
		return err
	}
	s.Name = cmp.Or(trim(table.Name), nameFor(s.Dir))
	r.team.Sandbox = s
	return r.checkName(r.line("sandbox", "name"), s.Name, maxName)
}

func nameFor(dir string) string {
	words := regexp.MustCompile(`[_.\pL\p{Nd}]+`).FindAllString(filepath.Base(dir), -1)
	name := []rune(strings.TrimLeft(strings.Join(words, "-"), "-_."))
	return cmp.Or(string(name[:min(len(name), maxName)]), "team")
}

func (r *teamReader) agent(name string, table agentTable) error {
	a := TeamAgent{
		Name: name, Profile: strings.TrimSpace(table.Profile), AllowShell: table.AllowShell, Gate: table.Gate == nil || *table.Gate,
		Command: expandAll(table.Command), Line: r.line("agents", name),
	}
	if r.has("agents", name, "mode") {
		mode, err := choose(r.document, table.Mode, []string{"read_write", "read_only"}, "agents", name, "mode")
		if err != nil {
			return err
		}
		a.ReadOnly = mode == "read_only"
	}
	r.team.Agents = append(r.team.Agents, a)
	switch {
	case name == "operator":
		return r.errorf(a.Line, `"operator" stands for you: give the agent another name`)
	case a.AllowShell && a.ReadOnly && !a.Gate:
		return r.errorf(r.line("agents", name, "allow_shell"),
			"a read-only agent gets a shell only behind its gate: drop allow_shell, or gate = false")
	case len(a.Command) > 0 && strings.HasPrefix(a.Command[0], "-") && a.Profile == "":
		return r.errorf(r.line("agents", name, "command"), "the command of %s begins with a flag: name its program, or set a profile", name)
	}
	return nil
}

func (r *teamReader) service(name string, table struct{ Command []string }) error {
	s := TeamService{Name: name, Command: expandAll(table.Command), Line: r.line("services", name)}
	r.team.Services = append(r.team.Services, s)
	if _, taken := r.file.Agents[name]; taken {
		return r.errorf(s.Line, "the service %s has an agent's name, and so would their panes: rename one", name)
	}
	if len(s.Command) == 0 {
		return r.errorf(s.Line, `the service %s has nothing to run: add a line such as command = ["npm", "run", "dev"]`, name)
	}
	return nil
}

func (r *teamReader) step(name string, table stepTable) (err error) {
	s := TeamStep{
		Name: name, Agent: strings.TrimSpace(table.Agent), Prompt: strings.TrimSpace(table.Prompt), Pane: stepPrefix + name,
		Command: expandAll(table.Command), Line: r.line("steps", name),
	}
	for _, before := range table.After {
		before = strings.TrimSpace(before)
		if !slices.Contains(s.After, before) {
			s.After = append(s.After, before)
		}
	}
	if s.Timeout, err = r.duration(table.Timeout, 0, "steps", name, "timeout"); err != nil {
		return err
	}
	r.team.Steps = append(r.team.Steps, s)
	agent, known := r.file.Agents[s.Agent]
	switch {
	case s.Agent == "":
		return r.errorf(s.Line, "the step %s has no agent: %s", name, useOneOf("", r.file.Agents))
	case !known:
		return r.errorf(r.line("steps", name, "agent"), "there is no agent %q: %s, or add it", s.Agent, useOneOf(s.Agent, r.file.Agents))
	case len(s.Command) > 0 && s.Prompt != "":
		return r.errorf(s.Line, "the step %s has both a prompt and a command: keep one", name)
	case len(s.Command) == 0 && strings.TrimSpace(agent.Profile) == "":
		return r.errorf(s.Line, "the step %s has no command, and %s has no profile to prompt: add one or the other", name, s.Agent)
	case slices.ContainsFunc(s.Command, func(word string) bool { return strings.Contains(word, "{task}") }):
		return r.errorf(r.line("steps", name, "command"), `the task is never put into a command: read "$BATON_TASK" instead of {task}`)
	case r.has("agents", s.Pane) || r.has("services", s.Pane):
		return r.errorf(s.Line, "the step %s runs in the pane %s, which an agent or service has: rename one", name, s.Pane)
	}
	return nil
}

func useOneOf[T any](typed string, tables map[string]T) string {
	names := slices.Sorted(maps.Keys(tables))
	return didYouMean(typed, names) + "use one of " + strings.Join(names, ", ")
}

// checkOrder finds an unknown dependency or a cycle.
func (r *teamReader) checkOrder() error {
	sound := map[string]bool{}
	var visit func(path []string) error
	visit = func(path []string) error {
		name := path[len(path)-1]
		if sound[name] {
			return nil
		}
		for _, before := range r.file.Steps[name].After {
			before, line := strings.TrimSpace(before), r.line("steps", name, "after")
			if _, known := r.file.Steps[before]; !known {
				return r.errorf(line, "%s comes after %q, and there is no such step: %s", name, before, useOneOf(before, r.file.Steps))
			}
			if start := slices.Index(path, before); start >= 0 {
				cycle := strings.Join(path[start:], " → ")
				return r.errorf(line, "these steps wait for each other in a cycle: %s → %s: take one out of after", cycle, before)
			}
			if err := visit(append(path, before)); err != nil {
				return err
			}
		}
		sound[name] = true
		return nil
	}
	for _, step := range r.team.Steps {
		if err := visit([]string{step.Name}); err != nil {
			return err
		}
	}
	return nil
}
