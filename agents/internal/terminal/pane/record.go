package pane

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
	"unicode/utf8"
)

// A recording is an asciicast file of version 2: a header, and then an event a line.
// A nil recording records nothing.
type recording struct {
	file  *os.File
	began time.Time
	// partial is the start of a character whose end has not come.
	partial []byte
	err     error
}

// Record begins a recording with the screen as it is.
func (p *Pane) Record(path string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recording != nil {
		return fmt.Errorf("it is being recorded to %s already: stop that first", p.recording.file.Name())
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w: name a new file, in a folder that exists", err)
	}
	r := &recording{file: file, began: time.Now()}
	cols, rows := p.term.Size()
	const header = `{"version":2,"width":%d,"height":%d,"timestamp":%d,"env":{"TERM":"xterm-256color"}}` + "\n"
	_, r.err = fmt.Fprintf(file, header, cols, rows, r.began.Unix())
	r.output(p.term.Repaint())
	p.recording = r
	return nil
}

// Recording returns the file that the pane is recorded to, if any.
func (p *Pane) Recording() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recording == nil {
		return ""
	}
	return p.recording.file.Name()
}

// StopRecording completes the recording and returns its file, or "" if there was none.
func (p *Pane) StopRecording() (path string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.recording
	p.recording = nil
	if r == nil {
		return "", nil
	}
	if err := cmp.Or(r.err, r.file.Close()); err != nil {
		return r.file.Name(), fmt.Errorf("the recording was cut short: %w", err)
	}
	return r.file.Name(), nil
}

func (r *recording) output(data []byte) {
	if r == nil {
		return
	}
	data = append(r.partial, data...)
	whole := len(data)
	for start := len(data) - 1; start >= max(len(data)-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(data[start]) {
			if !utf8.FullRune(data[start:]) {
				whole = start
			}
			break
		}
	}
	r.event("o", string(data[:whole]))
	r.partial = slices.Clone(data[whole:])
}

func (r *recording) resize(cols, rows int) {
	if r != nil {
		r.event("r", fmt.Sprintf("%dx%d", cols, rows))
	}
}

func (r *recording) event(code, text string) {
	if r.err == nil && text != "" {
		quoted, _ := json.Marshal(text) // A string always encodes.
		_, r.err = fmt.Fprintf(r.file, "[%.6f,%q,%s]\n", time.Since(r.began).Seconds(), code, quoted)
	}
}
