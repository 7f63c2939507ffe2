package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// ErrNotRun is the result of a node that depends on one which failed.
var ErrNotRun = errors.New("not run")

// An Invoker is what a node runs. An [*Agent] is one.
type Invoker interface {
	Invoke(ctx context.Context, text string) (answer string, err error)
}

// Node is one step of a [Graph].
type Node struct {
	Name  string
	Agent Invoker
	// Prompt is this node's part of the task.
	Prompt string
	// After names the nodes that must succeed first. It is given their answers.
	After []string
}

// A Graph runs agents in the order of their dependencies, and otherwise side by
// side. It orders nothing else: on a shared workspace, writers that are ready
// together take turns, and readers do not wait.
type Graph []Node

// NodeResult is how one node ended.
type NodeResult struct {
	Answer string
	Err    error
}

// Check reports a duplicate name, an unknown dependency, a cycle, or agents that
// are attached to different workspaces.
func (g Graph) Check() error {
	nodes := map[string]Node{}
	var attached *Agent
	for _, node := range g {
		if _, twice := nodes[node.Name]; twice || node.Name == "" || node.Agent == nil {
			return fmt.Errorf("node %q needs an Agent, and a Name of its own", node.Name)
		}
		nodes[node.Name] = node
		if agent, ok := node.Agent.(*Agent); ok && agent.Settings().Workspace != nil {
			if attached != nil && attached.Settings().Workspace != agent.Settings().Workspace {
				return fmt.Errorf("%q and %q are on different workspaces: a graph shares one", attached.Name(), agent.Name())
			}
			attached = agent
		}
	}
	sound := map[string]bool{}
	var visit func(path []string) error
	visit = func(path []string) error {
		name := path[len(path)-1]
		for _, before := range nodes[name].After {
			if _, known := nodes[before]; !known {
				return fmt.Errorf("node %q comes after %q, and there is no such node", name, before)
			}
			if start := slices.Index(path, before); start >= 0 {
				return fmt.Errorf("these nodes wait for each other: %s → %s", strings.Join(path[start:], " → "), before)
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

// Run runs every node on a task, and returns each one's result. A failure stops
// the nodes that depend on it, and no others. The error joins the failures.
func (g Graph) Run(ctx context.Context, task string) (map[string]NodeResult, error) {
	if err := g.Check(); err != nil {
		return nil, err
	}
	runs := map[string]func() NodeResult{}
	for _, node := range g {
		runs[node.Name] = sync.OnceValue(func() (result NodeResult) {
			// On a goroutine of the graph's, a panic could not be recovered by the caller.
			defer func() {
				if value := recover(); value != nil {
					result.Err = fmt.Errorf("panic: %v", value)
				}
			}()
			parts := []string{task, node.Prompt}
			for _, before := range node.After {
				earlier := runs[before]()
				if earlier.Err != nil {
					return NodeResult{Err: fmt.Errorf("%w, since %q did not succeed", ErrNotRun, before)}
				}
				parts = append(parts, fmt.Sprintf("From %s:\n%s", before, earlier.Answer))
			}
			parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
			result.Answer, result.Err = node.Agent.Invoke(ctx, strings.Join(parts, "\n\n"))
			return result
		})
	}
	var started sync.WaitGroup
	for _, run := range runs {
		started.Go(func() { run() })
	}
	started.Wait()

	results := map[string]NodeResult{}
	var failures []error
	for _, node := range g {
		result := runs[node.Name]()
		if results[node.Name] = result; result.Err != nil && !errors.Is(result.Err, ErrNotRun) {
			failures = append(failures, fmt.Errorf("node %q: %w", node.Name, result.Err))
		}
	}
	return results, errors.Join(failures...)
}
