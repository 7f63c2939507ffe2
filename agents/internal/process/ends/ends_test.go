package ends

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestBothEndsAreKeptHoweverTheyAreWritten(t *testing.T) {
	const text = "0123456789abcdefghijklmnopqrstuvwxyz"
	for length := range len(text) + 1 {
		for piece := 1; piece <= len(text); piece++ {
			b, written := Buffer{Limit: 10}, text[:length]
			for p := range slices.Chunk([]byte(written), piece) {
				_, _ = b.Write(p)
			}
			got := string(b.Bytes())
			ok := got == written
			if length > b.Limit {
				ok = strings.HasPrefix(got, fmt.Sprintf("01234\n[… %d bytes ", length-b.Limit)) &&
					strings.HasSuffix(got, "]\n"+written[length-5:])
			}
			if !ok {
				t.Fatalf("%d bytes in pieces of %d: %q", length, piece, got)
			}
		}
	}
}
