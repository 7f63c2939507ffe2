package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/config"
)

// duration is a flag's value that cannot be negative, and explains its form.
type duration time.Duration

func (d *duration) Type() string { return "DUR" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, ok := config.ParseDuration(text)
	if !ok { // A flag may also be zero.
		var err error
		parsed, err = time.ParseDuration(text)
		ok = err == nil && parsed >= 0
	}
	if !ok {
		return usageError{"use a duration such as 500ms, 30s, 10m or 7d"}
	}
	*d = duration(parsed)
	return nil
}

func durationFlag(cmd *cobra.Command, to *time.Duration, name, usage string) {
	cmd.Flags().Var((*duration)(to), name, usage)
}

// maxWait is the value of --wait. A user's 0 means no waiting, where the client takes zero for no limit.
type maxWait struct{ *duration }

func (w maxWait) Set(text string) error {
	err := w.duration.Set(text)
	*w.duration = max(*w.duration, 1)
	return err
}

func waitFlag(cmd *cobra.Command, to *time.Duration, usage string) {
	cmd.Flags().Var(maxWait{(*duration)(to)}, "wait", usage)
}

const consentFlag = "unsafe-allow-host-commands"

// withJSON gives cmd the flag --json. When [wantsJSON], the command prints its result with [printJSON].
func withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

// completeFlag offers words as the values of a flag.
func completeFlag(cmd *cobra.Command, flag string, words ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
