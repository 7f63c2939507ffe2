package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/sandbox"
)

func TestDeltasSpellEachVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Few words, so that blocks repeat.
		text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a", "\x00", "a longer line of text\n", "and another, longer still\n"})),
			func(words []string) []byte { return []byte(strings.Join(words, "")) })
		whole := text.Draw(t, "first")
		var deltas []delta
		for base := whole; len(deltas) < 4; {
			cut := rapid.IntRange(0, len(base))
			content := slices.Concat(base[:cut.Draw(t, "head")], text.Draw(t, "new"), base[cut.Draw(t, "moved"):], base[cut.Draw(t, "tail"):])
			data, made := appendDelta(nil, base, content, maxDeltaSize)
			pieces, parsed := parseDelta(data, len(base))
			equal(t, "made and parsed", made && parsed, true)
			deltas = slices.Insert(deltas, 0, pieces)
			base = make([]byte, pieces.size())
			applyDeltas(base, 0, deltas, whole)
			equal(t, "content", string(base), string(content))
		}
	})
}

func TestADeltaCannotReachOutsideItsBase(t *testing.T) {
	malformed := []string{"\x09\x07", "\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "\x08abc", "\x00", "\x03", "\xff\xff\xff\x7f\x00"}
	for _, data := range malformed {
		_, ok := parseDelta([]byte(data), 10)
		equal(t, fmt.Sprintf("%q", data), ok, false)
	}
}

// A versioned file has a checkpoint of each of its versions.
type versioned struct {
	*rig
	random   *rand.Rand
	lines    []string
	ids      []ID
	versions []string
}

func newVersioned(r *rig, text string) *versioned {
	e := &versioned{rig: r, random: rand.New(rand.NewPCG(1, 2)), lines: strings.SplitAfter(text, "\n")}
	e.save()
	return e
}

func numberedLines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %d of the first version\n", i)
	}
	return text.String()
}

func (e *versioned) save() {
	e.versions = append(e.versions, strings.Join(e.lines, ""))
	e.ids = append(e.ids, e.take("file", e.versions[len(e.ids)]))
}

func (e *versioned) edit(times int) {
	for range times {
		e.lines[e.random.IntN(len(e.lines))] = fmt.Sprintf("\t// This is edit %d.\n", len(e.ids))
		e.save()
	}
}

func (e *versioned) check(store *Store, ids []ID) {
	e.t.Helper()
	for _, id := range ids {
		content, err := sandbox.ReadFile(e.t.Context(), store.FS(id), "file")
		must(e.t, err)
		equal(e.t, "content", string(content) == e.versions[slices.Index(e.ids, id)], true)
	}
}

func TestSmallEditsTakeLittleRoom(t *testing.T) {
	for name, lines := range map[string]int{"read once": 3000, "longer than the buffer": 10_000} {
		t.Run(name, func(t *testing.T) {
			e := newVersioned(newRig(t, Options{}), numberedLines(lines))
			e.edit(maxChain + 8)
			equal(t, "less than half a version more", e.Size() < int64(len(e.versions[0]))*3/2, true)
			for s := range e.objects.index {
				equal(t, "the chain is bounded", len(e.objects.chainLocked(s)) <= maxChain, true)
			}
			e.check(e.Store, e.ids)
			e.reopen() // It has no index file yet.
			e.check(e.Store, e.ids)
			must(t, e.objects.writeIndex())
			e.reopen()
			e.check(e.Store, e.ids)
		})
	}
}

func TestALargeFolderIsNotListedAgainForOneEntry(t *testing.T) {
	r := newRig(t, Options{})
	for i := range 200 {
		r.write(fmt.Sprint("file", i), fmt.Sprint(i))
	}
	before, size := r.take(), r.Size()
	after := r.take("file100", "changed")
	equal(t, "it grew little", r.Size()-size < 300, true)
	must(t, r.Collect(t.Context(), nil))
	equal(t, "the base is gone", errors.Is(r.whole(before), ErrGone), true)
	must(t, r.whole(after))
}

