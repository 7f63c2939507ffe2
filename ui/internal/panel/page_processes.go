package panel

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// processesPage is the page of a sandbox's processes, as trees.
type processesPage struct {
	refresher refresher
	all       []control.Process
	branches  []string
	// list names each process by its pid and start, and index leads from that name to its place in all.
	list  List
	index map[string]int
}

func showProcesses(s *Scene) tea.Msg {
	first := func(ctx context.Context, name string) ([]control.Process, error) {
		for processes, err := range s.Client.Processes(ctx, name) {
			return processes, err
		}
		return nil, ctx.Err()
	}
	return load(s, "Looking…", first, func(_ *Scene, processes []control.Process) tea.Msg {
		p := &processesPage{refresher: refresher{fetched: time.Now()}}
		p.Set(processes)
		return Batch{ClosePages(isA[*processesPage]), Push{Page: p}}
	})
}

func (p *processesPage) Actions() (table []Action) {
	for _, r := range processRemedies {
		needProcess := func(*Scene) string {
			if p.Selected() == nil {
				return "no process is selected"
			}
			return unless(r.kind != control.FixOpen || p.Selected()[0].Pane != "", "it has no pane")
		}
		apply := func(s *Scene) tea.Msg { return fixProcess(s, r, p.Selected()) }
		table = append(table, act("", r.key, r.title, apply).needs(needProcess).urgentHint(r.hint, OnPage))
	}
	return append(table, filterAction("Filter by words", "").urgentHint("filter", OnPage))
}

// fixProcess applies a remedy to the first of a tree of processes.
func fixProcess(s *Scene, r remedy, tree []control.Process) tea.Msg {
	process := tree[0]
	label := fmt.Sprintf("%s %s (pid %d)", strings.TrimSuffix(r.title, " process"), process.Command, process.PID)
	details := []string{"It is " + process.Agent + "'s: " + process.Args}
	if started := each(tree[1:], func(child control.Process) string { return child.Command }); len(started) > 0 {
		details = append(details, "It has started "+plain.Some(started, maxNamed)+".")
	}
	return applyFix(s, control.Fix{Kind: r.kind, PID: process.PID, Started: process.Started, Pane: process.Pane, Label: label}, details...)
}

func (p *processesPage) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg.(type) {
	case Move, Click, startFilter, clearFilter:
		return p.list.update(msg)
	}
	return p.refresher.update(s, p, msg, func(ctx context.Context, deliver func(Step)) {
		for processes, err := range s.Client.Processes(ctx, s.Sandbox.Name) {
			if err != nil {
				deliver(does(func() { p.list.problem = err.Error() }))
				return
			}
			deliver(does(func() { p.Set(processes) }))
		}
	})
}

// Set replaces the processes. The cursor stays on the process that it was on.
func (p *processesPage) Set(all []control.Process) {
	p.all, p.branches, p.index = all, branches(all), map[string]int{}
	p.list.words, p.list.problem = map[string]string{}, ""
	var names []string
	for i, process := range all {
		name := fmt.Sprint(process.PID, "@", process.Started)
		p.list.words[name] = fmt.Sprintln(process.PID, process.Agent, process.State, process.Command, process.Args, marks(process))
		names, p.index[name] = append(names, name), i
	}
	p.list.SetNames(names)
}

// branches draws the lines that join each process to its parent.
func branches(all []control.Process) []string {
	lines := make([]string, len(all))
	var goesOn []bool // for each depth, whether a sibling follows
	for i, process := range slices.Backward(all) {
		depth := process.Depth
		goesOn = append(goesOn, make([]bool, depth+1)...)[:depth+1]
		for level := 1; level <= depth; level++ {
			switch own := level == depth; {
			case own && goesOn[level]:
				lines[i] += "├ "
			case own:
				lines[i] += "└ "
			case goesOn[level]:
				lines[i] += "│ "
			default:
				lines[i] += "  "
			}
		}
		goesOn[depth] = true
	}
	return lines
}

// Selected returns the process under the cursor and then all that it started, or nil.
func (p *processesPage) Selected() []control.Process {
	from, ok := p.index[p.list.selected]
	if !ok {
		return nil
	}
	to := from + 1
	for to < len(p.all) && p.all[to].Depth > p.all[from].Depth {
		to++
	}
	return p.all[from:to]
}

func (p *processesPage) Rows() int { return p.list.height }

func (p *processesPage) View(c Canvas, at Place, _ *Scene) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render("Processes")}
	empty := []string{c.Muted.Render("Nothing runs in this sandbox."), c.Hint("esc", "goes back")}
	if len(p.all) > 0 {
		var total control.Process
		for _, process := range p.all {
			total.CPU, total.Memory = total.CPU+process.CPU, total.Memory+process.Memory
		}
		frame.Note = c.Muted.Render(fmt.Sprintf("%d · %.0f%% CPU · %s", len(p.all), total.CPU, plain.Bytes(total.Memory)))
	}
	if tree := p.Selected(); tree != nil { // A narrow row cuts the command line short.
		at.Folded = c.Muted.Render(plain.Line(tree[0].Args))
	}
	p.list.heading = c.Muted.Render("  " + processColumns(c, "pid", "agent", "state", "cpu", "memory") + "command")
	return p.list.draw(c, at, frame, empty, func(name string) (string, string) {
		i := p.index[name]
		process, style := p.all[i], c.Strong.Bold(name == p.list.selected)
		state := c.Muted
		switch process.State {
		case "running":
			state = c.Holding
		case "stopped", "disk":
			state = c.Waiting
		}
		pid, cpu := style.Render(strconv.Itoa(process.PID)), fmt.Sprintf("%.0f%%", process.CPU)
		columns := processColumns(c, pid, plain.Line(process.Agent), state.Render(plain.Line(process.State)), cpu,
			plain.Bytes(process.Memory))
		left := columns + c.Border.Render(c.Tail(p.branches[i], at.W/5)) + style.Render(plain.Line(commandLine(process)))
		if marks := marks(process); marks != "" {
			return left, c.Waiting.Render(marks)
		}
		return left, ""
	})
}

// commandLine leaves out the program's folder, which would fill a narrow row.
func commandLine(p control.Process) string {
	program, args, _ := strings.Cut(cmp.Or(p.Args, p.Command), " ")
	return strings.TrimSpace(path.Base(program) + " " + args)
}

func processColumns(c Canvas, pid, agent, state, cpu, memory string) string {
	return c.right(pid, 7) + " " + c.Fit(agent, 9) + " " + c.Fit(state, 8) + c.right(cpu, 5) + c.right(memory, 8) + "  "
}

// marks is what sets a process apart: its ports, and having outlived its turn.
func marks(p control.Process) string {
	text := plain.Some(each(p.Ports, func(port int) string { return ":" + strconv.Itoa(port) }), 2)
	if p.Survivor {
		text += " survivor"
	}
	return strings.TrimSpace(text)
}
