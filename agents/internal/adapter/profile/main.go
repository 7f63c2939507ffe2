package profile

import (
	"encoding/json"
	"errors"
	"os"
)

// Main turns this process into an agent. args is the file that holds its Launch.
// It runs in the workspace, under the pane's keeper, in the user's environment.
func Main(args []string) error {
	if len(args) != 1 {
		return errors.New("an agent is started by baton itself")
	}
	data, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	_ = os.Remove(args[0])
	var launch Launch
	if err := json.Unmarshal(data, &launch); err != nil {
		return err
	}
	switch def := definitionOf(launch.Profile.Base); {
	case def.run != nil:
		return def.run(launch)
	case def.prepare != nil:
		return runCLI(def, launch)
	}
	command, err := launch.Profile.PlainCommand(launch.Task)
	if err != nil {
		return err
	}
	return become(command)
}
