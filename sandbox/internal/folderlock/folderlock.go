// Package folderlock lets the processes of one user take turns on a host folder, first come, first served.
// A folder and one inside it count as the same.
//
// Each claim is a file that its owner keeps locked, so the kernel tells when that has died. The files are in /tmp,
// since processes need not agree on baton's state folder. Nobody ever waits for a file's lock, so a process that is
// stopped holds up only those that want its folder.
//
// The order of the files' names makes it fair. What makes it safe is that a claim marks itself as held first, and
// looks for the marks of others afterwards: of two that do so at once, at least one sees the other.
package folderlock

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/hostproc"
)

const (
	// Recheck is how often a claim that waits should look again.
	Recheck = 25 * time.Millisecond
	// logAfter is how long a claim waits before the program's log says for whom.
	logAfter = 2 * time.Second
)

// A Request says who wants a folder.
type Request struct {
	// Folder has no links in it.
	Folder string
	// Workspace and Agent are for messages. Either may be empty.
	Workspace, Agent string
	// Joins makes the claim share its turn with the other claims of its own process: neither waits for the other.
	Joins bool
	// Inside are the held claims in whose turns it is made. It does not wait for those.
	Inside []*Claim `json:"-"`
}

// ErrCircle means that a claim would wait for one that cannot end before it does.
var ErrCircle = errors.New("each turn waits for the other's folder")

// An Owner is whoever has made a claim.
type Owner struct {
	Request
	PID   int
	Since time.Time
}

// A Claim is a place in line for a folder. It is safe for concurrent use. A nil Claim holds at once, and keeps nobody out.
type Claim struct {
	mu     sync.Mutex
	file   *os.File // nil once it has left
	record record
	logged bool
}

// claimsDir is the same for all of a user's processes, whatever their environment.
var claimsDir = fmt.Sprintf("/tmp/baton-%d-turns", os.Geteuid())

// Dir returns the folder of the claims, in which a file changes whenever one does, short of its owner's death.
func Dir() string { return claimsDir }

var warnOnce sync.Once

// Join puts a claim last in line. Where /tmp cannot be written, as in some containers, it logs that and returns nil.
// It also returns nil in a program of one of the supervisor's agents, on the folder where that agent gets its turns.
func Join(request Request) (*Claim, error) { return joinAt(request, time.Now()) }

// Pass ends a claim that waits, and gives its place in line to another request.
func (c *Claim) Pass(request Request) (*Claim, error) {
	if c == nil {
		return Join(request)
	}
	defer c.Leave()
	return joinAt(request, c.record.Since)
}

func joinAt(request Request, since time.Time) (*Claim, error) {
	// A claim of its own would outlast its agent's turn, and in a draft would be for the checkout's path.
	if given := os.Getenv(config.FolderVariable); given != "" {
		if _, inside := hostfs.Under(given, request.Folder); inside {
			return nil, nil
		}
	}
	switch err := os.Mkdir(claimsDir, 0o700); {
	case errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist):
		warnOnce.Do(func() {
			slog.Warn("other programs that work on this folder cannot take turns with this one", "error", err)
		})
		return nil, nil
	case err != nil && !errors.Is(err, fs.ErrExist):
		return nil, hostfs.Unavailable(err)
	}
	if err := checkClaimsDir(); err != nil {
		return nil, hostfs.Unavailable(err)
	}
	c := &Claim{record: record{
		Owner: Owner{Request: request, PID: os.Getpid(), Since: since}, Ancestors: ancestors(),
		name: fmt.Sprintf("%020d-%s%s", since.UnixNano(), rand.Text()[:10], claimSuffix),
	}}
	for _, host := range request.Inside {
		c.record.Hosts = append(c.record.Hosts, host.record.name)
	}
	var err error
	if c.file, err = c.record.create(); err != nil {
		return nil, hostfs.Unavailable(fmt.Errorf("ask for a turn on %s: %w", request.Folder, err))
	}
	return c, nil
}

func checkClaimsDir() error {
	info, err := os.Lstat(claimsDir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of yours, so turns cannot be kept there: have it removed", claimsDir)
	}
	return nil
}

// ancestors is read once. A process that has lost its parent was still started by it.
var ancestors = sync.OnceValue(func() (found []process) {
	for pid := os.Getppid(); pid > 1; {
		facts, err := hostproc.LookUp(pid)
		if err != nil {
			break
		}
		found, pid = append(found, process{PID: pid, Started: facts.Started}), facts.Parent
	}
	return found
})

