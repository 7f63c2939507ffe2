//go:build linux && !amd64

package inspect

var olderCalls map[int]call
