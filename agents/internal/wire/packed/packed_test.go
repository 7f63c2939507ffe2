package packed_test

import (
	"bytes"
	"errors"
	"flag"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire/packed"
)

// TestMain seeds the properties. The flags -rapid.seed and -rapid.checks go further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func arrives[T any](t *rapid.T, sent T) {
	for _, agreed := range []bool{true, false} {
		var line bytes.Buffer
		var got T
		stream := packed.NewStream(&line, &line, agreed)
		if err := stream.Encode(&sent); err != nil {
			t.Fatal(err)
		}
		cut := bytes.Clone(line.Bytes()[:line.Len()-2])
		if err := stream.Decode(&got); err != nil || !reflect.DeepEqual(got, sent) {
			t.Fatalf("packed: %v; got %+v, %v", agreed, got, err)
		}
		if packed.NewStream(bytes.NewReader(cut), nil, agreed).Decode(new(T)) == nil {
			t.Fatalf("packed: %v; a part of a value was taken for all of it", agreed)
		}
	}
}

func TestInputAndFramesArriveAsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input, frame := rapid.Make[control.Input]().Draw(t, "input"), rapid.Make[control.Frame]().Draw(t, "frame")
		input.Paste = strings.Repeat(input.Paste, 500)
		if len(frame.Rows) == 0 {
			frame.Rows = nil
		}
		arrives(t, input)
		arrives(t, frame)
	})
}

func TestAnotherLayoutIsAnotherProtocol(t *testing.T) {
	seen := map[string]bool{}
	for _, value := range []any{struct{ A, B int }{}, struct{ B, A int }{}, struct{ A int }{}, struct{ A *int }{}, struct{ A *bool }{}} {
		if seen[packed.Protocol(value)] {
			t.Errorf("%T has the protocol of another", value)
		}
		seen[packed.Protocol(value)] = true
	}
}