// Try makes the claim held, unless it has to wait. It then returns for whom.
func (c *Claim) Try() (ahead *Owner, err error) {
	if c == nil {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ahead, err = c.ahead(); ahead == nil && err == nil {
		ahead, err = c.markAndLook()
	}
	if ahead != nil && !c.logged && time.Since(c.record.Since) >= logAfter {
		c.logged = true
		slog.Info("waiting for another program's turn on the folder", "folder", ahead.Folder,
			"workspace", ahead.Workspace, "agent", ahead.Agent, "pid", ahead.PID)
	}
	if errors.Is(err, ErrCircle) {
		return nil, err
	}
	return ahead, hostfs.Unavailable(err)
}

func (c *Claim) markAndLook() (*Owner, error) {
	if err := mark(c.file, markHeld); err != nil {
		return nil, err
	}
	ahead, err := c.ahead()
	if ahead != nil {
		err = mark(c.file, markWaiting)
	}
	return ahead, err
}

// ahead returns the owner of a claim that this one has to wait for, and prefers one that is held.
func (c *Claim) ahead() (*Owner, error) {
	own := c.record
	others, err := liveClaims(own.name)
	hosts := slices.DeleteFunc(slices.Clone(others), func(other record) bool { return !own.partOf(other) })
	var earlier *Owner
	for _, other := range others {
		// An earlier claim that waits for one of this claim's hosts cannot go first, since that host waits for this claim.
		behindHost := slices.ContainsFunc(hosts, other.waitsFor)
		switch {
		case !own.waitsFor(other):
		case other.held && own.holdsUp(other, others):
			return nil, fmt.Errorf("%w: process %d has the turn on %s", ErrCircle, other.PID, other.Folder)
		case other.held:
			return &other.Owner, nil
		case other.name < own.name && !behindHost && earlier == nil:
			earlier = &other.Owner
		}
	}
	return earlier, err
}

// Covers reports whether the claim still stands, and keeps others from a folder.
func (c *Claim) Covers(folder string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.file != nil && c.record.overlaps(folder)
}

// Wait returns once the claim is held.
func (c *Claim) Wait(ctx context.Context) error {
	for {
		ahead, err := c.Try()
		if ahead == nil || err != nil {
			return err
		}
		select {
		case <-time.After(Recheck):
		case <-ctx.Done():
			return fmt.Errorf("wait for process %d, which has the turn on %s: %w", ahead.PID, ahead.Folder, ctx.Err())
		}
	}
}

// Seize makes the claim held whoever else is, for a turn that an earlier process began.
func (c *Claim) Seize() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return hostfs.Unavailable(mark(c.file, markHeld))
}

// Include makes a process a part of the claim, so that the programs which it starts need not wait for that.
// If it outlasts, the claim also stands for as long as the process runs after the owner's death.
func (c *Claim) Include(pid int, outlasts bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil || (outlasts && slices.ContainsFunc(c.record.members, func(m member) bool { return m.PID == pid })) {
		return
	}
	facts, err := hostproc.LookUp(pid)
	if err != nil {
		return // It has exited.
	}
	included := member{process{PID: pid, Started: facts.Started}, outlasts}
	if err := json.NewEncoder(c.file).Encode(included); err != nil {
		slog.Warn("cannot note a command of the turn, so a program that it starts may wait for that turn", "error", err)
	} else if outlasts {
		c.record.members = append(c.record.members, included)
	}
}

// Bind returns a context whose commands are a part of the claim.
func (c *Claim) Bind(ctx context.Context) context.Context {
	if c == nil {
		return ctx
	}
	return hostproc.Observed(ctx, func(pid int) func() {
		c.Include(pid, false)
		return nil
	})
}

// Leave ends the claim. Leaving again does nothing.
func (c *Claim) Leave() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		_ = os.Remove(filepath.Join(claimsDir, c.record.name)) // If it stays, the next to look finds it dead.
		c.file.Close()
		c.file = nil
	}
}

// Holder returns the owner of a claim that is held on a folder, or nil. It waits for nothing and claims nothing.
func Holder(folder string) *Owner {
	others := claimsOn(folder)
	if i := slices.IndexFunc(others, func(other record) bool { return other.held }); i >= 0 {
		return &others[i].Owner
	}
	return nil
}

// claimsOn passes over a failure, which the next claim will report.
func claimsOn(folder string) []record {
	all, _ := liveClaims("")
	return slices.DeleteFunc(all, func(other record) bool { return !other.overlaps(folder) })
}

// DropAbandoned ends the claims on a folder that stand only for the sake of processes which have outlasted their owner.
func DropAbandoned(folder string) {
	for _, other := range claimsOn(folder) {
		if other.abandoned && other.Folder == folder {
			_ = os.Remove(filepath.Join(claimsDir, other.name))
		}
	}
}
