package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/ui/internal/plain"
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

// maxWait is the value of --wait. To a user 0 means no waiting, but the client takes zero for no limit, so it is stored as a
// nanosecond.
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

// providerFlags adds the flags that say what a sandbox is made with.
func providerFlags(cmd *cobra.Command, provider *string, network *sandbox.Network, container *control.ContainerOptions, consent *bool) {
	flags, names := cmd.Flags(), config.ProviderNames()
	taking := func(key string) string { return plain.List(config.ProvidersTaking(key), "or") }
	flags.BoolVar(consent, consentFlag, false, "let it run commands on this host, with no isolation")
	flags.StringVar(provider, "provider", "",
		"the `NAME` of what makes it: "+plain.List(names, "or")+" (default "+names[0]+", or provider in config.toml)")
	flags.Func("network", "the `POLICY`, full or none; one that the provider cannot enforce is refused", func(text string) error {
		*network = sandbox.Network(text)
		if *network != sandbox.NetworkFull && *network != sandbox.NetworkNone {
			return usagef("use full or none")
		}
		return nil
	})
	flags.StringVar(&container.Image, "image", "",
		"the `IMAGE` or template for "+taking("image")+" (default debian:stable-slim, or the template base)")
	flags.Func("memory", "the most memory for "+taking("memory")+", as a `SIZE` such as 2GB", func(text string) (err error) {
		container.MemoryBytes, err = config.ParseMemory(text)
		return err
	})
	flags.Func("cpus", "the most cores for "+taking("cpus")+", as a `NUMBER` such as 0.5", func(text string) (err error) {
		container.CPUs, err = config.ParseCPUs(text)
		return err
	})
	flags.StringVar(&container.Context, "context", "", "the kubeconfig's context, by `NAME` (default its current one)")
	flags.StringVar(&container.Namespace, "namespace", "", "the pod's namespace, by `NAME` (default the context's)")
	flags.StringVar(&container.RuntimeClass, "runtime-class", "", "the pod's runtime class, by `NAME`, such as gvisor")
	completeFlag(cmd, "provider", names...)
	completeFlag(cmd, "network", string(sandbox.NetworkFull), string(sandbox.NetworkNone))
}
