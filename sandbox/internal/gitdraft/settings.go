package gitdraft

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/tree"
)

type setting = gitrepo.Setting

func newSetting(section, name, value string) setting {
	return setting{Section: section, Name: name, Value: value}
}

// formatSettings say how objects are named. A draft's refs are always plain files.
func (p *pair) formatSettings() []setting {
	if p.checkout.HashSize() == 32 {
		return []setting{newSetting("core", "repositoryformatversion", "1"), newSetting("extensions", "objectformat", "sha256")}
	}
	return []setting{newSetting("core", "repositoryformatversion", "0")}
}

// notInherited are the checkout's settings that the draft does not get: they would lead its git to the checkout, or baton sets them
// itself.
var notInherited = []string{
	"core.repositoryformatversion", "core.bare", "core.worktree", "core.fsmonitor", "core.logallrefupdates", "core.splitindex",
	"extensions.objectformat", "extensions.worktreeconfig", "extensions.refstorage", "extensions.relativeworktrees", "lfs.storage",
}

// wantedSettings returns the draft's settings as the checkout has them, and the files in its .git that those include.
func (j *job) wantedSettings() (settings []setting, included []string) {
	// A file monitor would watch the checkout, so it is off. HEAD's log is on, since it tells what git has done to the files.
	settings = append(j.formatSettings(), newSetting("core", "bare", "false"), newSetting("core", "fsmonitor", ""),
		newSetting("core", "logallrefupdates", "true"), newSetting("core", "splitindex", "false"))
	for _, file := range j.checkout.IncludedByPlace() {
		settings = append(settings, newSetting("include", "path", file))
	}
	text := string(j.sharedGit.read("config"))
	if j.checkout.IsOn("extensions.worktreeconfig", false) {
		text += "\n" + string(j.checkoutGit.read("config.worktree"))
	}
	for _, s := range gitrepo.ParseConfig(text) {
		isInclude := (s.Key() == "include.path" || s.Key() == "includeif.path") && !path.IsAbs(s.Value) && !strings.HasPrefix(s.Value, "~")
		switch {
		case slices.Contains(notInherited, s.Key()), j.prefix != "" && !holdsInSubfolder(s):
			continue
		case isInclude && filepath.IsLocal(s.Value):
			included = append(included, path.Clean(s.Value))
		case isInclude:
			s.Value = j.pathForDraft(".", s.Value)
		case (s.Key() == "remote.url" || s.Key() == "remote.pushurl") && strings.HasPrefix(s.Value, "../"):
			s.Value = filepath.Join(j.top, s.Value)
		}
		settings = append(settings, s)
	}
	if j.prefix != "" {
		settings = append(settings, newSetting("core", "hookspath", "/dev/null"))
	}
	return settings, included
}

// pathForDraft adapts a relative path that starts at dir in the checkout's .git, such as a hook's link, for the same place in the
// draft's. One that leads into the main working tree stays as it is, and so leads into the draft. Any other becomes absolute.
func (j *job) pathForDraft(dir, target string) string {
	if path.IsAbs(target) {
		return target
	}
	host := j.sharedGit.host(path.Join(dir, target))
	if j.prefix == "" && filepath.Base(j.sharedGit.host("")) == ".git" && tree.Within(host, filepath.Dir(j.sharedGit.host(""))) {
		return target
	}
	return host
}

func renderConfig(settings []setting) (text []byte) {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\b", `\b`).Replace
	for i, s := range settings {
		switch {
		case i > 0 && s.Section == settings[i-1].Section && s.Subsection == settings[i-1].Subsection:
		case s.Subsection == "":
			text = fmt.Appendf(text, "[%s]\n", s.Section)
		default:
			text = fmt.Appendf(text, "[%s \"%s\"]\n", s.Section, quote(s.Subsection))
		}
		text = fmt.Appendf(text, "\t%s = \"%s\"\n", s.Name, quote(s.Value))
	}
	return text
}

// mergeSettings returns theirs, with ours for each key that ours has changed since base.
func mergeSettings(base, ours, theirs []setting) []setting {
	byKey := func(settings []setting) map[setting][]string {
		values := map[setting][]string{}
		for _, s := range settings {
			key := setting{Section: s.Section, Subsection: s.Subsection, Name: s.Name}
			values[key] = append(values[key], s.Value)
		}
		return values
	}
	was, is := byKey(base), byKey(ours)
	changed := func(s setting) bool {
		s.Value = ""
		return !slices.Equal(was[s], is[s])
	}
	merged := slices.DeleteFunc(slices.Clone(theirs), changed)
	return append(merged, slices.DeleteFunc(ours, func(s setting) bool { return !changed(s) })...)
}

// followSettings brings in what has changed in the checkout's settings, hooks and rules, and keeps what the agent has set.
func (j *job) followSettings() {
	wanted, included := j.wantedSettings()
	if !slices.Equal(wanted, j.state.Settings) {
		ours := gitrepo.ParseConfig(string(j.draftGit.read("config")))
		j.draftGit.write("config", renderConfig(mergeSettings(j.state.Settings, ours, wanted)))
		j.state.Settings, j.dirty = wanted, true
	}
	j.followGitFiles(included)
}

// followGitFiles copies the files in the checkout's .git that have changed: hooks, rules, and the included files of settings.
// It deletes the copies of those that have gone.
func (j *job) followGitFiles(included []string) {
	present := map[string]bool{}
	isNews := func(name, stamp string) bool {
		present[name] = true
		if j.state.Copied[name] == stamp {
			return false
		}
		setOrDelete(&j.state.Copied, name, stamp)
		j.dirty = true
		return true
	}
	follow := func(from folder, names ...string) {
		for _, file := range from.walk(names...) {
			switch {
			case strings.HasSuffix(file.Path, ".sample") || !isNews(file.Path, stamp(file)):
			case file.IsLink():
				j.draftGit.link(file.Path, j.pathForDraft(path.Dir(file.Path), file.Target))
			default:
				j.draftGit.copy(file.Path, from, file)
			}
		}
	}
	follow(j.sharedGit, included...)
	if j.prefix == "" {
		follow(j.sharedGit, "hooks", "info/exclude", "info/attributes", "shallow")
		follow(j.checkoutGit, "info/sparse-checkout")
	} else {
		for name, rules := range j.rulesFromAbove() {
			if isNews(name, "rules\n"+rules) {
				j.draftGit.write(name, []byte(rules))
			}
		}
	}
	for name := range j.state.Copied {
		if !present[name] {
			if !slices.ContainsFunc(j.draftGit.walk(name), func(e tree.Entry) bool { return present[e.Path] }) {
				j.draftGit.remove(name)
			}
			delete(j.state.Copied, name)
			j.dirty = true
		}
	}
}
