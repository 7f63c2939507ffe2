package agents

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	retrievalTool = "read_result"
	defaultLimit  = 2500
	// bytesPerToken is an estimate: tokenizers differ between models.
	bytesPerToken = 4
	// minPiece keeps a tiny limit from cutting a line into nothing.
	minPiece = 200
	// maxRecent bounds the default store, which may live as long as a supervisor.
	maxRecent = 256 << 20
)

// OffloadPolicy stores a tool result that is too large, and gives the model a
// preview and a reference for the read_result tool. If storing fails, the model
// gets the whole result.
type OffloadPolicy struct {
	// Store defaults to memory, where the oldest results go once there are 256 MiB.
	Store ResultStore
	// Limit is in tokens, counted as four bytes each. The default is 2,500.
	Limit int
}

// A ResultStore keeps offloaded results. A reference is letters and digits, and
// cannot be guessed.
type ResultStore interface {
	Put(ctx context.Context, reference, result string) error
	// Get returns [fs.ErrNotExist] for an unknown reference.
	Get(ctx context.Context, reference string) (string, error)
}

// MemoryResults keeps results for as long as the process runs. The zero value is ready.
type MemoryResults struct{ results sync.Map }

// Put implements [ResultStore].
func (m *MemoryResults) Put(_ context.Context, reference, result string) error {
	m.results.Store(reference, result)
	return nil
}

// Get implements [ResultStore].
func (m *MemoryResults) Get(_ context.Context, reference string) (string, error) {
	stored, _ := m.results.Load(reference)
	if result, ok := stored.(string); ok {
		return result, nil
	}
	return "", fs.ErrNotExist
}

// recentResults is MemoryResults within maxRecent bytes. The newest result stays, however large.
type recentResults struct {
	MemoryResults
	mu    sync.Mutex
	order []string
	size  int
}

func (r *recentResults) Put(ctx context.Context, reference, result string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; len(r.order) > 0 && r.size+len(result) > maxRecent; r.order = r.order[1:] {
		oldest, _ := r.Get(ctx, r.order[0])
		r.size -= len(oldest)
		r.results.Delete(r.order[0])
	}
	r.order, r.size = append(r.order, reference), r.size+len(result)
	return r.MemoryResults.Put(ctx, reference, result)
}

// FileResults keeps results as plain text files in this folder.
type FileResults string

// Put implements [ResultStore].
func (dir FileResults) Put(_ context.Context, reference, result string) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(dir.path(reference), []byte(result), 0o600)
}

// Get implements [ResultStore].
func (dir FileResults) Get(_ context.Context, reference string) (string, error) {
	data, err := os.ReadFile(dir.path(reference))
	return string(data), err
}

func (dir FileResults) path(reference string) string {
	return filepath.Join(string(dir), filepath.Base(reference)+".txt")
}

// An offloader carries out a policy. A nil one offloads nothing.
type offloader struct {
	store     ResultStore
	maxBytes  int
	retrieval Tool
}

func newOffloader(policy *OffloadPolicy) (*offloader, error) {
	if policy == nil {
		return nil, nil
	}
	if policy.Limit < 0 {
		return nil, errors.New("the offload Limit cannot be negative: leave it out for the default")
	}
	o := &offloader{store: policy.Store, maxBytes: min(cmp.Or(policy.Limit, defaultLimit), math.MaxInt/bytesPerToken) * bytesPerToken}
	if o.store == nil {
		o.store = new(recentResults)
	}
	o.retrieval = NewTool(retrievalTool, "Reads a large tool result that was stored, by line range or by pattern.", o.retrieve)
	return o, nil
}

// apply stores a result that is too large, and returns a preview of it. That has both ends, since a command's verdict comes last.
func (o *offloader) apply(ctx context.Context, result string) string {
	if o == nil || len(result) <= o.maxBytes {
		return result
	}
	reference := rand.Text()
	if o.store.Put(context.WithoutCancel(ctx), reference, result) != nil {
		return result
	}
	each := o.maxBytes / 8
	note := fmt.Sprintf("[… The whole result has %d lines, and is stored. Read it with %s and the reference %s. …]",
		len(o.rows(result)), retrievalTool, reference)
	return strings.ToValidUTF8(result[:each]+"\n"+note+"\n"+result[len(result)-each:], "")
}

// rows splits a result into lines, and long lines into pieces, so that each part of
// it can be reached within the limit.
func (o *offloader) rows(result string) (rows []string) {
	piece := max(o.maxBytes/2, minPiece)
	for line := range strings.Lines(result) {
		for line = strings.TrimSuffix(line, "\n"); len(line) > piece; {
			cut := piece
			for cut > piece-utf8.UTFMax && !utf8.RuneStart(line[cut]) {
				cut--
			}
			rows, line = append(rows, line[:cut]), line[cut:]
		}
		rows = append(rows, line)
	}
	return rows
}

type retrieveArgs struct {
	Reference string `json:"reference" jsonschema:"from the preview"`
	StartLine int    `json:"start_line,omitempty" jsonschema:"the first line, counting from 1"`
	EndLine   int    `json:"end_line,omitempty" jsonschema:"the last line"`
	Pattern   string `json:"pattern,omitempty" jsonschema:"a regular expression; only lines that match are returned"`
}

// retrieve is the read_result tool. Its own result is never offloaded, so it keeps within the limit by itself.
func (o *offloader) retrieve(ctx context.Context, args retrieveArgs) (string, error) {
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", err
	}
	result, err := o.store.Get(ctx, args.Reference)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no result is stored as %q: copy the reference from the preview, or make the call again", args.Reference)
	}
	if err != nil {
		return "", err
	}
	rows := o.rows(result)
	var out strings.Builder
	for number := max(args.StartLine, 1); number <= min(cmp.Or(args.EndLine, len(rows)), len(rows)); number++ {
		row := rows[number-1]
		if !pattern.MatchString(row) {
			continue
		}
		if out.Len() > 0 && out.Len()+len(row) > o.maxBytes {
			fmt.Fprintf(&out, "[more follows: read on with start_line %d]", number)
			break
		}
		fmt.Fprintf(&out, "%d: %s\n", number, row)
	}
	return cmp.Or(out.String(), fmt.Sprintf("[nothing matches among its %d lines]", len(rows))), nil
}
