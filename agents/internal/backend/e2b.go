package backend

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/e2b"
)

// e2bAccount is what the driver keeps in Setup.Own.
type e2bAccount struct {
	Endpoint e2b.Endpoint `json:"endpoint"`
	// KeyMark is a few bits of a hash of the API key, which makes the setups of two E2B teams differ. Sandboxes with equal
	// setups share one environment, so one team's key would otherwise replace the other's, whose sandboxes would look expired.
	KeyMark string `json:"key_mark"`
}

var e2bDriver = driver{
	complete: func(s *Setup, wanted config.Provider, env []string) error {
		getenv := func(name string) string { return environ.Get(env, name) }
		endpoint, err := e2b.Endpoint{}.Complete(getenv)
		if err != nil {
			return err
		}
		sum := sha256.Sum256([]byte(strings.TrimSpace(getenv("E2B_API_KEY"))))
		own, err := json.Marshal(e2bAccount{Endpoint: endpoint, KeyMark: fmt.Sprintf("%x", sum[:3])})
		s.Image, s.Own = cmp.Or(wanted.Image, e2b.DefaultTemplate), string(own)
		return err
	},
	open: func(s Site) (sandbox.Provider, error) {
		account, err := e2bAccountOf(s.Setup)
		if err != nil {
			return nil, fmt.Errorf("the sandbox's record of E2B's address is damaged: %w", err)
		}
		return e2b.New(e2b.Options{
			RootsDir: s.RootsDir, StateDir: s.stateDir(), GenerateID: s.generateID(),
			Endpoint: account.Endpoint, HostEnv: s.HostEnv, Template: s.Image, Report: report, Warn: warn,
		})
	},
	place: func(s Setup) string {
		account, _ := e2bAccountOf(s) // Opening it says what is wrong.
		return account.Endpoint.APIURL
	},
}

func e2bAccountOf(s Setup) (account e2bAccount, err error) {
	err = json.Unmarshal([]byte(s.Own), &account)
	return account, err
}
