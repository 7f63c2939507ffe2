package supervised

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/lifecycle"
)

// What the supervisor may have open at most: for its own files, clients and checkpoints
// under way; for each sandbox; and for each program.
const (
	baseDescriptors    = 100
	sandboxDescriptors = 4
	programDescriptors = 5
)

// Shared is what all the sandboxes of a supervisor have in common. Each part guards itself, and none waits for a sandbox.
type Shared struct {
	// Changed is raised by a change to any sandbox.
	Changed journal.Signal
	// Closing is set once the supervisor has begun to stop.
	Closing atomic.Bool
	// Sandboxes is how many there are. Their owner keeps it up to date.
	Sandboxes atomic.Int64

	ledger      *ledger.Ledger
	log         *slog.Logger
	provisioner provision.Provisioner
	host        *launch.Host
	// middleware wraps each turn, on its workspace's own sandbox.
	middleware *lifecycle.Middleware
	folders    folderWatch
	// colors are those of the last terminal that launched a pane and knew its own.
	colors atomic.Pointer[control.Colors]

	// choosingPort is held until an agent's new port is stored. It is taken after a sandbox's mutex.
	choosingPort sync.Mutex

	mu sync.Mutex
	// programs are those of all sandboxes, by their keepers' pids.
	programs map[int]*program
}

// NewShared returns what the sandboxes of one installation share.
func NewShared(paths config.Paths, store *ledger.Ledger, host *launch.Host, log *slog.Logger) (_ *Shared, err error) {
	shared := &Shared{ledger: store, log: log, provisioner: provision.Provisioner{Paths: paths}, host: host, programs: map[int]*program{}}
	shared.colors.Store(&control.Colors{})
	shared.middleware, _, err = NewMiddleware(lifecycle.ManagerOptions{})
	return shared, err
}

// Close ends the watch on folders. It comes after the Close of every sandbox.
func (shared *Shared) Close() { shared.folders.close() }

func (shared *Shared) register(p *program) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.programs[p.KeeperPID] = p
}

func (shared *Shared) unregister(p *program) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.programs[p.KeeperPID] == p {
		delete(shared.programs, p.KeeperPID)
	}
}

// programOf returns the program of the keeper with that pid, or nil.
func (shared *Shared) programOf(pid int) *program {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	return shared.programs[pid]
}

// Follows reports whether any sandbox has taken charge of a program.
func (shared *Shared) Follows(program ledger.Program) bool {
	p := shared.programOf(program.KeeperPID)
	return p != nil && p.Keeper == program.Keeper
}

// checkRoomForProgram refuses one more program than there are descriptors for.
func (shared *Shared) checkRoomForProgram() error {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	return CheckDescriptors(int(shared.Sandboxes.Load()), len(shared.programs)+1)
}

// CheckDescriptors refuses a load that `ulimit -n` has no room for. Running out halfway
// would leave a pane with no terminal, or a turn with no record.
func CheckDescriptors(sandboxes, programs int) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	need := uint64(baseDescriptors + sandboxes*sandboxDescriptors + programs*programDescriptors)
	if need <= limit.Cur {
		return nil
	}
	return wire.Refused.Withf(
		"the supervisor may open %d files, and needs %d for %s: run `baton server restart` in a shell where `ulimit -Hn` is higher",
		limit.Cur, need, phrase.Count(programs, "program"))
}
