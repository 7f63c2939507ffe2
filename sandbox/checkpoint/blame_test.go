package checkpoint

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// edited returns lines with a few replaced, added or removed. Each new line is unique, and begins with the number of its step.
func edited(t *rapid.T, lines []string, step int) []string {
	for edit := range rapid.IntRange(1, 3).Draw(t, "edits") {
		from := rapid.IntRange(0, len(lines)).Draw(t, "from")
		to := min(from+rapid.IntRange(0, 2).Draw(t, "removed"), len(lines))
		var added []string
		for i := range rapid.IntRange(0, 2).Draw(t, "added") {
			added = append(added, fmt.Sprintf("%d %d.%d", step, edit, i))
		}
		lines = slices.Concat(lines[:from], added, lines[to:])
	}
	return lines
}

func firstLines(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprint(AtOrigin, " first.", i))
	}
	return lines
}

func TestBlameNamesTheAuthorOrNobody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, name := newRig(t, Options{}), "f"
		save := func(lines []string) ID {
			ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
			return r.take(name, strings.Join(lines, ending)+strings.Repeat(ending, min(len(lines), rapid.IntRange(0, 1).Draw(t, "ended"))))
		}
		versions, names := [][]string{firstLines(6)}, []string{name}
		ids := []ID{save(versions[0])}
		var steps []BlameStep
		for i := range rapid.IntRange(1, 8).Draw(t, "steps") {
			step, lines := BlameStep{}, versions[i]
			r.remove(name)
			switch rapid.IntRange(0, 5).Draw(t, "kind") {
			case 0:
				step.BringsBack, step.Depth = true, rapid.IntRange(0, i).Draw(t, "depth")
				lines, name = versions[step.Depth], names[step.Depth]
			case 1:
				name = fmt.Sprint("f", i)
			default:
				lines = edited(t, lines, i)
			}
			versions, names, ids = append(versions, lines), append(names, name), append(ids, save(lines))
			step.Step = Step{ids[i], ids[i+1]}
			steps = append(steps, step)
		}
		expired := rapid.IntRange(0, len(steps)).Draw(t, "expired") * rapid.IntRange(0, 1).Draw(t, "any")
		for i := range expired {
			steps[i].Step = Step{}
		}
		blamed, err := r.Blame(t.Context(), name, ids[0], steps, ids[len(steps)])
		must(t, err)
		equal(t, "the count of lines", len(blamed), len(versions[len(steps)]))
		for i, line := range blamed {
			var author int
			_, err := fmt.Sscan(versions[len(steps)][i], &author)
			must(t, err)
			equal(t, "the text", line.Text, versions[len(steps)][i])
			if line.Step != author && (line.Step != InGap || expired == 0 || author >= expired) {
				t.Fatalf("%q is put down to %d", line.Text, line.Step)
			}
		}
	})
}

func TestComposedPatchAppliesAndHasOnlyItsSteps(t *testing.T) {
	needGit(t)
	rapid.Check(t, func(t *rapid.T) {
		r, lines := newRig(t, Options{}), firstLines(20)
		save := func() ID { return r.take("f", strings.Join(lines, "\n")+"\n") }
		var chosen []Step
		mine, before := map[string]bool{}, save()
		for i := range rapid.IntRange(1, 5).Draw(t, "steps") {
			lines = edited(t, lines, i)
			after := save()
			if i == 0 || rapid.Bool().Draw(t, "chosen") {
				chosen, mine[fmt.Sprint("+", i)] = append(chosen, Step{before, after}), true
			}
			before = after
		}
		c, err := r.Compose(t.Context(), chosen, ComposeOptions{FromEnd: rapid.Bool().Draw(t, "from the end")})
		must(t, err)
		patch := r.diff(c.Before, c.After, DiffOptions{})
		if len(c.Inseparable) > 0 {
			equal(t, "the patch of what cannot be separated", patch, "")
			return
		}
		for line := range strings.Lines(patch) {
			if mark, _, _ := strings.Cut(line, " "); line[0] == '+' && mark != "+++" && !mine[mark] {
				t.Fatalf("another step's line %q is in\n%s", line, patch)
			}
		}
		for _, line := range lines {
			if mark, _, _ := strings.Cut(line, " "); mine["+"+mark] && !strings.Contains(patch, "\n+"+line+"\n") {
				t.Fatalf("%q is not in\n%s", line, patch)
			}
		}
		r.restore(before, c.Before)
		git(t, r.root, patch, "apply", "--allow-empty")
		equal(t, "what git's result lacks", r.changes(r.take(), c.After), nil)
	})
}

func BenchmarkBlameOf5000LinesAfter1000Turns(b *testing.B) {
	r, lines := newRig(b, Options{}), make([]string, 5000)
	for i := range lines {
		lines[i] = fmt.Sprintf("\ttotal%d := price(items[%[1]d], discount)", i)
	}
	origin := r.take("f", strings.Join(lines, "\n"))
	now := origin
	var steps []BlameStep
	for i := range 1000 {
		for _, at := range []int{i * 7919 % 5000, i * 104729 % 5000, i * 31 % 5000} {
			lines[at] = fmt.Sprintf("\ttotal%d := price(items[%d], tax)", at, i)
		}
		must(b, os.WriteFile(r.at("f"), []byte(strings.Join(lines, "\n")), 0o644))
		steps = append(steps, BlameStep{Step: Step{now, r.take()}})
		now = steps[i].After
	}
	for b.Loop() {
		_, err := r.Blame(b.Context(), "f", origin, steps, now)
		must(b, err)
	}
}
