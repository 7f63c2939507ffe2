package phrase

import (
	"strings"
	"testing"
	"time"
)

func TestCheckName(t *testing.T) {
	for name, valid := range map[string]bool{
		"shop": true, "2nd-try_v1.0": true, strings.Repeat("é", MaxName): true,
		"": false, "-f": false, ".home": false, "a b": false, "a/b": false, "a\x1b": false, strings.Repeat("a", MaxName+1): false,
	} {
		if err := CheckName("a pane", name); (err == nil) != valid {
			t.Errorf("CheckName(%q) = %v", name, err)
		}
	}
}

func TestWording(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Command("go", "test", "./..."), "go test ./..."},
		{Command("echo", "", "a b", "it's", "\x1b[2J"), `echo "" "a b" "it's" "\x1b[2J"`},
		{Command(strings.Repeat("é", maxLine+1)), strings.Repeat("é", maxLine) + "…"},
		{Excerpt("  fix\n\tthe  bug\n"), "fix the bug"},
		{List(strings.Fields("a b c d e f g h")), "a, b, c, d, e, f, g, h"},
		{List(strings.Fields("a b c d e f g h i j")), "a, b, c, d, e, f, g, h and 2 more"},
		{Known(nil, "make one"), "make one"},
		{Known([]string{"a"}, "make one"), "there is a; or make one"},
		{Count(1, "file"), "1 file"},
		{Count(0, "file"), "0 files"},
		{Round(12345 * time.Microsecond).String(), "12ms"},
		{Round(1234 * time.Millisecond).String(), "1.2s"},
		{Round(12345 * time.Millisecond).String(), "12s"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
