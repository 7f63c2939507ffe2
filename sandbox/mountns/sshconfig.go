package mountns

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxSSHConfig is the size of the largest file that is taken for settings.
const maxSSHConfig = 1 << 20

// RootsSSHConfigs returns the files of root's that ssh would refuse in a namespace from [Start], where they belong to nobody.
// env is that of the program there. Call it outside, since only there can root be told from other users.
func RootsSSHConfigs(env []string) []string {
	if os.Geteuid() == 0 {
		return nil
	}
	search := sshSearch{env: map[string]string{}}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		search.env[name] = value
	}
	if account, err := user.Current(); err == nil {
		search.accountHome = account.HomeDir
	}
	return search.run("/etc/ssh")
}

// An sshSearch follows Include lines as ssh does, whichever Host or Match they stand under, since ssh opens their files regardless.
type sshSearch struct {
	env map[string]string
	// accountHome is where ssh looks for the user's file. A ~ in an Include is $HOME instead.
	accountHome string
	// owner is whose files are looked for: root, but for tests.
	owner uint32

	// read has each file with the folder that its relative paths begin in.
	read  map[[2]string]bool
	found []string
}

func (s *sshSearch) run(systemDir string) []string {
	s.read = map[[2]string]bool{}
	s.visit(s.accountHome+"/.ssh/config", "~/.ssh")
	// Without cgo, an account in a directory service has no home to look up.
	s.visit(s.env["HOME"]+"/.ssh/config", "~/.ssh")
	s.followIncludes(filepath.Join(systemDir, "ssh_config"), systemDir) // ssh does not ask who owns this one.
	slices.Sort(s.found)
	return slices.Compact(s.found)
}

// visit looks at a file whose owner ssh checks.
func (s *sshSearch) visit(file, base string) {
	file, _ = filepath.EvalSymlinks(file)
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSSHConfig || s.read[[2]string{file, base}] {
		return
	}
	s.read[[2]string{file, base}] = true
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid == s.owner && info.Mode()&0o022 == 0 {
		s.found = append(s.found, file)
	}
	s.followIncludes(file, base)
}

func (s *sshSearch) followIncludes(file, base string) {
	const keyword = "include"
	text, _ := os.ReadFile(file) // ssh gets no further with one that cannot be read.
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if strings.IndexAny(line, " \t=") != len(keyword) || !strings.EqualFold(line[:len(keyword)], keyword) {
			continue
		}
		for _, word := range sshWords(strings.TrimLeft(line[len(keyword):], " \t=")) {
			matches, _ := filepath.Glob(s.pattern(word, base))
			for _, match := range matches {
				s.visit(match, base)
			}
		}
	}
}

// pattern turns a path in an Include into one for [filepath.Glob].
func (s *sshSearch) pattern(word, base string) string {
	word = s.expand(word)
	if !strings.HasPrefix(word, "/") && !strings.HasPrefix(word, "~") {
		word = base + "/" + word
	}
	if rest, inHome := strings.CutPrefix(word, "~"); inHome {
		name, rest, _ := strings.Cut(rest, "/")
		home := cmp.Or(s.env["HOME"], s.accountHome)
		if name != "" {
			if account, err := user.Lookup(name); err == nil {
				home = account.HomeDir
			}
		}
		word = home + "/" + rest
	}
	return strings.ReplaceAll(word, "[!", "[^")
}

// expand replaces variables and tokens. Most tokens depend on the host, and so match anything.
// It does without regexp, which is too heavy for a keeper.
func (s *sshSearch) expand(word string) string {
	var out strings.Builder
	for word != "" {
		name, rest, closed := strings.Cut(word, "}")
		name, opened := strings.CutPrefix(name, "${")
		switch {
		case opened && closed:
			out.WriteString(s.env[name])
			word = rest
		case word[0] == '%' && len(word) > 1:
			out.WriteString(cmp.Or(map[byte]string{'%': "%", 'd': cmp.Or(s.accountHome, s.env["HOME"])}[word[1]], "*"))
			word = word[2:]
		default:
			out.WriteByte(word[0])
			word = word[1:]
		}
	}
	return out.String()
}

// sshWords splits a setting's value by ssh's rules for quotes, backslashes and comments.
func sshWords(value string) (words []string) {
	var word []byte
	var quote byte
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\' && i+1 < len(value) && (strings.IndexByte(`'"\`, value[i+1]) >= 0 || (quote == 0 && value[i+1] == ' ')):
			i++
			word = append(word, value[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote = c
		case c == '#' && len(word) == 0:
			i = len(value)
		case c == ' ' || c == '\t':
			words, word = append(words, string(word)), nil
		default:
			word = append(word, c)
		}
	}
	return slices.DeleteFunc(append(words, string(word)), func(word string) bool { return word == "" })
}
