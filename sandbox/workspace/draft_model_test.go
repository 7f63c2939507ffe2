package workspace

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/sandbox/internal/tree"
)

var modelSeeds = flag.Int("draft-seeds", 3, "how many random histories the model test of drafts tries")

// A lineSet has lines, which are all different, each with the name of its file.
type lineSet map[string]string

// A model knows which lines the checkout must have, and which each draft has added and removed.
type model struct {
	*draftRig
	random    *rand.Rand
	countdown countdown
	made      int
	live      lineSet
	parties   []*party
	story     []string
}

type party struct {
	testDraft
	added, removed lineSet
}

var modelFiles = []string{"a", "b", "dir/c", "dir/deep/d"}

func TestDraftsLoseNoLineInRandomHistories(t *testing.T) {
	t.Parallel()
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := &model{draftRig: newDraftRig(t, nil), random: rand.New(rand.NewPCG(uint64(seed), 0)), live: lineSet{}}
			defer func() {
				if t.Failed() {
					t.Log(strings.Join(m.story, "\n"))
				}
			}()
			for range 12 {
				m.userSaves()
			}
			m.parties = []*party{{}, {}, {}}
			m.reopen()
			for range 120 {
				m.step(m.parties[m.random.IntN(len(m.parties))])
				m.compare("the checkout", m.root, m.live)
			}
			for _, p := range m.parties {
				m.settle(p)
				m.land(p, LandOptions{})
				p.holds()
			}
			m.compare("the checkout", m.root, m.live)
		})
	}
}

func (m *model) tell(format string, args ...any) {
	m.story = append(m.story, fmt.Sprintf(format, args...))
}

func (m *model) step(p *party) {
	switch roll, file := m.random.IntN(100), modelFiles[m.random.IntN(len(modelFiles))]; {
	case roll < 35:
		m.agentEdits(p, file)
	case roll < 47:
		m.userSaves()
	case roll < 55:
		m.catchUp(p)
	case roll < 67:
		m.land(p, LandOptions{})
	case roll < 73:
		m.land(p, LandOptions{Paths: []string{file}, Check: func(context.Context, Landing) error { return nil }})
	case roll < 81:
		m.land(p, LandOptions{Check: func(context.Context, Landing) error {
			m.userSaves()
			return []error{nil, nil, ErrCheckFailed}[m.random.IntN(3)]
		}})
	case roll < 89:
		m.settle(p)
	case roll < 92:
		m.tell("%s discards %s", p.agent.name, file)
		if _, err := p.Discard(m.Context(), file); !errors.Is(err, ErrNotInDraft) {
			m.ok(err)
		}
		p.forget(file)
	case roll < 95:
		m.ok(p.files.store.Collect(m.Context(), nil))
	default:
		m.crash(p)
	}
}

func (m *model) reopen() {
	m.restart()
	m.countdown.stop()
	m.dropStaging()
	m.w.drafts.beforeStep = m.countdown.step
	for i, p := range m.parties {
		if p.testDraft = m.draft(fmt.Sprint("agent", i)); p.added == nil {
			p.added, p.removed = lineSet{}, lineSet{}
		}
	}
}

// change makes a random edit, and returns the lines that came and went.
func (m *model) change(dir, file string, onlyAdd bool) (added, removed []string) {
	data, _ := os.ReadFile(filepath.Join(dir, file))
	lines := slices.Collect(strings.Lines(string(data)))
	at := m.random.IntN(len(lines) + 1)
	switch roll := m.random.IntN(20); {
	case onlyAdd:
	case roll == 0:
		m.put(dir, contents{file: gone})
		return nil, lines
	case roll < 8:
		removed = slices.Clone(lines[at:min(at+1, len(lines))])
	}
	for range 1 + m.random.IntN(2) {
		m.made++
		added = append(added, fmt.Sprintf("line %d\n", m.made))
	}
	m.put(dir, contents{file: strings.Join(slices.Replace(lines, at, at+len(removed), added...), "")})
	return added, removed
}

func (m *model) userSaves() {
	file := modelFiles[m.random.IntN(len(modelFiles))]
	added, removed := m.change(m.root, file, false)
	m.tell("the user adds %q to %s and removes %q", added, file, removed)
	for _, line := range removed {
		delete(m.live, line)
	}
	for _, line := range added {
		m.live[line] = file
	}
}

func (m *model) agentEdits(p *party, file string) {
	conflicts := p.work().Conflicts
	i := slices.IndexFunc(conflicts, func(c DraftConflict) bool { return c.Path == file })
	if i >= 0 && conflicts[i].Kind != ConflictMarked {
		return // Any edit would settle it, whatever that leaves of the other side.
	}
	added, removed := m.change(p.tree, file, i >= 0)
	m.tell("%s adds %q to %s and removes %q", p.agent.name, added, file, removed)
	for _, line := range removed {
		delete(p.added, line)
		p.removed[line] = file
	}
	for _, line := range added {
		p.added[line] = file
	}
}

// expected is what a draft that has just caught up must hold.
func (m *model) expected(p *party) lineSet {
	lines := maps.Clone(m.live)
	maps.Copy(lines, p.added)
	maps.DeleteFunc(lines, func(line, _ string) bool { return p.removed[line] != "" })
	return lines
}

