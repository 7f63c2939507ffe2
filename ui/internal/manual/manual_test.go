package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/ui/internal/cli"
	"github.com/baton/baton/ui/internal/manual/manpage"
)

func TestTheManPageShowsEveryCommandAndFlag(t *testing.T) {
	if _, err := exec.LookPath("groff"); err != nil {
		t.Skip("groff is not installed")
	}
	root := cli.Commands("v1.2.3")
	root.Long += "\n\n.so a line that looks like a request, with a \\fB and an é"
	groff := exec.Command("groff", "-man", "-Tutf8", "-ww", "-rLL=400n", "-P-cbou")
	var warnings strings.Builder
	groff.Stdin, groff.Stderr = strings.NewReader(manpage.Render(root)), &warnings
	out, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("groff: %v\n%s", err, &warnings)
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	shown, wanted := oneLine(string(out)), []string{"baton v1.2.3", root.Long}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, sub := range cmd.Commands() {
			if visit(sub); sub.IsAvailableCommand() && !sub.HasSubCommands() {
				wanted = append(wanted, cmd.CommandPath()+" "+sub.Use, sub.Example)
				sub.Flags().VisitAll(func(flag *pflag.Flag) { wanted = append(wanted, "--"+flag.Name) })
			}
		}
	}
	visit(root)
	for _, text := range wanted {
		if !strings.Contains(shown, oneLine(text)) {
			t.Errorf("the page lacks %q", text)
		}
	}
}

func TestTheReleaseShipsWhatIsWritten(t *testing.T) {
	dir := t.TempDir()
	if err := write(dir, "v1.2.3"); err != nil {
		t.Fatal(err)
	}
	release, err := os.ReadFile("../../../.goreleaser.yaml")
	if err != nil {
		t.Fatal(err)
	}
	written, _ := filepath.Glob(dir + "/*/*/*")
	for _, path := range written {
		if name := ".release/share" + strings.TrimPrefix(path, dir); !strings.Contains(string(release), "src: "+name+"\n") {
			t.Errorf("the .deb lacks %s", name)
		}
	}
	if named := strings.Count(string(release), "src: .release/share/"); named != len(written)+1 { // The archive takes all at once.
		t.Errorf("the release names %d files, and %q were written", named, written)
	}
}
