package profile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/agents/control"
)

// meterVariable names the file in which a launch's hooks keep its meter.
const meterVariable = "BATON_METER_FILE"

// launchFile returns the path at which one of a launch's hooks can leave something for the next.
func launchFile(name string) string {
	return filepath.Join(filepath.Dir(os.Getenv(meterVariable)), name)
}

// A transcript says how to read the record that a CLI keeps of a conversation, which has a JSON value on each line.
// No CLI documents that, so a line that has another form than expected counts for nothing.
type transcript struct {
	// marks are texts of which each line that matters has one. The other lines are not parsed.
	marks []string
	parse func(line []byte) entry
	// subagents returns the folder that holds the transcripts of a conversation's subagents. It is nil if their hooks name them.
	subagents func(p payload) string
	// lags means that the last answer may be written after the end hook has begun.
	lags bool
	// ownsAnswer means that only the transcript has the answer, and the end hook does not bring it.
	ownsAnswer bool
}

// An entry is what one line of a transcript tells.
type entry struct {
	at time.Time
	// call has no ID unless the line is about a request to the model.
	call modelCall
	// final means that the model has finished its answer.
	final bool
	// said is the model's text. Without a call, it goes on from the text of the last one.
	said string
	// sideline means that the line is a subagent's, or about a request that the CLI makes for itself.
	sideline bool
	// cost, if set, is what the conversation with the id session has cost so far.
	session string
	cost    *float64
}

// A modelCall is one request to the model. Several lines may tell of it, each with the count so far.
type modelCall struct {
	ID            string
	Input, Output int64
}

// recentCalls is how many calls are remembered, so that each is counted once.
const recentCalls = 256

// A meter adds up what a CLI has consumed since its launch. Each hook reads only what has been written since the last.
type meter struct {
	Total control.Usage
	// Files are the transcripts that are followed, by their paths, and Subagents a folder with more of them.
	Files     map[string]*bookmark
	Subagents string
	// Since is when the conversation was taken up. Older lines are copies, which a fork makes.
	Since  time.Time
	Recent []modelCall
	// Costs has each session's cost, as last heard.
	Costs map[string]float64
	// Answered means that the prompt's last call has been counted, and Priced that the status line has run since.
	// HasStatus means that it has run at all.
	Answered, Priced, HasStatus bool
	// Said is the text of the prompt's latest call.
	Said string

	format *transcript
}

// A bookmark is how far a transcript has been read.
type bookmark struct {
	Offset     int64
	OfSubagent bool
}

// withMeter lets change update the launch's meter, and returns the result. That is empty if
// the meter cannot be kept, which must not fail a hook.
func withMeter(file string, format *transcript, change func(*meter)) meter {
	if file == "" || format == nil {
		return meter{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(file + ".lock")
	defer lock.Close()
	if locked, _ := lock.TryLockContext(ctx, time.Millisecond); !locked {
		return meter{}
	}
	m := meter{Files: map[string]*bookmark{}, Costs: map[string]float64{}, format: format}
	before, _ := os.ReadFile(file)
	_ = json.Unmarshal(before, &m)
	m.catchUp()
	change(&m)
	// A CLI may kill a hook at any moment. The file need not outlast the machine, so it is not synced.
	after, staging := encode(m), file+".new"
	if bytes.Equal(before, after) {
		return m
	}
	if os.WriteFile(staging, after, 0o600) != nil || os.Rename(staging, file) != nil {
		return meter{}
	}
	return m
}

// readMeter returns the launch's meter, brought up to date with its transcripts.
func readMeter(file string, format *transcript) meter {
	return withMeter(file, format, func(*meter) {})
}

// usage returns nil while nothing is known.
func (m meter) usage() *control.Usage {
	if m.Total.InputTokens+m.Total.OutputTokens == 0 {
		return nil
	}
	return &m.Total
}

// follow bookmarks the transcript that a hook names at its present end, since earlier launches wrote what is there.
func (m *meter) follow(p payload, opensSession bool) {
	if p.Transcript == "" || p.Session == "" || m.Files[p.Transcript] != nil {
		return
	}
	if p.Subagent == "" {
		if opensSession { // The conversation before is dropped, since another agent may resume it.
			clear(m.Files)
		}
		m.Since = time.Now().Truncate(time.Millisecond)
		if m.format.subagents != nil {
			m.Subagents = m.format.subagents(p)
		}
		for _, path := range transcriptsIn(m.Subagents) {
			m.Files[path] = &bookmark{Offset: sizeOf(path), OfSubagent: true}
		}
	}
	m.Files[p.Transcript] = &bookmark{Offset: sizeOf(p.Transcript), OfSubagent: p.Subagent != ""}
}

func transcriptsIn(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".jsonl" {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// sizeOf is zero for anything but a regular file.
func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}

// catchUp counts what has been added to each transcript since its bookmark.
func (m *meter) catchUp() {
	for _, path := range transcriptsIn(m.Subagents) {
		if m.Files[path] == nil {
			m.Files[path] = &bookmark{OfSubagent: true}
		}
	}
	for path, mark := range m.Files {
		if size := sizeOf(path); size > mark.Offset {
			m.read(path, mark, size)
		} else {
			mark.Offset = size // A CLI may take lines back.
		}
	}
}

// read counts a transcript's lines from mark up to size. It leaves a line that has no end yet for the next hook.
func (m *meter) read(path string, mark *bookmark, size int64) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	lines := bufio.NewReaderSize(io.NewSectionReader(file, mark.Offset, size-mark.Offset), 256<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		mark.Offset += int64(len(line))
		if slices.ContainsFunc(m.format.marks, func(mark string) bool { return bytes.Contains(line, []byte(mark)) }) {
			m.take(m.format.parse(line), mark.OfSubagent)
		}
	}
}

func (m *meter) take(e entry, ofSubagent bool) {
	if e.cost != nil {
		m.price(e.session, *e.cost)
	}
	if e.at.Before(m.Since) {
		return
	}
	if e.call.ID != "" {
		m.count(e.call)
	}
	switch {
	case ofSubagent || e.sideline:
	case e.call.ID != "":
		m.Answered, m.Priced, m.Said = e.final, false, e.said
	default:
		m.Answered, m.Said = m.Answered || e.final, m.Said+e.said
	}
}

// count adds the tokens that a call has gained since the last line about it.
func (m *meter) count(call modelCall) {
	i := slices.IndexFunc(m.Recent, func(c modelCall) bool { return c.ID == call.ID })
	if i < 0 {
		m.Recent = append(m.Recent[max(len(m.Recent)+1-recentCalls, 0):], modelCall{ID: call.ID})
		i = len(m.Recent) - 1
	}
	counted := &m.Recent[i]
	input, output := max(call.Input-counted.Input, 0), max(call.Output-counted.Output, 0)
	counted.Input += input
	counted.Output += output
	m.Total.InputTokens += input
	m.Total.OutputTokens += output
}

func (m *meter) noteStatus(session string, cost float64) {
	m.price(session, cost)
	m.HasStatus, m.Priced = true, true
}

// price takes in a session's cost so far. The first figure for a resumed session is what it had cost before.
func (m *meter) price(session string, cost float64) {
	last, known := m.Costs[session]
	if known && cost > last {
		total := cost - last
		if m.Total.CostUSD != nil {
			total += *m.Total.CostUSD
		}
		m.Total.CostUSD = &total
	}
	m.Costs[session] = max(last, cost)
}
