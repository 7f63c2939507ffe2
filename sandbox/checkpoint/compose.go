package checkpoint

import (
	"context"
	"errors"
	"slices"
)

// A Composition is the changes of several steps as one, without whatever else changed between them.
type Composition struct {
	Step
	// Dependent lists the paths whose changes build on what else changed. Both ends hold that for them.
	Dependent []string
	// Inseparable lists the paths that were changed back and forth on the same lines. Both ends are equal there.
	Inseparable []string
}

// ComposeOptions adjusts [Store.Compose].
type ComposeOptions struct {
	// FromEnd makes the result end where the last step does. Otherwise it begins where the first does, but for the dependent paths.
	FromEnd bool
}

// Compose joins steps, given oldest first, by the merge that [Store.Revert] uses. The next [Store.Collect] may delete the result.
func (s *Store) Compose(ctx context.Context, steps []Step, opts ComposeOptions) (Composition, error) {
	var ids []ID
	for _, step := range steps {
		ids = append(ids, step.Before, step.After)
	}
	roots, done, err := s.use(ids...)
	if err != nil {
		return Composition{}, err
	}
	defer done()
	if len(roots) == 0 {
		return Composition{}, errors.New("there are no steps to compose")
	}
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return Composition{}, err
	}
	defer s.writing.Release(1)

	// Reversed, the steps lead from the last one's end to the first one's start.
	reversed := slices.Clone(roots)
	slices.Reverse(reversed)
	var c Composition
	var from, to node
	if opts.FromEnd {
		to = reversed[0]
		from, c.Inseparable, err = s.replay(ctx, reversed)
	} else {
		from = roots[0]
		to, c.Dependent, err = s.replay(ctx, roots)
	}
	if err == nil && len(c.Dependent) > 0 {
		from, to, err = s.composeDependent(ctx, &c, from, to, reversed)
	}
	if err == nil {
		to, err = s.splice(ctx, to, from, c.Inseparable)
	}
	c.Step = Step{from.sum.id(), to.sum.id()}
	return c, err
}

// composeDependent deals with the paths that conflict when the steps are replayed from the start. It takes the steps back from the
// last one's end instead, and moves the paths for which that fails too from c.Dependent to c.Inseparable.
func (s *Store) composeDependent(ctx context.Context, c *Composition, from, to node, reversed []node) (_, _ node, _ error) {
	without, conflicts, err := s.replay(ctx, reversed)
	if err != nil {
		return from, to, err
	}
	if from, err = s.splice(ctx, from, without, c.Dependent); err != nil {
		return from, to, err
	}
	to, err = s.splice(ctx, to, reversed[0], c.Dependent)
	failed := newChoice(conflicts, nil)
	c.Dependent = slices.DeleteFunc(c.Dependent, func(at string) bool {
		inseparable := len(conflicts) > 0 && failed.reaches(at)
		if inseparable {
			c.Inseparable = append(c.Inseparable, at)
		}
		return inseparable
	})
	return from, to, err
}

// replay takes roots as pairs of before and after. Beginning with the first root, it merges in the changes of each pair in turn. The
// caller holds writing.
func (s *Store) replay(ctx context.Context, roots []node) (result node, conflicts []string, err error) {
	r, result := reversal{Store: s}, roots[0]
	for step := range slices.Chunk(roots, 2) {
		if result, err = r.merge(ctx, ".", step[1], step[0], result); err != nil {
			return node{}, nil, err
		}
	}
	slices.Sort(r.conflicts)
	return result, slices.Compact(r.conflicts), nil
}

// splice returns a tree with some paths as another has them. The caller holds writing.
func (s *Store) splice(ctx context.Context, into, from node, paths []string) (node, error) {
	if len(paths) == 0 {
		return into, nil
	}
	u := undo{choice: newChoice(paths, nil), plan: UndoPlan{Left: map[string]LeftReason{}}}
	u.Store = s
	return u.narrow(ctx, ".", from, into)
}