func TestCollectFreesBasesAndKeepsDeltasSmall(t *testing.T) {
	e := newVersioned(newRig(t, Options{}), "an old secret\n"+numberedLines(3000))
	e.lines[0] = ""
	e.edit(maxChain + 8)
	var keep []ID
	for i := 2; i < len(e.ids); i += 2 {
		keep = append(keep, e.ids[i])
	}
	size := e.Size()
	must(t, e.Collect(t.Context(), keep))
	equal(t, "it hardly grew", e.Size() < size*5/4, true)
	for name, s := range snapshot(t, e.dir) {
		equal(t, "the secret is in "+name, strings.Contains(s.content, "an old secret"), false)
	}
	e.reopen()
	e.check(e.Store, keep)
}

func TestBasesStayIfThereIsNoRoomToReplaceThem(t *testing.T) {
	e := newVersioned(newRig(t, Options{}), numberedLines(100))
	e.edit(3)
	must(t, e.expireUnneeded(t.Context(), nil))
	e.objects.sweep()
	for _, id := range e.objects.retire() {
		must(t, e.objects.evacuate(t.Context(), id))
	}
	e.check(e.Store, e.ids[3:])
	must(t, e.Collect(t.Context(), nil))
	equal(t, "objects", len(e.objects.index), 2)
	e.check(e.Store, e.ids[3:])
}

func TestACrashInCollectLeavesChainsWhole(t *testing.T) {
	e := newVersioned(newRig(t, Options{}), numberedLines(100))
	e.edit(5)
	must(t, e.objects.writeIndex())
	keep, crashes := []ID{e.ids[2], e.ids[4], e.ids[5]}, 0
	crash := func() {
		for _, loseIndex := range []bool{false, true} {
			dir := filepath.Join(t.TempDir(), "store")
			must(t, os.CopyFS(dir, os.DirFS(e.dir)))
			if loseIndex {
				must(t, os.Remove(filepath.Join(dir, indexFile)))
			}
			store, err := Open(dir, Options{})
			must(t, err)
			e.check(store, keep)
			must(t, store.Close())
		}
		crashes++
	}
	must(t, e.Collect(probe{t.Context(), crash}, keep))
	crash()
	equal(t, "it crashed at many steps", crashes > 10, true)
}

func TestRecordsThatAreEachOthersBaseMakeNoLoop(t *testing.T) {
	a, b, c, d := sum{1}, sum{2}, sum{3}, sum{4}
	index := map[sum]location{b: {}}
	linkDeltas(index, []record{{b, location{base: &a}}, {a, location{base: &b}}, {c, location{base: &d}}, {d, location{base: &c}}})
	equal(t, "index", index, map[sum]location{a: {base: &b}, b: {}})
}

func TestDamageInAChainIsFoundAndStoredAgain(t *testing.T) {
	for _, text := range []string{"line 50 of", "is edit 1."} {
		for _, indexed := range []bool{false, true} {
			t.Run(fmt.Sprint(text, indexed), func(t *testing.T) {
				e := newVersioned(newRig(t, Options{}), numberedLines(100))
				e.edit(3)
				if indexed {
					must(t, e.objects.writeIndex())
				}
				e.editPack(func(data []byte) []byte { return bytes.Replace(data, []byte(text), bytes.ToUpper([]byte(text)), 1) })
				e.reopen()
				equal(t, "damaged", errors.Is(e.whole(e.ids[3]), errDamaged), true)
				e.edit(1)
				equal(t, "ID", e.take("file", e.versions[3]), e.ids[3])
				must(t, e.Collect(t.Context(), e.ids[3:]))
				e.reopen()
				e.check(e.Store, e.ids[3:])
			})
		}
	}
}

func TestAStoreOfFormat2Opens(t *testing.T) {
	r := newRig(t, Options{})
	id := r.take("a", "1") // A first checkpoint has no delta.
	must(t, r.objects.writeIndex())
	must(t, os.WriteFile(filepath.Join(r.dir, formatFile), []byte("baton checkpoints 2\n"), 0o600))
	r.reopen()
	must(t, r.whole(id))
	equal(t, "format", snapshot(t, r.dir)[formatFile].content, "baton checkpoints 3\n")
}
