package track

import (
	"os"
	"os/exec"
	"testing"
)

// BenchmarkOpenForWriting is what every scan of a large tree pays, beside 300 idle processes.
func BenchmarkOpenForWriting(b *testing.B) {
	input, hold, err := os.Pipe()
	if err != nil {
		b.Fatal(err)
	}
	defer hold.Close()
	for range 300 {
		idler := exec.Command("cat")
		if idler.Stdin = input; idler.Start() != nil {
			b.Skip("this needs cat")
		}
		b.Cleanup(func() { _ = idler.Wait() })
	}
	for b.Loop() {
		if _, err := openForWriting(func(uint64) bool { return false }); err != nil {
			b.Fatal(err)
		}
	}
}
