package editor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachEditorGetsTheFileAndItsLine(t *testing.T) {
	const name = "-c $(touch x) 'a b\".txt"
	root, bin := t.TempDir(), filepath.Join(t.TempDir(), "Visual Studio Code.app")
	must(t, os.WriteFile(filepath.Join(root, name), nil, 0o600))
	must(t, os.Mkdir(bin, 0o700))
	for program := range strings.FieldsSeq("vi nvim nano emacsclient hx code subl zed idea.sh open other") {
		must(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\nprintf '%s|' \"$@\""), 0o700))
	}
	for setting, want := range map[string]string{
		"VISUAL=":                      "+7|F|",
		"VISUAL=env A=1 nvim -p":       "-p|+7|F|",
		"EDITOR=nano":                  "+7|F|",
		"EDITOR=emacsclient -a '' -t":  "-a||-t|+7|F|",
		"EDITOR=hx":                    "F:7|",
		"EDITOR=code -w":               "-w|--goto|F:7|",
		"EDITOR='" + bin + "/subl' -w": "-w|F:7|",
		"EDITOR=" + bin + "/zed":       "F:7|",
		"EDITOR=idea.sh --wait":        "--wait|--line|7|F|",
		"EDITOR=open -a Cursor":        "-a|Cursor|F|",
		"EDITOR=" + strings.ReplaceAll(bin, " ", `\ `) + "/code": "--goto|F:7|",
		"EDITOR=other":                  "F|",
		"VISUAL=code\x00EDITOR=nothing": "--goto|F:7|",
	} {
		env := append(strings.Split(setting, "\x00"), "PATH="+bin+":/usr/bin:/bin")
		cmd, err := Find(env).Command(t.Context(), root, name, 7)
		must(t, err)
		out, err := cmd.Output()
		if got := strings.ReplaceAll(string(out), filepath.Join(root, name), "F"); got != want || err != nil {
			t.Errorf("with %q the editor got %q (%v), want %q", setting, got, err, want)
		}
	}
}

func TestWhatCannotBeEditedSaysWhy(t *testing.T) {
	root, missing := t.TempDir(), Find([]string{"EDITOR=no-such-editor"})
	must(t, os.Symlink(t.TempDir(), filepath.Join(root, "out")))
	for path, want := range map[string]string{"gone": "no longer there", "out": "outside the workspace"} {
		if _, err := missing.Command(t.Context(), root, path, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	cmd, err := missing.Command(t.Context(), root, ".", 1)
	must(t, err)
	if got := missing.Explain(cmd.Run()); !strings.Contains(got, "set VISUAL or EDITOR") {
		t.Errorf("got %q", got)
	}
}
