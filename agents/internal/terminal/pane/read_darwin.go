package pane

import "syscall"

func readReady(fd uintptr, buffer []byte) (int, error) { return syscall.Read(int(fd), buffer) }
