package docker_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/providertest"
)

func options(t testing.TB) docker.Options {
	return docker.Options{
		Endpoint: docker.Endpoint{Host: enginetest.Setting(t, "BATON_TEST_DOCKER")}, Image: enginetest.Image,
		StateDir: t.TempDir(), RootsDir: t.TempDir(),
	}
}

func open(t testing.TB, opts docker.Options) *docker.Provider {
	t.Helper()
	p, err := docker.New(opts)
	enginetest.Must(t, err)
	return p
}

func TestEngineConformance(t *testing.T) {
	for _, inPlace := range []bool{true, false} {
		t.Run(map[bool]string{true: "InPlace", false: "Copy"}[inPlace], func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Backend {
				var clock enginetest.Clock
				opts := options(t)
				if opts.Now = clock.Now; inPlace {
					opts.RootDir = t.TempDir()
				} else { // The cluster's tests have a copy on BusyBox.
					opts.Image = enginetest.GNU
				}
				return providertest.Backend{Open: func() sandbox.Provider { return open(t, opts) }, Advance: clock.Advance}
			})
		})
	}
}

func cli(t testing.TB, args ...string) string {
	return enginetest.Run(t, append([]string{"docker", "--host", os.Getenv("BATON_TEST_DOCKER")}, args...)...)
}

func nameOf(t testing.TB, sb sandbox.Sandbox) string {
	return strings.TrimSpace(cli(t, "ps", "--all", "--filter", "label=baton.sandbox="+sb.ID(), "--format", "{{.Names}}"))
}

func TestEngineTakesTheNetworkAndPrivilegesAway(t *testing.T) {
	t.Parallel()
	sb := enginetest.Create(t, open(t, options(t)), sandbox.Spec{Network: sandbox.NetworkNone, Resources: sandbox.Resources{MemoryBytes: 64 << 20}})
	const script = `ls /sys/class/net; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>&-`
	for _, readOnly := range []bool{false, true} {
		result, err := sandbox.Run(t.Context(), sb, sandbox.Command{Script: script, ReadOnly: readOnly})
		if want := "lo\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\n67108864\n"; err != nil || string(result.Stdout) != want {
			t.Errorf("read-only %v: got %q, %v", readOnly, result.Stdout, err)
		}
	}
	for name := range strings.FieldsSeq(nameOf(t, sb)) { // The test's engine has no network to give in any case.
		if mode := cli(t, "inspect", "--format", "{{.HostConfig.NetworkMode}}", name); mode != "none\n" {
			t.Errorf("%s has the network %q", name, mode)
		}
	}
}

func TestEngineEndsALostContainerAndKeepsItsFiles(t *testing.T) {
	t.Parallel()
	var clock enginetest.Clock
	opts := options(t)
	opts.Now, opts.Grace = clock.Now, 3*time.Second
	provider := open(t, opts)
	enginetest.WantError(t, enginetest.EndsByItself(t, provider, opts.Grace), sandbox.ErrUnavailable, "was stopped")

	live, err := provider.List(t.Context())
	enginetest.Must(t, err)
	sb, err := provider.Reopen(t.Context(), live[0].ID, sandbox.Spec{})
	enginetest.Must(t, err)
	enginetest.Sh(t, sb, "echo unread >a")
	clock.Advance(time.Hour)
	enginetest.Create(t, provider, sandbox.Spec{})
	if name := nameOf(t, sb); name != "" {
		t.Errorf("%s has expired, and is still there", name)
	}
	sb, err = provider.Reopen(t.Context(), sb.ID(), sandbox.Spec{})
	enginetest.Must(t, err)
	if got := enginetest.Sh(t, sb, "cat a"); got != "unread\n" {
		t.Errorf("a holds %q", got)
	}
}

func TestEngineRefillsAWorkspaceVolumeThatWasDeleted(t *testing.T) {
	t.Parallel()
	provider := open(t, options(t))
	sb := enginetest.Create(t, provider, sandbox.Spec{})
	for _, content := range []string{"first", "kept"} {
		enginetest.Must(t, sb.WriteFile(t.Context(), "d/a", strings.NewReader(content), sandbox.WriteOptions{}))
	}
	name := nameOf(t, sb)
	cli(t, "kill", name)
	cli(t, "rm", "--force", name)
	cli(t, "volume", "rm", name+"-workspace")
	sb, err := provider.Reopen(t.Context(), sb.ID(), sandbox.Spec{})
	enginetest.Must(t, err)
	if got := enginetest.Sh(t, sb, "cat d/a"); got != "kept" {
		t.Errorf("d/a holds %q", got)
	}
}

// serveImage is a registry on loopback with one image, whose layer comes slowly until hurry is closed.
// With a password, it serves only the user me.
func serveImage(t *testing.T, hurry <-chan struct{}, password string) (name string) {
	busybox, err := os.ReadFile("/bin/busybox")
	enginetest.Must(t, err)
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for name, content := range map[string][]byte{"bin/sh": busybox, "unique": []byte(rand.Text())} {
		enginetest.Must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err = archive.Write(content)
		enginetest.Must(t, err)
	}
	enginetest.Must(t, archive.Close())
	digest := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	config := fmt.Appendf(nil, `{"os":"linux","architecture":%q,"config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(layer.Bytes()))
	const oci = "application/vnd.oci.image."
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":{"mediaType":%q,"size":%d,"digest":%q},"layers":[{"mediaType":%q,"size":%d,"digest":%q}]}`,
		oci+"manifest.v1+json", oci+"config.v1+json", len(config), digest(config), oci+"layer.v1.tar", layer.Len(), digest(layer.Bytes()))

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, given, _ := r.BasicAuth(); {
		case password != "" && (user != "me" || given != password):
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"log in"}]}`, http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/manifests/"):
			w.Header().Set("Content-Type", oci+"manifest.v1+json")
			_, _ = w.Write(manifest)
		case strings.HasSuffix(r.URL.Path, digest(config)):
			_, _ = w.Write(config)
		case strings.HasSuffix(r.URL.Path, digest(layer.Bytes())):
			w.Header().Set("Content-Length", strconv.Itoa(layer.Len()))
			for i, b := range slices.Collect(slices.Chunk(layer.Bytes(), 16<<10)) {
				select { // Engines report only as bytes arrive, so until one has they trickle.
				case <-hurry:
				case <-time.After(time.Duration(min(i, 1)) * 100 * time.Millisecond):
				}
				_, _ = w.Write(b)
				_ = http.NewResponseController(w).Flush()
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/pulled:test"
}

func TestEnginePullsAndSaysHowFarItIs(t *testing.T) {
	t.Parallel()
	opts, heard := options(t), make(chan struct{})
	hear := sync.OnceFunc(func() { close(heard) })
	opts.Image = serveImage(t, heard, "")
	opts.Report = func(_ context.Context, status string) {
		if regexp.MustCompile(`^Pulling .*pulled:test: [\d.]+ [kM]B of [\d.]+ MB$`).MatchString(status) {
			hear()
		}
	}
	enginetest.Sh(t, enginetest.Create(t, open(t, opts), sandbox.Spec{}), "test -e /unique")
	select {
	case <-heard:
	default:
		t.Error("no progress was reported")
	}
}

func BenchmarkCommand(b *testing.B) {
	opts := options(b)
	sb := enginetest.Create(b, open(b, opts), sandbox.Spec{})
	enginetest.Beside(b, sb, "docker", "--host", opts.Endpoint.Host, "exec", nameOf(b, sb), "true")
}
