package unixsock

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A keeper's death is proved by these two errors.
func TestADialSaysWhyNobodyAnswers(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := Dial("s"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no socket: %v", err)
	}
	must(Listen("s")).Close()
	if _, err := Dial("s"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("with no listener: %v", err)
	}
}

func TestADescriptorTravelsAndNoneIsInherited(t *testing.T) {
	t.Chdir(t.TempDir())
	listener := must(Listen("s"))
	client := must(Dial("s"))
	server := must(Accept(listener))
	ours, theirs, err := Pair()
	if err = errors.Join(err, Send(server, 7, int(theirs.Fd()))); err != nil {
		t.Fatal(err)
	}
	got := must(Receive(client))
	if got.Byte != 7 || len(got.Files) != 1 || got.Lost {
		t.Fatalf("received %+v", got)
	}
	received := must(Adopt(must(unix.Dup(got.Files[0]))))
	if err := Send(received, 8); err != nil || must(Receive(ours)).Byte != 8 {
		t.Errorf("the descriptor is another: %v", err)
	}
	for i, file := range []*os.File{listener, client, server, ours, theirs, received, os.NewFile(uintptr(got.Files[0]), "")} {
		if must(unix.FcntlInt(file.Fd(), unix.F_GETFD, 0))&unix.FD_CLOEXEC == 0 {
			t.Errorf("a child would inherit file %d", i)
		}
		file.Close()
	}
}

func TestAWaitEnds(t *testing.T) {
	ours, theirs, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	defer ours.Close()
	_ = ours.SetReadDeadline(time.Now())
	if _, err := Receive(ours); !os.IsTimeout(err) {
		t.Errorf("at the deadline: %v", err)
	}
	_ = ours.SetReadDeadline(time.Time{})
	theirs.Close()
	if _, err := Receive(ours); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}
