package kube

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/baton/baton/sandbox"
)

// A Cluster is one namespace of one cluster, and the way to log in there.
type Cluster struct {
	// Kubeconfig is one file or several, as in KUBECONFIG.
	Kubeconfig string `json:"kubeconfig"`
	Context    string `json:"context"`
	Namespace  string `json:"namespace"`
	// Path and Home are for a credential plugin, such as gke-gcloud-auth-plugin.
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
		if !filepath.IsAbs(file) {
			files[i] = filepath.Join(getenv("PWD"), file)
		}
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

func (c Cluster) restConfig() (*rest.Config, error) {
	loaded, err := c.load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, loaded.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, sandbox.Unavailablef("the context %s in %s: %s", c.Context, c.Kubeconfig, err.Error())
	}
	config.UserAgent, config.WarningHandler = "baton", rest.NoWarnings{}
	// The process that runs the plugin may have no environment, and its stdin is a command's.
	if plugin := config.ExecProvider; plugin != nil {
		path, home := cmp.Or(c.Path, os.Getenv("PATH")), cmp.Or(c.Home, os.Getenv("HOME"))
		if found, err := (sandbox.HostCommand{Args: []string{plugin.Command}, Env: []string{"PATH=" + path}, Dir: "/"}).LookPath(); err == nil {
			plugin.Command = found
		}
		plugin.Env = append([]clientcmdapi.ExecEnvVar{{Name: "PATH", Value: path}, {Name: "HOME", Value: home}}, plugin.Env...)
		plugin.StdinUnavailable = true
	}
	return config, nil
}
