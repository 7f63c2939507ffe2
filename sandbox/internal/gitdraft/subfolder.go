package gitdraft

import (
	"path"
	"slices"
	"strings"
)

// A workspace that is a subfolder of a repository gets a repository of that folder alone. With the whole one,
// `git reset --hard` would write the folders beside the workspace, which are the user's own.

// projectHead returns the checkout's commit as the draft sees it. For a subfolder that is a commit
// with the same author and message but only that folder, whose parent is the one before it.
func (j *job) projectHead() string {
	source, s := j.checkout.Head.Commit, j.state
	if j.prefix == "" || source == "" {
		return source
	}
	if source == s.Source {
		return s.Base
	}
	tree := j.git("", "mktree")
	if found := strings.Fields(j.git("", "ls-tree", "-d", source, "--", ":(literal)"+strings.TrimSuffix(j.prefix, "/"))); len(found) > 2 {
		tree = found[2]
	}
	if s.Base != "" && j.git("", "rev-parse", s.Base+"^{tree}") == tree {
		return s.Base
	}
	header, message, _ := strings.Cut(string(j.object("commit", source)), "\n\n")
	lines := slices.DeleteFunc(strings.Split(header, "\n"), func(line string) bool { return strings.HasPrefix(line, "parent ") })
	text, _ := rewriteCommit([]byte(strings.Join(lines, "\n")+"\n\n"+message), tree, s.Base)
	return j.git(string(text), "hash-object", "-w", "-t", "commit", "--stdin")
}

// export returns a commit of the draft as the checkout is to have it.
func (j *job) export(tip string) string {
	if j.prefix == "" {
		return tip
	}
	r := replay{onto: j.state.Source, prefix: j.prefix}
	tip = j.replay(j.commits(tip, j.state.Base), &r)
	j.noteReplay(r)
	return tip
}

// holdsInSubfolder is false for the settings that are about the whole repository.
func holdsInSubfolder(s setting) bool {
	return !slices.Contains([]string{"remote", "branch", "submodule", "extensions"}, s.Section) &&
		!strings.HasPrefix(s.Name, "sparse") && s.Name != "hookspath"
}

// rulesFromAbove returns, as files of the draft's .git, what the folders above say is ignored in the subfolder, and its attributes.
func (j *job) rulesFromAbove() map[string]string {
	var exclude, attributes strings.Builder
	below := strings.Split(strings.TrimSuffix(j.prefix, "/"), "/")
	narrowRules(&exclude, j.sharedGit.read("info/exclude"), below)
	for depth := range below {
		dir := path.Join(below[:depth]...)
		narrowRules(&exclude, j.hostFolder(j.top).read(path.Join(dir, ".gitignore")), below[depth:])
		narrowRules(&attributes, j.hostFolder(j.top).read(path.Join(dir, ".gitattributes")), below[depth:])
	}
	return map[string]string{"info/exclude": exclude.String(), "info/attributes": attributes.String()}
}

// narrowRules rewrites the lines of a .gitignore or .gitattributes so that they mean the same from a subfolder, which names lead down to.
// It drops those that cannot match there.
func narrowRules(out *strings.Builder, rules []byte, names []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(rules), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		rule, negated := strings.CutPrefix(line, "!")
		if !strings.Contains(strings.TrimSuffix(rule, "/"), "/") {
			out.WriteString(line + "\n")
			continue
		}
		rule = strings.TrimPrefix(rule, "/")
		for _, name := range names {
			first, rest, _ := strings.Cut(rule, "/")
			if first == "**" {
				break
			}
			if matches, _ := path.Match(first, name); !matches {
				rest = ""
			}
			rule = rest
		}
		if rule != "" && negated {
			out.WriteString("!/" + rule + "\n")
		} else if rule != "" {
			out.WriteString("/" + rule + "\n")
		}
	}
}
