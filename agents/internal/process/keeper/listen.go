package keeper

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"time"
)

// acceptAgain is how long a keeper that has run out of descriptors waits.
const acceptAgain = 100 * time.Millisecond

// listenInherited accepts links on the socket that the launcher made.
func (k *keeper) listenInherited() error {
	file := os.NewFile(listenerFD, k.socket)
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	go k.accept(listener)
	return nil
}

// listenAgain makes the socket anew if somebody has deleted it. If that fails, the
// supervisor that asked for it finds no socket, and says so.
func (k *keeper) listenAgain() {
	if _, err := os.Lstat(k.socket); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: k.socket, Net: "unix"}); err == nil {
		go k.accept(listener)
	}
}

func (k *keeper) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(acceptAgain)
		} else if link, ok := conn.(*net.UnixConn); ok {
			k.events <- func() { k.greet(link, func() {}) }
		}
	}
}
