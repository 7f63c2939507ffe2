package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/ui/internal/plain"
)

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
	flags.StringVar(&container.Image, "image", "", "the `IMAGE` for "+taking("image")+" (default debian:stable-slim)")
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
	policies := []string{string(sandbox.NetworkFull), string(sandbox.NetworkNone)}
	for flag, words := range map[string][]string{"provider": names, "network": policies} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	}
}

func isolatedProviders() string {
	return plain.List(config.ProvidersThat(func(can config.ProviderCapabilities) bool { return can.Isolated }), "and")
}

func copyOnlyProviders() string {
	return plain.List(config.ProvidersThat(func(can config.ProviderCapabilities) bool { return can.CopyOnly }), "or")
}
