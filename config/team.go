package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// ErrNoTeam is a file that names no agents, as a settings file does not.
var ErrNoTeam = errors.New("it describes no team")

// Team is the content of a baton.toml, with defaults filled in. Its lists are in
// the order of the file.
type Team struct {
	// Path is the file's, and Digest the SHA-256 of the very bytes that were read.
	Path, Digest string

	Sandbox  TeamSandbox
	Agents   []TeamAgent
	Services []TeamService
	Steps    []TeamStep
}

// TeamSandbox is the [sandbox] table.
type TeamSandbox struct {
	// Dir is absolute, with links resolved.
	Name, Dir string
	// Provider, Image and Limits are empty where the file leaves them to the settings.
	Provider, Image string
	Limits
	Copy bool
	// TTL is zero if the file leaves it to the settings.
	TTL  time.Duration
	Line int
}

// WithDefaults returns the team with the settings' provider if it names none,
// and as a copy if that provider cannot work in place.
func (t Team) WithDefaults(settings Settings) Team {
	t.Sandbox.Provider = cmp.Or(t.Sandbox.Provider, settings.Provider)
	t.Sandbox.Copy = t.Sandbox.Copy || ProviderCan(t.Sandbox.Provider).CopyOnly
	return t
}

// TeamAgent is an [agents.NAME] table.
type TeamAgent struct {
	Name, Profile              string
	ReadOnly, AllowShell, Gate bool
	// Command runs in the agent's own pane. With a Profile, it is added to that
	// profile's command if it begins with a flag, and otherwise replaces it.
	Command []string
	// Draft gives it a draft. With Review its finished work waits for the user, and otherwise lands by itself.
	Draft, Review bool
	// Check is a shell line that must exit 0 before the draft lands. CheckTimeout is zero if the file sets none.
	Check        string
	CheckTimeout time.Duration
	Line         int
}

// TeamService is a [services.NAME] table: a pane of the operator's, outside the lock.
type TeamService struct {
	Name    string
	Command []string
	Line    int
}

// TeamStep is a [steps.NAME] table. It runs Command, or else the agent's profile.
type TeamStep struct {
	Name, Agent, Prompt string
	// Pane is where it runs.
	Pane    string
	Command []string
	// After names the steps that must succeed first.
	After   []string
	Timeout time.Duration
	Line    int
}

// LoadTeam reads and checks a team file. It runs nothing.
func LoadTeam(path string) (Team, error) {
	path, err := filepath.Abs(expand(path))
	if err != nil {
		return Team{}, err
	}
	// The file's own link stays, since its paths are relative to where it was found.
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return Team{}, err
	}
	path = filepath.Join(dir, filepath.Base(path))
	data, err := os.ReadFile(path)
	if err != nil {
		return Team{}, err
	}
	r := teamReader{document: newDocument[teamFile](path, data), team: Team{Path: path, Digest: fmt.Sprintf("%x", sha256.Sum256(data))}}
	if err := r.read(); err != nil {
		return Team{}, err
	}
	return r.team, nil
}
