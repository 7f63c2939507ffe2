package kube

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

// A Cluster is one namespace of one cluster, and the way to log in there.
type Cluster struct {
	// Kubeconfig is one file or several, as in KUBECONFIG.
	Kubeconfig string `json:"kubeconfig"`
	Context    string `json:"context"`
	Namespace  string `json:"namespace"`
	// Path and Home are for a credential plugin, such as gke-gcloud-auth-plugin. They win over those of HostEnv.
	Path string `json:"path,omitempty"`
	Home string `json:"home,omitempty"`
}

// Complete fills in what is empty, from the environment and the kubeconfig. The result
// names the same place even after `kubectl config use-context`.
func (c Cluster) Complete(getenv func(string) string) (Cluster, error) {
	if c.Kubeconfig != "" && c.Context != "" && c.Namespace != "" {
		return c, nil
	}
	c.Path, c.Home = cmp.Or(c.Path, getenv("PATH")), cmp.Or(c.Home, getenv("HOME"))
	files := filepath.SplitList(cmp.Or(c.Kubeconfig, getenv("KUBECONFIG"), filepath.Join(c.Home, ".kube", "config")))
	for i, file := range files {
		files[i] = hostenv.Absolute(file, getenv)
	}
	c.Kubeconfig = strings.Join(files, string(filepath.ListSeparator))
	config, err := c.load()
	if err != nil {
		return c, err
	}
	c.Context, c.Namespace = config.CurrentContext, cmp.Or(c.Namespace, config.Contexts[config.CurrentContext].Namespace, "default")
	return c, nil
}

// load reads the kubeconfig, and makes the chosen context its current one.
func (c Cluster) load() (*clientcmdapi.Config, error) {
	config, err := (&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(c.Kubeconfig)}).Load()
	if err != nil {
		return nil, sandbox.Unavailablef("%s: fix that file", err.Error())
	}
	name, known := cmp.Or(c.Context, config.CurrentContext), strings.Join(slices.Sorted(maps.Keys(config.Contexts)), ", ")
	switch {
	case config.Contexts[name] != nil:
		config.CurrentContext = name
		return config, nil
	case known == "":
		return nil, sandbox.Unavailablef("%s names no cluster: set KUBECONFIG to a file that does", c.Kubeconfig)
	case name == "":
		return nil, sandbox.Unavailablef("%s has no current context: choose one of %s", c.Kubeconfig, known)
	}
	return nil, sandbox.Unavailablef("%s has no context %.60q: choose one of %s", c.Kubeconfig, name, known)
}
