package profile

import (
	_ "embed"
	"fmt"
)

//go:embed plugin.js
var pluginStart string

// writePlugin makes the script with which a CLI that has no hooks runs baton's.
func (s *start) writePlugin(source string) (path string, err error) {
	const constants = "const command = %s\nconst env = %s\nconst wentOn = %s\n%s%s"
	return s.write("baton.js", fmt.Appendf(nil, constants, encode(s.hookWords()), encode(s.hookEnv()), encode(wentOn), pluginStart, source))
}
