package proc

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatWaitsForAFileDescriptor(t *testing.T) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	allow := func(files uint64) {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: files, Max: limit.Max}); err != nil {
			t.Error(err)
		}
	}
	self := os.Getpid()
	Alive(self) // The runtime needs descriptors of its own for the first file that it opens.
	for name, test := range map[string]struct {
		isRight func() bool
		waits   bool
	}{
		"Alive":   {func() bool { return Alive(self) }, true},
		"Args":    {func() bool { return len(Args(self)) > 0 }, true},
		"Stopped": {func() bool { return !Stopped(self) }, false},
		"OwnPID":  {func() bool { return OwnPID(self) == self }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			allow(0)
			time.AfterFunc(time.Second, func() { allow(limit.Cur) })
			right, waited := test.isRight(), time.Since(began) > 0
			allow(limit.Cur)
			if !right || waited != test.waits {
				t.Errorf("%s: the answer was right: %v; it waited: %v", name, right, waited)
			}
		})
	}
}
