package main

import (
	"strings"
	"testing"
	"time"
)

func TestAFilmDrawsEachPieceOnceAndShowsItWhileItLasted(t *testing.T) {
	start := time.Now()
	var f film
	f.add(frame{at: start.Add(-time.Minute)})
	f.add(frame{at: start, pieces: []string{"<border/>", "<working/>"}, isPoster: true})
	f.add(frame{at: start.Add(4*time.Second - time.Millisecond), pieces: []string{"<border/>", "<torn/>"}})
	f.add(frame{at: start.Add(4 * time.Second), pieces: []string{"<border/>", "<landed/>"}})

	got, err := f.animate()
	if err != nil {
		t.Fatal(err)
	}
	group := func(poster, values, times, piece string) string {
		return `<g display="` + poster + `"><animate attributeName="display" calcMode="discrete" values="` + values +
			`" keyTimes="` + times + `" dur="8.0s" repeatCount="indefinite"/>` + piece + "</g>\n"
	}
	want := group("none", "none;inline", "0.0000;0.5000", "<landed/>") +
		group("inline", "inline;none", "0.0000;0.5000", "<working/>") +
		group("inline", "inline", "0.0000", "<border/>")
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAFilmNeedsItsPoster(t *testing.T) {
	var f film
	f.add(frame{at: time.Now(), pieces: []string{"<border/>"}})
	if _, err := f.animate(); err == nil || !strings.Contains(err.Error(), "-film") {
		t.Errorf("got %v", err)
	}
}
