package panel

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// runners are the programs, and their verbs, that only run what follows them.
	runners = strings.Fields(`run run-script exec x dlx env sudo time nice nohup timeout
		npm npx pnpm yarn bun bunx deno node make just task rake cargo go uv uvx poetry pipenv python bundle ruby sh bash`)
	// optionsWithValue are those of a runner's that say where to work, or with what.
	optionsWithValue = strings.Fields("-C -f -F -w --cwd --dir --filter --prefix --workspace --with")
)

// shellWords parts a line into words with their quotes, and operators.
func shellWords(line string) []string {
	return regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[<>]&|[^\s;&|])+|[;&|]+`).FindAllString(line, -1)
}

// paneNameFor names a shell line for what it does: by the first word of its last command that is
// neither a runner, an option nor a variable. So `cd web && PORT=80 npm run dev` is dev.
func paneNameFor(line string) string {
	name, found := "shell", false
	words := shellWords(line)
	for i, word := range words {
		program := strings.Trim(word, `"'`)
		switch {
		case word == "&&" || word == ";":
			found = false
		case found:
		case strings.ContainsAny(word[:1], "|&#") || strings.ContainsAny(word, "<>"): // The rest is about its output.
			found = true
		case i > 0 && words[i-1] == "-c":
			name, found = paneNameFor(program), true
		case strings.ContainsAny(word[:1], "-+") || strings.Contains(word, "=") || !strings.ContainsFunc(word, unicode.IsLetter):
		case i > 0 && slices.Contains(optionsWithValue, words[i-1]):
		case !slices.Contains(runners, strings.TrimRight(filepath.Base(program), "0123456789.")):
			name, found = stem(program), true
		case name == "shell" || i == 0 || !slices.Contains(runners, words[i-1]): // With nothing better, `go run .` is go.
			name = stem(program)
		}
	}
	return name
}

// stem makes a name of a program or script, without its folder, extension or version.
func stem(program string) string {
	base := strings.TrimLeft(filepath.Base(program), ".@")
	if end := strings.IndexAny(base, ".@"); end > 0 {
		base = base[:end]
	}
	return nameFrom(base, "shell")
}
