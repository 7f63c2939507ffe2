package syntax

import (
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/ui/internal/patch"
)

// TestMain seeds the properties. The flags -rapid.seed and -rapid.checks go further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// marked writes each span as its role's letter and its text, such as k‹func›.
func marked(file patch.File) string {
	var lines []string
	f := New(file)
	for i, line := range file.Lines {
		if line.Op == patch.Hunk {
			continue
		}
		text := line.Text
		for _, s := range slices.Backward(f.Spans(i, text)) {
			text = text[:s.From] + " ksc#nt"[s.Role:s.Role+1] + "‹" + text[s.From:s.To] + "›" + text[s.To:]
		}
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

func unmarked(text string) string {
	return strings.NewReplacer("k‹", "", "s‹", "", "c‹", "", "#‹", "", "n‹", "", "t‹", "", "›", "").Replace(text)
}

func TestLanguages(t *testing.T) {
	for name, want := range map[string]string{
		"a.go":       "k‹func› n‹f›(n t‹int›) { x.type = s‹'\"'› + #‹1.5› } c‹// \"no›\ns‹`a\\›\ns‹// b\\`› + #‹nil›",
		"a.tsx":      "k‹const› é = s‹/[\"/]+/g›, b = a / #‹2› / c c‹/* if›\nc‹*/› <p>don't</p> s‹\"a\\\"b\"›",
		"a.rs":       "k‹fn› f<t‹'a›>(s: &t‹'a› t‹str›) { s‹'\\n'› }",
		"a.py":       "n‹@cache›\nk‹def› n‹f›(): c‹# it's›\n  s‹\"\"\"if›\ns‹  \"x\" \"\"\"›",
		"bin/run":    "c‹#!/usr/bin/env bash›\nk‹if› ls --for t‹$#› a#b s‹'\\'›; k‹then›",
		"Q.SQL":      "k‹SELECT› #‹1› k‹from› t c‹-- x›",
		"a.json":     "{n‹\"a\"›: s‹\"b\"›, n‹\"c\"›: #‹null›}",
		"a.yml":      "- n‹run›: it's http://a#b isn't c‹# c›",
		"a.toml":     "k‹[tool.x]›\nn‹a-b› = #‹true›",
		"a.html":     "<k‹a› n‹href›=s‹\"x\"›>it's 1 \"if\"<k‹/a›>\nk‹<script›>\nk‹let› a\nk‹</script›>",
		"a.css":      "t‹.a›:hover { n‹color›: #‹#fff›; n‹src›: n‹url›(http://a) }",
		"a.md":       "k‹# If›\n#‹-› it's s‹`x`› 1\ns‹```›\ns‹# no›\ns‹```›",
		"Dockerfile": "k‹FROM› a k‹AS› b",
		"notes.txt":  "if \"a\" // 1",
	} {
		if got := marked(patch.Whole(name, unmarked(want)).Files[0]); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestHunks(t *testing.T) {
	for name, c := range map[string]struct{ file, ops, want string }{
		"each side has its own state": {"a.go", "--++", "c‹/* a›\nc‹if */›\nk‹if›\nk‹for›"},
		"it begins in a comment":      {"a.js", " + ", "c‹ * if›\nc‹ */›\nk‹if›"},
		"it lies in a comment":        {"a.js", " +", "c‹ * if›\nc‹ * for›"},
		"it begins in a docstring":    {"a.py", "  +", "s‹if so.›\ns‹\"\"\"›\nk‹return›"},
		"it begins before one":        {"a.py", "  +", "k‹def› n‹f›():\ns‹\"\"\"›\ns‹if›"},
		"it begins in a raw string":   {"a.go", " ++", "s‹if›\ns‹for`›)\nk‹return›"},
		"a glob ends no comment":      {"a.go", " +", "k‹if›\nn‹f›(s‹\"a/*/\"›)"},
	} {
		text := "diff --git a/" + c.file + " b/" + c.file + "\n@@ -1 +1 @@\n /* \"\"\"\n@@ -20 +20 @@\n"
		for i, line := range strings.Split(unmarked(c.want), "\n") {
			text += c.ops[i:i+1] + line + "\n"
		}
		if _, got, _ := strings.Cut(marked(patch.Parse(text).Files[0]), "\n"); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestSpansAreInOrderAndWithinAnyLine(t *testing.T) {
	pieces := strings.Split("\"|'|`|\\|/|*|#|<|>|script|<!--|-|:|=|$|{|[|]|(| |\t|if|1|.|é|\xff|\r|\n|@", "|")
	keys := slices.Sorted(maps.Keys(languages()))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "text"), "")
		for _, key := range keys {
			at := outside
			for line := range strings.SplitSeq(text, "\n") {
				end := 0
				at = languages()[key].scan(line, at, func(s Span) {
					if s.From < end || s.To <= s.From || s.To > len(line) {
						t.Fatalf("%s: the span %v of %q comes after %d", key, s, line, end)
					}
					end = s.To
				})
			}
		}
	})
}

func TestOneLineOfAHugeFileReadsOneStretch(t *testing.T) {
	file := patch.Whole("a.go", strings.Repeat("return 1\n", 10*stretch)).Files[0]
	f := New(file)
	if spans := f.Spans(len(file.Lines)-1, "return 1"); len(spans) != 2 || len(f.states) > stretch {
		t.Fatalf("got %v, having read %d lines", spans, len(f.states))
	}
}

func BenchmarkLastLineOf32MiB(b *testing.B) {
	const line = "\tif err := store.Save(ctx, \"name\", 42); err != nil { // It may fail.\n"
	file := patch.Whole("a.go", strings.Repeat(line, 32<<20/len(line)/stretch*stretch)).Files[0]
	for b.Loop() {
		New(file).Spans(len(file.Lines)-1, line)
	}
}
