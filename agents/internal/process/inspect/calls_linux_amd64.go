package inspect

import "golang.org/x/sys/unix"

// olderCalls are those that arm64 and later architectures never had.
var olderCalls = map[int]call{
	unix.SYS_OPEN: callOpen, unix.SYS_PAUSE: callSleep,
	unix.SYS_POLL: callPoll, unix.SYS_SELECT: callSelect, unix.SYS_EPOLL_WAIT: callEpoll,
}
