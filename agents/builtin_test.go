package agents_test

import (
	"testing"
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
