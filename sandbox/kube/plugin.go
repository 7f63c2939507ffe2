package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	protocolv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/baton/baton/sandbox/internal/hostenv"
)

// pluginLogin runs a credential plugin. The protocol's versions v1 and v1beta1 have the same fields.
func pluginLogin(config *rest.Config, env hostenv.Env) (login, error) {
	plugin := config.ExecProvider
	if plugin.InteractiveMode == clientcmdapi.AlwaysExecInteractiveMode {
		return login{}, errors.New("its plugin always needs a terminal, and baton has none for it: set interactiveMode to IfAvailable")
	}
	var request protocolv1.ExecCredential
	request.Kind, request.APIVersion = "ExecCredential", plugin.APIVersion
	if plugin.ProvideClusterInfo {
		cluster, err := rest.ConfigToExecCluster(config)
		request.Spec.Cluster = new(protocolv1.Cluster)
		if err == nil {
			err = protocolv1.Convert_clientauthentication_Cluster_To_v1_Cluster(cluster, request.Spec.Cluster, nil)
		}
		if err != nil {
			return login{}, err
		}
	}
	info, err := json.Marshal(request)
	env = append(slices.Clip(env), "KUBERNETES_EXEC_INFO="+string(info))
	for _, variable := range plugin.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	return login{
		id:   fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", plugin.Command, plugin.Args, env))),
		name: "the plugin " + plugin.Command,
		get:  func(ctx context.Context) (credential, error) { return runPlugin(ctx, plugin, env) },
	}, err
}

func runPlugin(ctx context.Context, plugin *clientcmdapi.ExecConfig, env hostenv.Env) (none credential, _ error) {
	program, err := env.Program(ctx, plugin.Command, plugin.Args...)
	if err != nil {
		if hint := strings.Join(strings.Fields(plugin.InstallHint), " "); hint != "" {
			err = fmt.Errorf("%w. %s", err, hint)
		}
		return none, err
	}
	output, err := program.Output()
	if err != nil {
		return none, err
	}
	var answer protocolv1.ExecCredential
	if yaml.Unmarshal(output, &answer) != nil || answer.Status == nil || answer.Status.Token+answer.Status.ClientCertificateData == "" {
		return none, errors.New("it printed no credential") // The decoder's error may quote a secret.
	}
	if answer.APIVersion != plugin.APIVersion {
		return none, fmt.Errorf("it speaks %.60q, and the kubeconfig %s", answer.APIVersion, plugin.APIVersion)
	}
	given := answer.Status
	got := credential{token: given.Token, cert: []byte(given.ClientCertificateData), key: []byte(given.ClientKeyData)}
	if given.ExpirationTimestamp != nil {
		got.expiry = given.ExpirationTimestamp.Time
	}
	return got, nil
}
