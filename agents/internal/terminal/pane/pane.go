// Package pane joins a PTY to an emulator, and lets many viewers watch and type.
package pane

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

const (
	// frameInterval paces viewers and waiters while output keeps coming.
	frameInterval = time.Second / 120
	// redrawDelay gives an adopted program time to notice one size before the next.
	redrawDelay = 150 * time.Millisecond
	// maxSynchronized is how long a program may hold its screen back.
	maxSynchronized = 500 * time.Millisecond
	// redrawTime is how long after a resize output is no sign of life.
	redrawTime = 500 * time.Millisecond
	// maxDrain is more than a PTY can hold.
	maxDrain = 1 << 20
)

// A Pane is a screen and its history. It outlives the programs that run on it.
type Pane struct {
	// mu guards everything. It is never held while waiting.
	mu       sync.Mutex
	term     *vt.Terminal
	terminal *terminal // nil between programs
	changed  chan struct{}
	closed   bool
	// frozen means that the screen has gone to the next supervisor, and thawed that it came from the previous one.
	frozen, thawed bool
	// connected means that it has had a terminal.
	connected bool
	outputAt  time.Time
	// keyedAt is when a person or a script last typed.
	keyedAt time.Time
	// focused means that the last report of focus to the program said that it has the focus.
	focused   bool
	halfLine  halfLine
	recording *recording
	// synchronized ends a synchronized update that the program leaves open.
	synchronized *time.Timer
	// notice is a line of baton's that is read with the screen, and is not on it.
	notice string
	// compressing means that the history's compression is due, or under way.
	compressing bool

	viewers []*Viewer
	sizer   *Viewer // the viewer whose size the pane has
}

// terminal is the PTY of one program.
type terminal struct {
	master master
	// remember is told the modes, for a later supervisor.
	remember         func(note string)
	resizedAt        time.Time
	remembered       vt.Modes
	title            string
	onTitle, onEnter func()
	inputQueue
}

// New returns an empty pane.
func New(size control.Size, historyLines int) *Pane {
	return &Pane{term: vt.New(size.Cols, size.Rows, historyLines)}
}

// Connection is a program's PTY.
type Connection struct {
	// Master must be non-blocking. The pane closes it.
	Master *os.File
	// Remember stores a note where it survives the supervisor.
	Remember func(note string)
	// Adopted means that the program ran under an earlier supervisor, which left Note.
	Adopted bool
	Note    string
	// OnTitle and OnEnter, which may be nil, each get a goroutine when the program
	// changes its title, and when Enter is typed at it.
	OnTitle, OnEnter func()
}

// Connect shows a program's output from now on.
func (p *Pane) Connect(c Connection) error {
	master, err := newMaster(c.Master)
	if err != nil {
		return err
	}
	t := &terminal{master: master, remember: c.Remember, onTitle: c.OnTitle, onEnter: c.OnEnter}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnectLocked()
	p.terminal, p.connected = t, true
	if c.Adopted {
		p.adoptLocked(c.Note)
	} else {
		t.setSize(p.term.Size())
		t.resizedAt = time.Time{}
	}
	go p.read(t)
	return nil
}

// setSize ignores errors, which mean that the program has gone.
func (t *terminal) setSize(cols, rows int) {
	t.resizedAt = time.Now()
	t.master.control(func(fd uintptr) {
		_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
	})
}

// SetColors tells the pane what to answer a program that asks for its terminal's colours.
func (p *Pane) SetColors(colors control.Colors) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setColorsLocked(colors)
}

// setColorsLocked also tells a program that has asked to hear of a change.
func (p *Pane) setColorsLocked(colors control.Colors) {
	p.term.SetColors(colors.Foreground, colors.Background)
	if replies := p.term.TakeReplies(); len(replies) > 0 {
		p.writeLocked(replies, nil)
	}
}

// Disconnect closes the PTY. The screen stays as it is.
func (p *Pane) Disconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnectLocked()
	p.announceLocked()
}

func (p *Pane) disconnectLocked() {
	if t := p.terminal; t != nil {
		p.terminal = nil
		go t.master.watched().Close() // It waits for the reader, which may be waiting for mu.
	}
}

// Reuse readies the pane for another program, below the last one's output.
func (p *Pane) Reuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnectLocked()
	p.term.Handover()
	p.halfLine = halfLine{}
	p.announceLocked()
}

// Close ends every view.
func (p *Pane) Close() {
	_, _ = p.StopRecording() // Nobody is left to tell.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.disconnectLocked()
	p.announceLocked()
}

// Note prints a line of baton's own. Nothing in text acts as a control.
func (p *Pane) Note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.term.Note(text)
	p.announceLocked()
}

// SetNotice sets a line that readers of the text get below the screen.
func (p *Pane) SetNotice(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notice = ""
	if text != "" {
		p.notice = "[baton: " + text + "]\n"
	}
	p.announceLocked()
}

// LastOutput returns when the program last printed, or zero.
func (p *Pane) LastOutput() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outputAt
}

// Title returns the title that the program has set.
func (p *Pane) Title() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.term.Title()
}

// Size returns the pane's size.
func (p *Pane) Size() (size control.Size) {
	p.mu.Lock()
	defer p.mu.Unlock()
	size.Cols, size.Rows = p.term.Size()
	return size
}

// Text returns the screen, with the history above it if asked.
func (p *Pane) Text(asked control.ReadPaneOptions) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	opts := vt.TextOptions{Unwrap: asked.Unwrap}
	if !asked.History {
		_, opts.From = p.term.Lines()
	}
	return p.term.Text(opts) + p.notice
}

// WaitText reports whether text showed before over was closed. Text that scrolls
// past between two looks counts, and so does text that wraps.
func (p *Pane) WaitText(ctx context.Context, text string, over <-chan struct{}) (bool, error) {
	// Rows are read without the blanks that end them, as after a prompt.
	atLineEnd := strings.TrimRight(text, " ") + "\n"
	p.mu.Lock()
	_, from := p.term.Lines()
	p.mu.Unlock()
	for last := false; ; {
		p.mu.Lock()
		_, top := p.term.Lines()
		shown, changed := p.term.Text(vt.TextOptions{From: min(from, top), Unwrap: true})+p.notice, p.changesLocked()
		p.mu.Unlock()
		if found := strings.Contains(shown, text) || strings.Contains(shown, atLineEnd); found || last {
			return found, nil
		}
		from = top
		select {
		case <-changed:
			time.Sleep(frameInterval)
		case <-over:
			last = true
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// changesLocked returns a channel that the next change closes.
func (p *Pane) changesLocked() <-chan struct{} {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed
}

func (p *Pane) announceLocked() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}
