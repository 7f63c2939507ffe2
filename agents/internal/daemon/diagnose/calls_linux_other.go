//go:build linux && !amd64

package diagnose

var olderCalls map[int]call
