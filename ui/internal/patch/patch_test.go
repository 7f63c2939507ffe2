package patch

import (
	"reflect"
	"slices"
	"testing"

	"github.com/baton/baton/sandbox/workspace"
)

func TestParse(t *testing.T) {
	got := Parse(`# .env: secret
diff --git a/x b/y b/x b/y
old mode 100644
new mode 100755
--- a/x b/y
+++ b/x b/y
@@ -7,2 +7,3 @@ func f()
 diff --git a/z b/z
--- a comment
+unrelated
+-- a comment!
\ No newline at end of file
diff --git "a/\303\251\n\377\"" "b/\303\251\n\377\""
new file mode 100644
Binary files /dev/null and "b/\303\251\n\377\"" differ
diff --git a/link b/link
deleted file mode 120000
@@ -1 +0,0 @@
-target`)
	want := Patch{Notes: []string{".env: secret"}, Files: []File{
		{Path: "x b/y", Kind: workspace.Modified, Facts: []string{"mode 644 → 755"}, Added: 2, Removed: 1, Lines: []Line{
			{Op: Hunk, Text: "func f()", Old: 7, New: 7},
			{Op: Same, Text: "diff --git a/z b/z", Old: 7, New: 7},
			{Op: Removed, Text: "-- a comment", Old: 8, Pair: 4},
			{Op: Added, Text: "unrelated", New: 8},
			{Op: Added, Text: "-- a comment!", New: 9, Pair: 2, Unended: true},
		}},
		{Path: "é\n\xff\"", Kind: workspace.Added, Facts: []string{"binary"}},
		{Path: "link", Kind: workspace.Deleted, Facts: []string{"symbolic link"}, Removed: 1, Lines: []Line{{Op: Hunk, Old: 1}, {Op: Removed, Text: "target", Old: 1}}},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestWords(t *testing.T) {
	for _, c := range []struct {
		text, other string
		want        []string
	}{
		{`while [ "$try" -le 3 ]; do`, `while [ "$try" -lt 3 ]; do`, []string{"le"}},
		{"send(ctx, größe, 2)", "send(ctx, size, 1)", []string{"größe", "2"}},
		{"upload tries three times to send", "upload tries once to send", []string{"three times"}},
		{"nothing alike here", "return err", nil},
	} {
		var got []string
		for _, r := range Words(c.text, c.other) {
			got = append(got, c.text[r.From:r.To])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%q against %q: got %q, want %q", c.text, c.other, got, c.want)
		}
	}
}
