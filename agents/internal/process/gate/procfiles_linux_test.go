package gate

import (
	"slices"
	"testing"
)

func TestMountsAreRead(t *testing.T) {
	const (
		escaped  = "36 35 98:0 /a\\040b /mnt/c\\134d rw,noatime master:1 - ext4 /dev/root ro\n"
		readOnly = "37 36 0:5 / /dev ro - devtmpfs udev rw\n"
	)
	got, err := parseMounts(escaped + readOnly)
	if want := []mountInfo{{36, "98:0", "/a b", `/mnt/c\d`, true}, {37, "0:5", "/", "/dev", false}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := parseMounts("36 35 98:0 /\n"); err == nil {
		t.Errorf("a line that is cut short reads as %v", got)
	}
}

func TestOnlySharedMappingsAreRead(t *testing.T) {
	for _, c := range []struct {
		line, path string
		writable   bool
	}{
		{"7f00-7f10 rw-s 00000000 fe:01 12      /w/two  spaces\n", "/w/two  spaces", true},
		{"7f00-7f10 r--s 00000000 fe:01 12      /w/f\n", "/w/f", false},
		{"7f00-7f10 rw-p 00000000 fe:01 12      /w/f\n", "", false},
	} {
		if path, writable := sharedMapping(c.line); path != c.path || writable != c.writable {
			t.Errorf("%q reads as %q, %v", c.line, path, writable)
		}
	}
}
