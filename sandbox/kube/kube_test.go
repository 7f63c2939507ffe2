package kube_test

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/kube"
	"github.com/baton/baton/sandbox/providertest"
)

func options(t testing.TB) kube.Options {
	return kube.Options{
		Cluster: kube.Cluster{Kubeconfig: enginetest.Setting(t, "BATON_TEST_KUBE")}, Image: enginetest.Image,
		StateDir: t.TempDir(), RootsDir: t.TempDir(),
	}
}

func open(t testing.TB, opts kube.Options) *kube.Provider {
	t.Helper()
	p, err := kube.New(opts)
	enginetest.Must(t, err)
	return p
}

func TestEngineConformance(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Backend {
		var clock enginetest.Clock
		opts := options(t)
		opts.Now = clock.Now
		return providertest.Backend{Open: func() sandbox.Provider { return open(t, opts) }, Advance: clock.Advance}
	})
}

func kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return enginetest.Run(t, append([]string{"kubectl", "--kubeconfig", os.Getenv("BATON_TEST_KUBE"), "--cache-dir", t.TempDir()}, args...)...)
}

// inNamespace gives the test one of its own, which admits only restricted pods.
func inNamespace(t *testing.T) kube.Options {
	t.Parallel()
	opts := options(t)
	opts.Cluster.Namespace = strings.ToLower(rand.Text()[:10])
	kubectl(t, "create", "namespace", opts.Cluster.Namespace)
	kubectl(t, "label", "namespace", opts.Cluster.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	kubectl(t, "wait", "--for", "create", "--namespace", opts.Cluster.Namespace, "serviceaccount/default")
	return opts
}

func wantNoPods(t *testing.T, opts kube.Options) {
	t.Helper()
	if left := kubectl(t, "get", "pods", "--namespace", opts.Cluster.Namespace, "--output", "name"); left != "" {
		t.Errorf("the cluster still has %s", left)
	}
}

func apply(t *testing.T, manifest string) {
	file := filepath.Join(t.TempDir(), "manifest.yaml")
	enginetest.Must(t, os.WriteFile(file, []byte(manifest), 0o600))
	kubectl(t, "apply", "--filename", file)
}

func TestEnginePodIsAsAsked(t *testing.T) {
	opts := inNamespace(t)
	opts.RuntimeClass = opts.Cluster.Namespace
	_, err := open(t, opts).Create(t.Context(), sandbox.Spec{})
	enginetest.WantError(t, err, sandbox.ErrUnavailable, `RuntimeClass "`+opts.RuntimeClass+`" not found`)

	apply(t, "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: runc, metadata: {name: '"+opts.RuntimeClass+"'}}")
	sb := enginetest.Create(t, open(t, opts), sandbox.Spec{Resources: sandbox.Resources{MemoryBytes: 64 << 20, CPUs: 0.25}})
	got := kubectl(t, "get", "pods", "--namespace", opts.Cluster.Namespace, "--output", "jsonpath={.items[*].spec.runtimeClassName} {.items[*].spec.containers[*].resources.limits}")
	if limits := ` {"cpu":"250m","memory":"67108864"}`; got != opts.RuntimeClass+limits+limits {
		t.Errorf("the pod has %s", got)
	}
	enginetest.Sh(t, sb, "! grep -q serviceaccount /proc/mounts")
}

func TestEngineGivesUpOnAPodThatStaysPending(t *testing.T) {
	opts := inNamespace(t)
	var said string
	opts.StartTimeout, opts.Report = 5*time.Second, func(_ context.Context, status string) { said += status }
	_, err := open(t, opts).Create(t.Context(), sandbox.Spec{Resources: sandbox.Resources{CPUs: 4000}})
	enginetest.WantError(t, err, sandbox.ErrUnavailable, "still Pending after 5s (0/1 nodes are available: 1 Insufficient cpu")
	if !strings.Contains(said, "Insufficient cpu") {
		t.Errorf("it reported %q", said)
	}
	wantNoPods(t, opts)
}

func TestEngineEndsALostPod(t *testing.T) {
	var clock enginetest.Clock
	opts := inNamespace(t)
	opts.Now, opts.Grace = clock.Now, 3*time.Second
	enginetest.WantError(t, enginetest.EndsByItself(t, open(t, opts), opts.Grace), sandbox.ErrUnavailable, "ended by itself")
	kubectl(t, "wait", "--namespace", opts.Cluster.Namespace, "--for", "jsonpath={.status.phase}=Succeeded", "pods", "--all")
}

// withRoutes stands for a network plugin. Once there is a policy the node drops the pod's
// packets, until that is gone, and then runs the script after.
func withRoutes(t *testing.T, opts kube.Options, after string) *kube.Provider {
	namespace := opts.Cluster.Namespace
	opts.Report = func(_ context.Context, status string) {
		if !strings.HasPrefix(status, "Checking") {
			return
		}
		pod := strings.Fields(kubectl(t, "get", "pods", "--namespace", namespace, "--output", "jsonpath={.items[0].metadata.name} {.items[0].status.podIP}"))
		const script = `cache=$0 namespace=$1 pod=$2 address=$3
			on() { kubectl --kubeconfig "$BATON_TEST_KUBE" --cache-dir "$cache" --namespace "$namespace" wait --for "$1" "networkpolicy/$pod" && ip route "$2" blackhole "$address"; }
			on create add && on delete del && `
		plugin := exec.Command("sh", "-c", script+after, t.TempDir(), namespace, pod[0], pod[1])
		enginetest.Must(t, plugin.Start())
		t.Cleanup(func() { enginetest.Must(t, plugin.Wait()) })
	}
	return open(t, opts)
}

func TestEngineTakesNoOutageForANetworkPolicy(t *testing.T) {
	opts := inNamespace(t)
	_, err := withRoutes(t, opts, ":").Create(t.Context(), sandbox.Spec{Network: sandbox.NetworkNone})
	enginetest.WantError(t, err, sandbox.ErrUnsupported, "does not enforce it")
	wantNoPods(t, opts)
}

func TestEngineAllowsNetworkNoneOnlyWhereItIsEnforced(t *testing.T) {
	opts := inNamespace(t)
	namespace, none := opts.Cluster.Namespace, sandbox.Spec{Network: sandbox.NetworkNone}
	opts.Image = enginetest.GNU // Here bash connects, and in the other tests nc.
	enginetest.Create(t, withRoutes(t, opts, "on create add"), none)

	apply(t, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: open, namespace: '"+namespace+"'}, spec: {podSelector: {}, egress: [{}]}}")
	_, err := open(t, opts).Create(t.Context(), none)
	enginetest.WantError(t, err, sandbox.ErrUnsupported, "policy open would let traffic through")
}

