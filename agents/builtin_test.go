package agents_test

import (
	"context"
	"strings"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox"
)

func TestSandboxTools(t *testing.T) {
	w, _ := newWorkspace(t)
	wantErr(t, w.AddFiles(t.Context(), map[string][]byte{"src/lines": []byte("1\n2\n3\n"), "empty": nil, "binary": {0, 1}, "latin": {'a', 0xff}}), nil)
	coder := writer(w, "coder")
	for _, test := range [][2]string{
		{`execute {"command":"echo out; echo err >&2; exit 3"}`, "out\n[stderr]\nerr\n[exit code 3]"},
		{`execute {"command":"ls; ln -s lines link; mkdir sub","cwd":"src","timeout":null}`, "lines\n[exit code 0]"},
		{`list_dir {"path":"src"}`, "lines (6 bytes)\nlink -> lines\nsub/"},
		{`read_file {"path":"src/lines","offset":1,"limit":1}`, "2\n[more follows: read on with offset 2]"},
		{`read_file {"path":"/workspace/src/lines","offset":2}`, "3\n"},
		{`read_file {"path":"empty"}`, "[the file is empty]"},
		{`read_file {"path":"latin"}`, "a\ufffd"},
		{`write_file {"path":"new/deep/b","content":"é"}`, "Wrote 2 bytes to new/deep/b."},
		{`read_file {"path":"new/deep/b"}`, "é"},
	} {
		equal(t, ask(t, coder, test[0]), test[1])
	}
	for call, want := range map[string]string{
		`execute {"command":"tail -f empty","timeout":0.01}`: "timed out",
		`execute {"command":"true","timeout":-1}`:            "timeout must be between",
		`execute {"command":" "}`:                            "command is empty",
		`execute {"command":"tr`:                             "do not fit the schema",
		`execute ["true"]`:                                   "do not fit the schema",
		`execute null`:                                       "command",
		`write_file {"path":"src/lines","content":null}`:     "content",
		`write_file {"path":"../out","content":""}`:          "outside the sandbox",
		`read_file {"path":"empty","offset":"1"}`:            "offset",
		`read_file {"path":"empty","lines":1}`:               "lines",
		`read_file {"path":"src/lines","offset":9}`:          "only 3 lines",
		`read_file {"path":"binary"}`:                        "binary file",
		`read_file {"path":"absent"}`:                        "absent",
		`read_file {"path":"src"}`:                           "not a regular file",
		`list_dir {"path":"empty"}`:                          "not a folder",
	} {
		contains(t, ask(t, coder, call), "Error: ", want)
	}
	equal(t, ask(t, coder, `read_file {"path":"src/lines"}`), "1\n2\n3\n")
}

func TestToolWithNoArgumentsListsItsProperties(t *testing.T) {
	contains(t, string(tool("bare", nil).Parameters), `"properties":{}`)
}

func TestTheModelSeesBothEndsOfALongOutput(t *testing.T) {
	const noisy = `execute {"command":"echo begun; seq 750000; echo FAIL; seq 300000 >&2; exit 1"}`
	w, _ := newWorkspace(t)
	wrapping, _ := newToolbox(t, w, agents.ToolboxOptions{Run: func(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
		return sandbox.Run(ctx, must(w.Sandbox()), cmd)
	}})
	for _, told := range []string{ask(t, writer(w, "plain"), noisy), use(t.Context(), t, wrapping, nil, noisy)} {
		contains(t, told, "begun\n1\n", "bytes are left out", "750000\nFAIL\n[stderr]\n1\n", "300000\n[exit code 1]")
		equal(t, len(told) < 2*sandbox.DefaultMaxOutput+1000, true)
	}

	offloading := must(agents.New(agents.Config{Name: "offloading", Model: obedient, Workspace: w, Offload: &agents.OffloadPolicy{}}))
	reference := referenceIn(t, ask(t, offloading, noisy))
	equal(t, ask(t, offloading, retrieval(reference, `,"pattern":"^400000$|FAIL|left out"`)), "400001: 400000\n750002: FAIL\n")
}

func TestTheDefaultStoreForgetsItsOldestResults(t *testing.T) {
	large := strings.Repeat(strings.Repeat("x", 1023)+"\n", 32<<10)
	dump := tool("dump", func(context.Context) (string, error) { return large, nil })
	agent := must(agents.New(agents.Config{Name: "coder", Model: obedient, Tools: []agents.Tool{dump}, Offload: &agents.OffloadPolicy{}}))
	var references []string
	for range 9 {
		references = append(references, referenceIn(t, ask(t, agent, "dump")))
	}
	contains(t, ask(t, agent, retrieval(references[0], "")), "no result is stored", "again")
	contains(t, ask(t, agent, retrieval(references[1], `,"end_line":1`)), "1: xxx")
}