func (m *model) catchUp(p *party) []DraftConflict {
	conflicts := p.catchUp().Conflicts
	m.tell("%s catches up: %v", p.agent.name, conflicts)
	if len(conflicts) == 0 {
		m.compare(p.agent.name, p.tree, m.expected(p))
	}
	return conflicts
}

// settle does what a careful agent would. It has only the lines that are in the file, so it cannot make up for a lost one.
func (m *model) settle(p *party) {
	for _, conflict := range m.catchUp(p) {
		m.made++
		file, fresh := conflict.Path, fmt.Sprintf("line %d\n", m.made)
		p.added[fresh] = file
		want, text := m.expected(p), m.read(p.tree)[file]
		var lines []string
		for line := range strings.Lines(text + fresh) {
			if want[line] != "" {
				lines = append(slices.DeleteFunc(lines, func(earlier string) bool { return earlier == line }), line)
			}
		}
		m.tell("%s settles %s from %q", p.agent.name, file, text)
		p.edit(contents{file: strings.Join(lines, "")})
	}
	if conflicts := m.catchUp(p); len(conflicts) > 0 {
		m.Fatalf("%v stays in conflict", conflicts)
	}
}

func (m *model) land(p *party, opts LandOptions) {
	_, err := p.Land(m.Context(), opts)
	m.tell("%s lands %q: %v", p.agent.name, opts.Paths, err)
	if err == nil {
		m.acknowledge(p, opts.Paths)
	} else if !errors.Is(err, ErrConflict) && !errors.Is(err, ErrCheckFailed) && !errors.Is(err, ErrNotInDraft) {
		m.Fatal(err)
	}
}

func (m *model) acknowledge(p *party, files []string) {
	if files == nil {
		files = modelFiles
	}
	want := m.expected(p)
	for _, file := range files {
		maps.DeleteFunc(m.live, func(_, in string) bool { return in == file })
		for line, in := range want {
			if in == file {
				m.live[line] = in
			}
		}
		p.forget(file)
	}
}

func (p *party) forget(file string) {
	for _, lines := range []lineSet{p.added, p.removed} {
		maps.DeleteFunc(lines, func(_, in string) bool { return in == file })
	}
}

func (m *model) crash(p *party) {
	tag, at := fmt.Sprint(len(m.story)), 1+m.random.IntN(50)
	m.countdown.start(at, func() error { return errCrash })
	_, err := p.Land(m.Context(), LandOptions{Tag: tag})
	m.reopen()
	m.tell("%s crashes at step %d of a landing: %v", p.agent.name, at, err)
	if err == nil || p.LastLanding().Tag == tag {
		m.acknowledge(p, nil)
	}
}

// compare finds a line that is lost, has come back, stands twice, or is a marker.
func (m *model) compare(who, dir string, want lineSet) {
	m.Helper()
	var got, wanted []string
	for file, text := range m.read(dir) {
		for line := range strings.Lines(text) {
			if !tree.IsStaging(filepath.Base(file)) {
				got = append(got, file+": "+line)
			}
		}
	}
	for line, file := range want {
		wanted = append(wanted, file+": "+line)
	}
	slices.Sort(got)
	if slices.Sort(wanted); !slices.Equal(got, wanted) {
		m.Fatalf("%s has\n%q, want\n%q", who, got, wanted)
	}
}

func TestEightAgentsAndTheUserWriteAtOnce(t *testing.T) {
	t.Parallel()
	const agents, prompts = 8, 3
	r := newDraftRig(t, contents{"shared": "0.0\n1.0\n2.0\n3.0\n4.0\n5.0\n6.0\n7.0\n"})
	var working sync.WaitGroup
	for i := range agents {
		d := r.draft(fmt.Sprint("agent", i))
		working.Go(func() {
			for prompt := range prompts {
				err := d.agent.Do(t.Context(), func(context.Context) error {
					at := filepath.Join(d.tree, "shared")
					text, err := os.ReadFile(at)
					edited := strings.Replace(string(text), fmt.Sprintf("%d.%d", i, prompt), fmt.Sprintf("%d.%d", i, prompt+1), 1)
					return errors.Join(err, os.WriteFile(at, []byte(edited), 0o644))
				})
				_, failed := d.Work(t.Context())
				if err = errors.Join(err, failed, d.files.store.Collect(t.Context(), nil)); err != nil {
					t.Error(err)
				}
				if err := os.WriteFile(filepath.Join(r.root, "notes"), fmt.Append(nil, i), 0o644); err != nil {
					t.Error(err)
				}
			}
		})
	}
	working.Wait()
	r.has(r.root, contents{"shared": "0.3\n1.3\n2.3\n3.3\n4.3\n5.3\n6.3\n7.3\n"})
	if notes := r.read(r.root)["notes"]; len(notes) != 1 {
		t.Errorf("the user's notes are %q, want the one digit that was saved last", notes)
	}
	if turns := r.w.lock.lastNumber; turns != agents*prompts {
		t.Fatalf("there were %d turns", turns)
	}
}
