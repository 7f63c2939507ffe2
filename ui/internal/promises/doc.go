// Package promises has the tests that compare the exported API, the command line, the
// MCP tools and the settings with the listings in testdata. After a deliberate change:
//
//	go test ./ui/internal/promises -update
//
// A line that this removes or alters breaks somebody's program or script.
package promises
