package backend

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachProviderEnforcesWhatItStates(t *testing.T) {
	names := config.ProviderNames()
	if len(names) != len(drivers) {
		t.Errorf("the providers are %q, and the drivers %q", names, slices.Sorted(maps.Keys(drivers)))
	}
	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	must(t, os.WriteFile(kubeconfig, []byte(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}]}`), 0o600))
	env := []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "DOCKER_HOST=unix://" + filepath.Join(home, "no-engine")}
	for _, name := range names {
		setup, err := Choose(wire.ProviderChoice{Name: name}, config.Settings{}, env)
		must(t, err)
		provider, err := Site{Setup: setup, Paths: config.PathsIn(home)}.Open()
		must(t, err)
		states, enforces := setup.Can(), provider.Capabilities()
		if states.Isolated != enforces.Isolated || states.Takes("memory") != enforces.Resources || states.Takes("cpus") != enforces.Resources {
			t.Errorf("%s states %+v, and enforces %+v", name, states, enforces)
		}
		if states.Takes("image") != (setup.Image != "") {
			t.Errorf("%s has the keys %q, and the default image %q", name, states.Keys(), setup.Image)
		}
	}
}

func TestAProviderOfALaterBatonRunsNothingHere(t *testing.T) {
	var setup Setup
	must(t, json.Unmarshal([]byte(`{"provider": "later"}`), &setup))
	if provider, err := (Site{Setup: setup}).Open(); provider != nil || err == nil || !setup.Can().Isolated {
		t.Errorf("it opens as %v, %v, and states %+v", provider, err, setup.Can())
	}
}
