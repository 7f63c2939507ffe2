// Package editor builds the command that opens a file at a line in the user's editor.
package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// families has the names of the editors that share a way to take a line.
var families = []struct {
	names string
	args  func(file, line string) []string
}{
	{
		"vi vim nvim gvim mvim view nvi nano pico emacs emacsclient mg micro kak joe gedit",
		func(file, line string) []string { return []string{"+" + line, file} },
	},
	{
		"hx helix subl sublime_text zed zeditor",
		func(file, line string) []string { return []string{file + ":" + line} },
	},
	{
		"code code-insiders code-oss codium vscodium cursor windsurf",
		func(file, line string) []string { return []string{"--goto", file + ":" + line} },
	},
	{
		"idea goland pycharm charm webstorm phpstorm clion rubymine rider rustrover studio kate mate xed",
		func(file, line string) []string { return []string{"--line", line, file} },
	},
}

// An Editor is a shell line to which a file is added, as git reads $EDITOR.
type Editor struct {
	Line string
	env  []string
}

// Find returns $VISUAL, or else $EDITOR, or else vi.
func Find(env []string) Editor {
	value := func(name string) (last string) {
		for _, entry := range env {
			if rest, ok := strings.CutPrefix(entry, name+"="); ok {
				last = strings.TrimSpace(rest)
			}
		}
		return last
	}
	return Editor{Line: cmp.Or(value("VISUAL"), value("EDITOR"), "vi"), env: env}
}

// TakesLine reports whether it is known how to tell the editor a line.
func (e Editor) TakesLine() bool { return e.family() >= 0 }

// isProgram reports whether the line is one program's path, which may have blanks and no quotes.
func (e Editor) isProgram() bool {
	info, err := os.Stat(e.Line)
	return err == nil && info.Mode().IsRegular() && filepath.IsAbs(e.Line)
}

// family looks at every word, since the editor may come after env or flatpak.
func (e Editor) family() int {
	words := regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\.|\S)+`).FindAllString(e.Line, -1)
	if e.isProgram() {
		words = []string{e.Line}
	}
	for _, word := range words {
		name := strings.ToLower(filepath.Base(strings.Trim(word, `"'`)))
		switch {
		case name == "open": // That of macOS would take a line for a file or an option of its own.
			return -1
		case name == "xed" && runtime.GOOS != "darwin": // It is not Xcode's, but Linux Mint's fork of gedit.
			name = "gedit"
		}
		for part := range strings.SplitSeq(name, ".") { // As in vim.basic, idea.sh and com.visualstudio.code.
			for i, family := range families {
				if slices.Contains(strings.Fields(family.names), part) {
					return i
				}
			}
		}
	}
	return -1
}

// Command opens the file at path within the folder root. The file reaches the shell as an
// argument and is absolute, so its name is never read as code or as an option.
func (e Editor) Command(ctx context.Context, root, path string, line int) (*exec.Cmd, error) {
	file, err := inside(root, path)
	if err != nil {
		return nil, err
	}
	args := []string{file}
	if family := e.family(); family >= 0 {
		args = families[family].args(file, strconv.Itoa(line))
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", e.Line + ` "$@"`, "sh"}, args...)...)
	if e.isProgram() {
		cmd = exec.CommandContext(ctx, e.Line, args...)
	}
	cmd.Dir, cmd.Env = root, e.env
	return cmd, nil
}

// inside refuses a link that leads out of root, since an agent may have made it.
func inside(root, path string) (string, error) {
	file := filepath.Join(root, path)
	target, err := filepath.EvalSymlinks(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is no longer there, so it cannot be edited: undo the turn that removed it", path)
	}
	top, topErr := filepath.EvalSymlinks(root)
	if err = cmp.Or(err, topErr); err != nil {
		return "", err
	}
	if within, err := filepath.Rel(top, target); err != nil || !filepath.IsLocal(within) {
		return "", fmt.Errorf("%s is a link to %s, outside the workspace: open that yourself if you mean to", path, target)
	}
	return file, nil
}

// Explain words the failure of a command.
func (e Editor) Explain(err error) string {
	const notFound = 127
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == notFound {
		return fmt.Sprintf("no such editor: set VISUAL or EDITOR to yours in place of %q", e.Line)
	}
	return fmt.Sprintf("the editor failed (%v): %s", err, e.Line)
}
