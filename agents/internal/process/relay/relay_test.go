package relay

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
)

// homeVariable makes the test binary a relay for its arguments, since only a process of its own can die of a signal.
const homeVariable = "BATON_TEST_RELAY_HOME"

func TestMain(m *testing.M) {
	if home := os.Getenv(homeVariable); home != "" {
		os.Exit(relayOnHost(home, os.Args[1:]))
	}
	m.Run()
}

// relayOnHost reports the start itself, as the relay of a container does.
func relayOnHost(home string, args []string) (exitCode int) {
	site := backend.Site{Setup: backend.Host(), Paths: config.PathsIn(home), RootsDir: filepath.Join(home, "roots"), HostCommands: true}
	provider, err := site.Open()
	if err != nil {
		panic(err)
	}
	sb, err := provider.Create(context.Background(), sandbox.Spec{})
	if err != nil {
		panic(err)
	}
	cmd := sandbox.Command{Args: args, Env: []string{"PATH=" + os.Getenv("PATH")}}
	return (&relay{order: order{Site: site, Sandbox: sb.ID()}, cmd: cmd, report: keeper.OpenReport(false)}).run()
}

func TestARelayOutlivesAReaderThatLeavesBeforeTheStartIsReported(t *testing.T) {
	reader, stdout := pipe(t)
	reader.Close()
	said, stderr := pipe(t)
	heard, report := pipe(t)
	fill(t, report) // This holds the relay at its report of the start.

	// The word comes only once the relay has passed on more than a pipe holds.
	cmd := exec.CommandContext(t.Context(), os.Args[0], "sh", "-c", "head -c 4000000 /dev/zero && echo through >&2; exit 7")
	cmd.Env = append(os.Environ(), homeVariable+"="+t.TempDir())
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdout, stderr, []*os.File{report}
	must(t, cmd.Start())
	must(t, errors.Join(stderr.Close(), report.Close()))

	word := make([]byte, len("through"))
	_, _ = io.ReadFull(said, word) // It stays empty if the relay has died.
	_, _ = io.Copy(io.Discard, heard)
	if err := cmd.Wait(); string(word) != "through" || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("the program said %q, and the relay ended with %v", word, err)
	}
}

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

// fill makes the next write to a pipe wait for its reader.
func fill(t *testing.T, writer *os.File) {
	t.Helper()
	fd := int(writer.Fd())
	must(t, syscall.SetNonblock(fd, true))
	for {
		if _, err := syscall.Write(fd, []byte{0}); errors.Is(err, syscall.EAGAIN) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	must(t, syscall.SetNonblock(fd, false))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
