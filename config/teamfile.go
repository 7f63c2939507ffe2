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
		Draft         bool
		Land, Check   string
		CheckTimeout  span `toml:"check_timeout"`
	}
	stepTable struct {
		Agent, Prompt  string
		Command, After []string
		Timeout        span
	}
)

type teamReader struct {
	*document
	file teamFile
	team Team
}

func (r *teamReader) read() error {
	// A later version is reported as that, and not by the first key that it added.
	head := struct{ Version int }{teamVersion}
	wellFormed := toml.Unmarshal(r.text, &head) == nil
	if wellFormed && head.Version != teamVersion {
		const otherVersion = "version is %d, and this baton reads version %d: correct it, or upgrade baton"
		r.mistake = nil
		r.failf(r.line("version"), otherVersion, head.Version, teamVersion)
		return r.mistake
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
	r.decode(&r.file, forms)
	if len(r.file.Agents) == 0 {
		r.failf(r.line("agents"), "the team has no agents: add a table such as [agents.coder]")
	}
	r.sandbox(r.file.Sandbox)
	eachTable(r, "agents", r.file.Agents, maxName, r.agent)
	eachTable(r, "services", r.file.Services, maxName, r.service)
	eachTable(r, "steps", r.file.Steps, maxName-len(stepPrefix), r.step)
	r.checkOrder()
	return r.mistake
}

// eachTable reads named tables in the order of the file. longest limits their names.
func eachTable[T any](r *teamReader, kind string, tables map[string]T, longest int, read func(name string, table T)) {
	names := slices.Sorted(maps.Keys(tables))
	slices.SortStableFunc(names, func(a, b string) int { return r.line(kind, a) - r.line(kind, b) })
	for _, name := range names {
		r.checkName(r.line(kind, name), name, longest)
		read(name, tables[name])
	}
}

func (r *teamReader) checkName(line int, name string, longest int) {
	if !regexp.MustCompile(`^[\pL\p{Nd}][-_.\pL\p{Nd}]*$`).MatchString(name) || len([]rune(name)) > longest {
		const badName = "%.60q cannot be a name: use up to %d letters, digits, '-', '_' and '.', starting with a letter or digit"
		r.failf(line, badName, name, longest)
	}
}

func (r *teamReader) sandbox(table sandboxTable) {
	trim := strings.TrimSpace
	s := TeamSandbox{Dir: expand(trim(table.Dir)), Image: trim(table.Image), Copy: table.Copy, Line: r.line("sandbox")}
	s.Provider = choose(r.document, table.Provider, ProviderNames(), "sandbox", "provider")
	s.Limits = table.limits(r.document, "sandbox")
	if !filepath.IsAbs(s.Dir) {
		s.Dir = filepath.Join(filepath.Dir(r.path), s.Dir)
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		r.failf(r.line("sandbox", "dir"), "there is no folder %s: make it, or correct dir, which is relative to this file", s.Dir)
	}
	dir, err := filepath.EvalSymlinks(s.Dir)
	s.Dir, r.mistake = dir, cmp.Or(r.mistake, err)
	s.TTL = r.duration(table.TTL, 0, "sandbox", "ttl")
	s.Name = cmp.Or(trim(table.Name), nameFor(s.Dir))
	r.checkName(r.line("sandbox", "name"), s.Name, maxName)
	r.team.Sandbox = s
}

func nameFor(dir string) string {
	words := regexp.MustCompile(`[_.\pL\p{Nd}]+`).FindAllString(filepath.Base(dir), -1)
	name := []rune(strings.TrimLeft(strings.Join(words, "-"), "-_."))
	return cmp.Or(string(name[:min(len(name), maxName)]), "team")
}

func (r *teamReader) agent(name string, table agentTable) {
	a := TeamAgent{
		Name: name, Profile: strings.TrimSpace(table.Profile), AllowShell: table.AllowShell, Gate: table.Gate == nil || *table.Gate,
		Command: expandAll(table.Command), Line: r.line("agents", name),
	}
	a.ReadOnly = choose(r.document, table.Mode, []string{"read_write", "read_only"}, "agents", name, "mode") == "read_only"
	r.draft(&a, table)
	r.team.Agents = append(r.team.Agents, a)
	switch {
	case name == "operator":
		r.failf(a.Line, `"operator" stands for you: give the agent another name`)
	case a.AllowShell && a.ReadOnly && !a.Gate:
		r.failf(r.line("agents", name, "allow_shell"),
			"a read-only agent gets a shell only behind its gate: drop allow_shell, or gate = false")
	case len(a.Command) > 0 && strings.HasPrefix(a.Command[0], "-") && a.Profile == "":
		r.failf(r.line("agents", name, "command"), "the command of %s begins with a flag: name its program, or set a profile", name)
	}
}

func (r *teamReader) draft(a *TeamAgent, table agentTable) {
	line := func(key string) int { return r.line("agents", a.Name, key) }
	a.Draft, a.Check = table.Draft, strings.TrimSpace(table.Check)
	a.Review = choose(r.document, table.Land, []string{"auto", "review"}, "agents", a.Name, "land") == "review"
	a.CheckTimeout = r.duration(table.CheckTimeout, 0, "agents", a.Name, "check_timeout")
	for _, key := range []string{"land", "check", "check_timeout"} {
		switch {
		case !r.has("agents", a.Name, key):
		case !a.Draft:
			r.failf(line(key), "%s is for a draft, and %s has none: add draft = true", key, a.Name)
		case a.ReadOnly:
			r.failf(line(key), "%s is read-only, so its draft never lands: drop %s, or mode", a.Name, key)
		}
	}
	switch {
	case a.Draft && !a.Gate:
		r.failf(line("draft"), "a draft is shown through the agent's gate: drop draft, or gate = false")
	case a.CheckTimeout > 0 && a.Check == "":
		r.failf(line("check_timeout"), `%s has no check to limit: add a line such as check = "make test"`, a.Name)
	case strings.ContainsRune(a.Check, 0):
		r.failf(line("check"), "check holds a zero byte, which no shell line can: take it out")
	}
}

func (r *teamReader) service(name string, table struct{ Command []string }) {
	s := TeamService{Name: name, Command: expandAll(table.Command), Line: r.line("services", name)}
	r.team.Services = append(r.team.Services, s)
	if _, taken := r.file.Agents[name]; taken {
		r.failf(s.Line, "the service %s has an agent's name, and so would their panes: rename one", name)
	}
	if len(s.Command) == 0 {
		r.failf(s.Line, `the service %s has nothing to run: add a line such as command = ["npm", "run", "dev"]`, name)
	}
}

func (r *teamReader) step(name string, table stepTable) {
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
	s.Timeout = r.duration(table.Timeout, 0, "steps", name, "timeout")
	r.team.Steps = append(r.team.Steps, s)
	agent, known := r.file.Agents[s.Agent]
	switch {
	case s.Agent == "":
		r.failf(s.Line, "the step %s has no agent: %s", name, useOneOf("", r.file.Agents))
	case !known:
		r.failf(r.line("steps", name, "agent"), "there is no agent %q: %s, or add it", s.Agent, useOneOf(s.Agent, r.file.Agents))
	case len(s.Command) > 0 && s.Prompt != "":
		r.failf(s.Line, "the step %s has both a prompt and a command: keep one", name)
	case len(s.Command) == 0 && strings.TrimSpace(agent.Profile) == "":
		r.failf(s.Line, "the step %s has no command, and %s has no profile to prompt: add one or the other", name, s.Agent)
	case slices.ContainsFunc(s.Command, func(word string) bool { return strings.Contains(word, "{task}") }):
		r.failf(r.line("steps", name, "command"), `the task is never put into a command: read "$BATON_TASK" instead of {task}`)
	case r.has("agents", s.Pane) || r.has("services", s.Pane):
		r.failf(s.Line, "the step %s runs in the pane %s, which an agent or service has: rename one", name, s.Pane)
	}
}

func useOneOf[T any](typed string, tables map[string]T) string {
	names := slices.Sorted(maps.Keys(tables))
	return didYouMean(typed, names) + "use one of " + strings.Join(names, ", ")
}

// checkOrder finds an unknown dependency or a cycle.
func (r *teamReader) checkOrder() {
	visited := map[string]bool{}
	var visit func(path []string)
	visit = func(path []string) {
		name := path[len(path)-1]
		visited[name] = true
		for _, before := range r.file.Steps[name].After {
			before, line := strings.TrimSpace(before), r.line("steps", name, "after")
			if _, known := r.file.Steps[before]; !known {
				r.failf(line, "%s comes after %q, and there is no such step: %s", name, before, useOneOf(before, r.file.Steps))
			} else if start := slices.Index(path, before); start >= 0 {
				cycle := strings.Join(path[start:], " → ")
				r.failf(line, "these steps wait for each other in a cycle: %s → %s: take one out of after", cycle, before)
			} else if !visited[before] {
				visit(append(path, before))
			}
		}
	}
	for _, step := range r.team.Steps {
		visit([]string{step.Name})
	}
}
