package gitrepo

import (
	"os/user"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// config is git's settings. Those that decide what is ignored and tracked have fields of their own.
type config struct {
	excludesFile       string
	ignoreCase, sha256 bool
	// values has the last value of each setting with no subsection.
	values map[string]string
	// byPlace is the files that are included because of where the repository is.
	byPlace []string
}

// maxIncludes ends a cycle of includes.
const maxIncludes = 100

// A configReader reads git's files of settings in order, so that the last value wins.
type configReader struct {
	config
	repo           *Repo
	worktreeConfig bool
	includes       int
	// remotes are the URLs seen so far. asksForRemotes is set once an include depends on them.
	remotes        []string
	asksForRemotes bool
}

func (repo *Repo) readConfig(r *reader) config {
	c := configReader{repo: repo}
	c.readAll(r)
	if c.asksForRemotes { // The condition counts the remotes of later files too.
		c = configReader{repo: repo, remotes: c.remotes}
		c.readAll(r)
	}
	return c.config
}

func (c *configReader) readAll(r *reader) {
	env, host := c.repo.env, &reader{ctx: r.ctx, disk: Host{}}
	c.excludesFile, c.values = env.xdg("ignore"), map[string]string{}
	if !isTrue(env.get("GIT_CONFIG_NOSYSTEM")) {
		c.readUnlessSet(host, "GIT_CONFIG_SYSTEM", "/etc/gitconfig")
	}
	c.readUnlessSet(host, "GIT_CONFIG_GLOBAL", env.xdg("config"), path.Join(env.home(), ".gitconfig"))
	r.note(host.err)
	c.read(r, c.repo.commonDir+"/config")
	if c.worktreeConfig {
		c.read(r, c.repo.gitDir+"/config.worktree")
	}
}

// readUnlessSet reads the usual files, or the one that a variable names instead.
func (c *configReader) readUnlessSet(r *reader, variable string, usual ...string) {
	if file, set := c.repo.env.lookup(variable); set {
		usual = []string{file}
	}
	for _, file := range usual {
		c.read(r, file)
	}
}

func (c *configReader) read(r *reader, file string) {
	for _, s := range ParseConfig(r.text(file)) {
		if s.Subsection == "" {
			c.values[s.Key()] = s.Value
		}
		switch key := s.Key(); {
		case key == "remote.url":
			c.remotes = append(c.remotes, s.Value)
		case key == "include.path", key == "includeif.path" && c.holds(s.Subsection, file):
			included := resolve(path.Dir(file), c.expand(s.Value))
			if strings.HasPrefix(s.Subsection, "gitdir") {
				c.byPlace = append(c.byPlace, included)
			}
			c.includes++
			if c.includes <= maxIncludes {
				c.read(r, included)
			}
		case s.Subsection != "":
		case key == "core.excludesfile":
			c.excludesFile = c.expand(s.Value)
		case key == "core.ignorecase":
			c.ignoreCase = isTrue(s.Value)
		case key == "extensions.worktreeconfig":
			c.worktreeConfig = isTrue(s.Value)
		case key == "extensions.objectformat":
			c.sha256 = s.Value == "sha256"
		}
	}
}

// Setting returns the value in force of a key with no subsection, such as "core.autocrlf".
func (repo *Repo) Setting(key string) (value string, set bool) {
	value, set = repo.config.values[key]
	return value, set
}

// IsOn reads a setting that is true or false.
func (repo *Repo) IsOn(key string, byDefault bool) bool {
	value, set := repo.Setting(key)
	return isTrue(value) || (!set && byDefault)
}

// IncludedByPlace lists the files of settings that hold only because of the repository's path.
func (repo *Repo) IncludedByPlace() []string { return repo.config.byPlace }

func isTrue(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

// expand replaces a leading ~ or ~name with that home folder.
func (c *configReader) expand(given string) string {
	first, _, _ := strings.Cut(given, "/")
	name, isHome := strings.CutPrefix(first, "~")
	if !isHome {
		return given
	}
	if name == "" {
		return c.repo.env.home() + given[len(first):]
	}
	if other, err := user.Lookup(name); err == nil {
		return other.HomeDir + given[len(first):]
	}
	return given
}

// holds reports whether the condition of an includeIf in file is met.
func (c *configReader) holds(condition, file string) bool {
	matches := func(pattern, subject string, ignoreCase bool) bool {
		return compile(pattern).match(strings.Split(subject, "/"), ignoreCase)
	}
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") && kind != "hasconfig" {
		pattern += "**"
	}
	switch kind {
	case "gitdir", "gitdir/i":
		if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
			pattern = path.Join(hostfs.RealPath(c.repo.env.home()), rest)
		} else if rest, beside := strings.CutPrefix(pattern, "./"); beside {
			pattern = path.Join(path.Dir(hostfs.RealPath(file)), rest)
		} else if !path.IsAbs(pattern) {
			pattern = "**/" + pattern
		}
		ignoreCase := kind == "gitdir/i"
		return matches(pattern, c.repo.gitDir, ignoreCase) || matches(pattern, hostfs.RealPath(c.repo.gitDir), ignoreCase)
	case "onbranch":
		return c.repo.Head.Branch != "" && matches(pattern, c.repo.Head.Branch, false)
	case "hasconfig":
		c.asksForRemotes = true
		pattern, known := strings.CutPrefix(pattern, "remote.*.url:")
		return known && slices.ContainsFunc(c.remotes, func(url string) bool { return matches(pattern, url, false) })
	}
	return false
}
