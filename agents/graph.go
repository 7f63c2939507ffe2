package agents

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox/workspace"
)

// ErrNotRun is the result of a node that depends on one which failed, or whose
// graph was cancelled first.
var ErrNotRun = errors.New("not run")

// An Invoker is what a node runs. An [*Agent] is one.
type Invoker interface {
	Invoke(ctx context.Context, text string) (answer string, err error)
}

// InvokerFunc is a function that serves as an [Invoker], for a step that is not an
// agent, such as a program.
type InvokerFunc func(ctx context.Context, text string) (answer string, err error)

// Invoke calls f.
func (f InvokerFunc) Invoke(ctx context.Context, text string) (string, error) { return f(ctx, text) }

// Node is one step of a [Graph].
type Node struct {
	Name  string
	Agent Invoker
	// Prompt is this node's part of the task.
	Prompt string
	// After names the nodes that must succeed first. This node is given their answers.
	After []string
}

// A Graph runs agents in the order of their dependencies, and otherwise side by
// side. It orders nothing else: on a shared workspace, writers that are ready
// together take turns unless they have drafts, and readers do not wait.
type Graph []Node

// NodeResult is how one node ended.
type NodeResult struct {
	Answer string
	Err    error
}

// check reports a duplicate name, an unknown dependency, a cycle, or agents that
// are attached to different workspaces.
func (g Graph) check() error {
	nodes := map[string]Node{}
	for _, node := range g {
		if _, twice := nodes[node.Name]; twice || node.Name == "" || node.Agent == nil || node.Agent == (*Agent)(nil) {
			return fmt.Errorf("node %q needs an Agent, and a Name of its own", node.Name)
		}
		nodes[node.Name] = node
	}
	if err := g.checkWorkspaces(); err != nil {
		return err
	}
	sound := map[string]bool{}
	var visit func(path []string) error
	visit = func(path []string) error {
		name := path[len(path)-1]
		for _, before := range nodes[name].After {
			if _, known := nodes[before]; !known {
				return fmt.Errorf("node %q comes after %q, and there is no such node: add it, or correct After", name, before)
			}
			if start := slices.Index(path, before); start >= 0 {
				cycle := strings.Join(path[start:], " → ")
				return fmt.Errorf("these nodes wait for each other: %s → %s: take one out of After", cycle, before)
			}
			if !sound[before] {
				if err := visit(append(path, before)); err != nil {
					return err
				}
			}
		}
		sound[name] = true
		return nil
	}
	for _, node := range g {
		if err := visit([]string{node.Name}); err != nil {
			return err
		}
	}
	return nil
}

func (g Graph) checkWorkspaces() error {
	var first *Agent
	var shared *workspace.Workspace
	for _, node := range g {
		agent, ok := node.Agent.(*Agent)
		if !ok {
			continue
		}
		switch w, _, _ := agent.member.Workspace(); {
		case shared == nil:
			first, shared = agent, w
		case w != nil && w != shared:
			return fmt.Errorf("%q and %q are on different workspaces: a graph shares one", first.Name(), agent.Name())
		}
	}
	return nil
}

// Run runs every node on a task, and returns each one's result. A failure stops
// the nodes that depend on it, and no others. The error joins the failures.
func (g Graph) Run(ctx context.Context, task string) (map[string]NodeResult, error) {
	if err := g.check(); err != nil {
		return nil, err
	}
	runs := map[string]func() outcome{}
	for _, node := range g {
		runs[node.Name] = sync.OnceValue(func() outcome { return node.run(ctx, task, runs) })
	}
	var started sync.WaitGroup
	for _, run := range runs {
		started.Go(func() { run() })
	}
	started.Wait()

	results := map[string]NodeResult{}
	var failures []error
	for _, node := range g {
		ended := runs[node.Name]()
		results[node.Name] = ended.NodeResult
		if ended.Err != nil && !ended.inherited {
			failures = append(failures, fmt.Errorf("node %q: %w", node.Name, ended.Err))
		}
	}
	return results, errors.Join(failures...)
}

type outcome struct {
	NodeResult
	// inherited means that Err only repeats an earlier node's failure.
	inherited bool
}

func (n Node) run(ctx context.Context, task string, runs map[string]func() outcome) (ended outcome) {
	// On a goroutine of the graph's, a panic could not be recovered by the caller.
	defer func() {
		if value := recover(); value != nil {
			ended.Err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	parts := []string{task, n.Prompt}
	for _, before := range n.After {
		earlier := runs[before]()
		if earlier.Err != nil {
			ended.Err, ended.inherited = fmt.Errorf("%w, since %q did not succeed", ErrNotRun, before), true
			return ended
		}
		parts = append(parts, fmt.Sprintf("From %s:\n%s", before, earlier.Answer))
	}
	if err := ctx.Err(); err != nil {
		ended.Err = fmt.Errorf("%w: %w", ErrNotRun, err)
		return ended
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	ended.Answer, ended.Err = n.Agent.Invoke(ctx, strings.Join(parts, "\n\n"))
	return ended
}