// The plugin is found by a PATH that is not this process's, as gke-gcloud-auth-plugin is for the supervisor.
func TestEngineLogsInThroughAPlugin(t *testing.T) {
	t.Parallel()
	opts, home := options(t), t.TempDir()
	config, err := os.ReadFile(opts.Cluster.Kubeconfig)
	enginetest.Must(t, err)
	login := regexp.MustCompile(`token: "(\w+)"`).FindStringSubmatch(string(config))
	const version = "client.authentication.k8s.io/v1"
	for name, content := range map[string]string{
		"token":  `{"apiVersion":"` + version + `","kind":"ExecCredential","status":{"token":"` + login[1] + `"}}`,
		"plugin": "#!/bin/sh\ncat \"$HOME/token\"",
		"config": strings.Replace(string(config), login[0], "exec: {apiVersion: "+version+", command: plugin, interactiveMode: IfAvailable}", 1),
	} {
		enginetest.Must(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o700))
	}
	opts.Cluster = kube.Cluster{Kubeconfig: filepath.Join(home, "config"), Path: home + ":/bin", Home: home}
	enginetest.Sh(t, enginetest.Create(t, open(t, opts), sandbox.Spec{}), "true")

	opts.Cluster.Context = "prod"
	_, err = kube.New(opts)
	enginetest.WantError(t, err, sandbox.ErrUnavailable, `no context "prod": choose one of test`)
}

func BenchmarkCommand(b *testing.B) {
	opts := options(b)
	sb := enginetest.Create(b, open(b, opts), sandbox.Spec{})
	pod := strings.TrimSpace(kubectl(b, "get", "pods", "--selector", "baton.sandbox="+sb.ID(), "--output", "name"))
	enginetest.Beside(b, sb, "kubectl", "--kubeconfig", opts.Cluster.Kubeconfig, "--cache-dir", b.TempDir(), "exec", pod, "--", "true")
}
