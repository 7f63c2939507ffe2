package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// withMadeUpProvider has the user run a baton whose source has one more file, and two more lines.
func (u *user) withMadeUpProvider() {
	root, err := filepath.Abs(moduleRoot)
	u.must(err)
	dir := u.TempDir()
	replace := map[string]string{root + "/agents/internal/backend/madeup.go": root + "/agents/internal/e2e/testdata/madeup.go"}
	for file, line := range map[string]string{
		"config/capabilities.go":            `{Name: "made-up", keys: "env region"},`,
		"agents/internal/backend/driver.go": `"made-up": madeUpDriver,`,
	} {
		source, err := os.ReadFile(filepath.Join(root, file))
		u.must(err)
		edited := filepath.Join(dir, filepath.Base(file))
		u.must(os.WriteFile(edited, []byte(strings.Replace(string(source), ",\n}", ",\n"+line+"\n}", 1)), 0o600)) // Each file begins with its list.
		replace[filepath.Join(root, file)] = edited
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	u.must(err)
	u.must(os.WriteFile(dir+"/overlay.json", overlay, 0o600))
	binary := filepath.Join(u.temp, "baton")
	if out, err := exec.Command("go", "build", "-overlay", dir+"/overlay.json", "-o", binary, moduleRoot).CombinedOutput(); err != nil {
		u.Fatalf("go build: %v\n%s", err, out)
	}
	u.runsBinary(binary)
}

func TestAProviderTakesOneFileAndTwoLines(t *testing.T) {
	u := newUser(t)
	u.withMadeUpProvider()
	u.contains(u.ok("new", "--help"), " or made-up")
	u.contains(u.ok("doctor", "--json"), `"made-up"`, "region north")

	u.settings("[providers.made-up]\nimage = 'debian'")
	u.start("", "new", "api").exits(1, "[providers.made-up] has env and region")
	u.settings("provider = 'made-up'\n[providers.made-up]\nregion = 'south'")
	u.start("", "new", "api", "--image", "debian").exits(1, "the made-up provider runs this host's programs, and takes no image")
	u.write("baton.toml", "[sandbox]\nmemory = '1GB'\n[agents.coder]")
	u.start("", "config", "check", "baton.toml").exits(1, "the made-up provider sets no limits")

	u.ok("new", "api")
	u.start("", "exec", "api", "--", "true").exits(125, consent)
	u.ok("allow", "api", consent)
	u.settings("")
	u.ok("server", "restart")
	u.ok("attach", "api", "coder")
	u.ok("turn", "api", "coder", "--", "sh", "-c", "echo $REGION >region")
	if got, provider := u.read("region"), u.show().Provider; got != "south\n" || provider != "made-up" {
		t.Errorf("the command of the provider %q ran in the region %q", provider, got)
	}
}
