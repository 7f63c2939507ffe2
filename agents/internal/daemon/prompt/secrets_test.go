package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputKeepsItsPathsAndWordsButNoSecrets(t *testing.T) {
	above := t.TempDir()
	root := filepath.Join(above, "my-shop2")
	if err := os.MkdirAll(filepath.Join(root, "src/cart"), 0o700); err != nil {
		t.Fatal(err)
	}
	for entry, spared := range map[string]bool{
		"R=" + above: true, "PROJECT=my-shop2": true, "ENTRY=src/cart": true, "OUT=" + root + "/not/yet": true, "PATH=/usr/bin:/bin": true,
		"NODE_ENV=development": true, "KEY_FOLDER=" + root: true,
		"PASSWORD=swordfish": false, "db_pw=my-shop2": false, "STRIPE=sk_made_up_1": false, "BLOB=/Zm9v/YmFy+x": false,
		"DATABASE_URL=postgres://me:pw@db/shop": false, "RUN=/usr/bin/tool --with made-up": false, "ID=qwhzkrtplmnvbxcdfgjs": false,
	} {
		name, value, _ := strings.Cut(entry, "=")
		want := "at [$" + name + "]."
		if spared {
			want = "at " + value + "."
		}
		if got := MaskSecrets("at "+value+".", []string{entry}, root); got != want {
			t.Errorf("with %s it is %q, not %q", entry, got, want)
		}
	}
}
