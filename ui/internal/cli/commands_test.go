package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/manual/manpage"
)

// juggleCommand is all that the file of a new command would hold.
func juggleCommand(*app) *cobra.Command {
	var style string
	cmd := withJSON(&cobra.Command{
		Use:     "juggle NAME [DIR]",
		Short:   "Keep several things in the air",
		Example: "  baton juggle api",
		RunE: func(cmd *cobra.Command, args []string) error {
			if wantsJSON(cmd) {
				return printJSON(map[string]string{args[0]: style})
			}
			return printTable([][]string{{args[0], style}})
		},
	})
	cmd.Flags().StringVar(&style, "style", "cascade", "how to throw")
	completeFlag(cmd, "style", "cascade", "shower")
	return cmd
}

// baton runs a command line in this process, and returns all that it printed.
func baton(t *testing.T, args ...string) (output string, exitCode int) {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = file, file
	exitCode = Main(args, "v1", Services{})
	os.Stdout, os.Stderr = stdout, stderr
	printed, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(printed), exitCode
}

func TestANewCommandNeedsOnlyItsEntryInTheList(t *testing.T) {
	t.Setenv(config.HomeVariable, t.TempDir())
	before := slices.Clone(groups)
	t.Cleanup(func() { groups = before })
	list := &groups[slices.IndexFunc(groups, func(g group) bool { return g.heading == "Stalls" })].commands
	*list = append(slices.Clip(*list), juggleCommand)

	for _, test := range []struct {
		args, want string
		exitCode   int
	}{
		{args: "--help", want: `Stalls:\n(  .*\n)*  juggle +Keep several things in the air\n`},
		{args: "juggle --help", want: `(?s)baton juggle NAME \[DIR\]\n.*--json.*--style string +how to throw`},
		{args: "__complete jug", want: `^juggle\t`},
		{args: "__complete juggle --style=", want: `^cascade\nshower\n`},
		{args: "__complete juggle api sr", want: `FilterDirs`},
		{args: "juggle api", want: `^api  cascade\n$`},
		{args: "juggle api --style shower --json", want: `^{"api":"shower"}\n$`},
		{args: "juggle", want: `NAME is missing`, exitCode: exitUsage},
		{args: "jugle", want: "did you mean `baton juggle`", exitCode: exitUsage},
	} {
		got, exitCode := baton(t, strings.Fields(test.args)...)
		if !regexp.MustCompile(test.want).MatchString(got) || exitCode != test.exitCode {
			t.Errorf("baton %s exited %d, and printed this where %q is wanted:\n%s", test.args, exitCode, test.want, got)
		}
	}

	_, stalls, _ := strings.Cut(manpage.Render(Commands("v1")), `.SH "STALLS"`)
	stalls, _, _ = strings.Cut(stalls, ".SH ")
	for _, want := range []string{`.SS "baton juggle NAME [DIR]"`, "Keep several things", "how to throw (default cascade)", "baton juggle api"} {
		if !strings.Contains(stalls, want) {
			t.Errorf("the man page lacks %q under STALLS:\n%s", want, stalls)
		}
	}
}

func TestEveryCommandHasAGroup(t *testing.T) {
	for _, cmd := range Commands("v1").Commands() {
		if cmd.GroupID == "" {
			t.Errorf("%s has no GroupID", cmd.Name())
		}
	}
}
