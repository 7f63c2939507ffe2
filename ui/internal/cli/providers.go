package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
)

// providerFlags adds the flags that say what a sandbox is made with.
func providerFlags(cmd *cobra.Command, provider *string, network *sandbox.Network, container *control.ContainerOptions, consent *bool) {
	flags := cmd.Flags()
	flags.BoolVar(consent, consentFlag, false, "let it run commands on this host, with no isolation")
	flags.StringVar(provider, "provider", "", "the `NAME` of what makes it: local, bwrap, docker or kube (default local, or provider in config.toml)")
	flags.Func("network", "the `POLICY`, full or none; one that the provider cannot enforce is refused", func(text string) error {
		if *network = sandbox.Network(text); *network != sandbox.NetworkFull && *network != sandbox.NetworkNone {
			return usagef("use full or none")
		}
		return nil
	})
	flags.StringVar(&container.Image, "image", "", "the `IMAGE` for docker or kube (default debian:stable-slim)")
	flags.Func("memory", "the most memory for docker or kube, as a `SIZE` such as 2GB", func(text string) (err error) {
		container.MemoryBytes, err = config.ParseMemory(text)
		return err
	})
	flags.Func("cpus", "the most cores for docker or kube, as a `NUMBER` such as 0.5", func(text string) (err error) {
		container.CPUs, err = config.ParseCPUs(text)
		return err
	})
	flags.StringVar(&container.Context, "context", "", "the kubeconfig's context, by `NAME` (default its current one)")
	flags.StringVar(&container.Namespace, "namespace", "", "the pod's namespace, by `NAME` (default the context's)")
	flags.StringVar(&container.RuntimeClass, "runtime-class", "", "the pod's runtime class, by `NAME`, such as gvisor")
	for flag, words := range map[string][]string{"provider": config.ProviderNames(), "network": {string(sandbox.NetworkFull), string(sandbox.NetworkNone)}} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	}
}
