package launch

import (
	"strings"
	"testing"
	"testing/iotest"
)

func TestCaptureKeepsBothEndsAndStallsNoSurvivor(t *testing.T) {
	capture, err := NewCapture(10)
	must(t, err)
	defer capture.Input.Close()
	flood := strings.Repeat(".", 1<<20) // It is more than a pipe holds.
	_, err = capture.Input.WriteString("first" + flood + "final")
	must(t, err)
	kept := string(capture.Finish())
	equal(t, kept, strings.HasPrefix(kept, "first\n[… 1048576 bytes") && strings.HasSuffix(kept, "]\nfinal"), true)

	_, err = capture.Input.WriteString(flood)
	must(t, err)
}

func TestCaptureFindsAnEndThatComesInPieces(t *testing.T) {
	capture := Capture{end: []byte("END")}
	output := iotest.OneByteReader(strings.NewReader("the EN of it" + "END" + "a survivor's"))
	equal(t, "the output", string(capture.read(output, 100)), "the EN of it")
}
