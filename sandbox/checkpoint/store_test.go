package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/sandbox"
)

func (r *rig) packs() []string {
	packs, err := filepath.Glob(filepath.Join(r.dir, "*"+packSuffix))
	must(r.t, err)
	return packs
}

func (r *rig) editPack(change func([]byte) []byte) {
	data, err := os.ReadFile(r.packs()[0])
	must(r.t, err)
	must(r.t, os.WriteFile(r.packs()[0], change(data), 0o600))
}

// whole reads all of a checkpoint.
func (r *rig) whole(id ID) error {
	paths, err := r.Paths(r.t.Context(), id)
	for i := 0; err == nil && i < len(paths); i++ {
		_, err = sandbox.ReadFile(r.t.Context(), r.FS(id), paths[i])
	}
	return err
}

func TestAStoreThatIsNotOursIsReportedAndLeftAlone(t *testing.T) {
	for words, file := range map[string][2]string{
		"upgrade baton":  {formatFile, "baton checkpoints 4\n"},
		"makes no sense": {formatFile, "\x00\x00"},
		"no format file": {"notes.txt", "mine"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600))
		want := snapshot(t, dir)
		_, err := Open(dir, Options{})
		failsWith(t, err, words)
		equal(t, "folder", snapshot(t, dir), want)
	}
}

func TestMisuse(t *testing.T) {
	r := newRig(t, Options{})
	id := r.take()
	_, err := Open(r.dir, Options{})
	failsWith(t, err, "already open")
	_, err = Open(t.TempDir(), Options{Skip: []string{"../x"}})
	failsWith(t, err, "inside the workspace")
	_, err = Open(t.TempDir(), Options{MaxFileSize: -1})
	failsWith(t, err, "positive size")
	for _, bad := range []ID{"", "../x", id[:10], ID(strings.Repeat("0", 64))} {
		_, err = r.Changes(t.Context(), id, bad)
		equal(t, string(bad), errors.Is(err, ErrGone), true)
	}
	must(t, r.Close())
	_, err = r.Take(t.Context(), r.files)
	failsWith(t, err, "closed")
}

func TestDamagedContentStopsARestoreBeforeItStartsAndIsStoredAgain(t *testing.T) {
	r := newRig(t, Options{})
	before, after := r.take("a", "1", "z", "precious"), r.take("a", "2", "z", "other")
	r.editPack(func(data []byte) []byte { return bytes.Replace(data, []byte("precious"), []byte("precio_s"), 1) })
	_, err := r.Restore(t.Context(), r.files, after, before, RestoreOptions{})
	failsWith(t, err, "nothing was restored: z: the checkpoint store")
	equal(t, "the first file", r.read("a"), "2")
	failsWith(t, r.Diff(t.Context(), io.Discard, before, after, DiffOptions{}), "does not match its checksum")

	r.take("z", "precious")
	r.reopen()
	must(t, r.whole(before))
}

func TestCollectDeletesNothingIfAKeptFolderIsDamaged(t *testing.T) {
	r := newRig(t, Options{})
	kept := r.take("d/the-name", "1")
	r.remove("d")
	r.take()
	r.editPack(func(data []byte) []byte { return bytes.Replace(data, []byte("the-name"), []byte("the_name"), 1) })
	want := snapshot(t, r.dir)
	failsWith(t, r.Collect(t.Context(), []ID{kept}), "no checkpoint was deleted")
	equal(t, "store", snapshot(t, r.dir), want)
}

func TestAPowerCutCostsOnlyWhatWasNotYetOnTheDisk(t *testing.T) {
	for name, tear := range map[string]func(data []byte, from int) []byte{
		"cut short": func(data []byte, from int) []byte { return data[:from] },
		"zeroed":    func(data []byte, from int) []byte { clear(data[from:]); return data },
	} {
		for _, survives := range []int{0, 10, headerSize + 2, headerSize + 20} {
			t.Run(fmt.Sprint(name, survives), func(t *testing.T) {
				r := newRig(t, Options{})
				old := r.take("a", "1")
				must(t, r.Collect(t.Context(), nil))
				synced := int(fileSize(r.packs()[0]))
				r.write("b", "recent")
				settle()
				recent := r.take()
				must(t, r.Close())
				r.editPack(func(data []byte) []byte { return tear(data, synced+survives) })
				r.reopen()
				must(t, r.whole(old))
				equal(t, "the torn one is gone", errors.Is(r.whole(recent), ErrGone), true)
				equal(t, "ID", r.take(), recent)
				r.reopen()
				must(t, r.whole(recent))
			})
		}
	}
}

func TestATornIndexAndCacheAreMadeAgain(t *testing.T) {
	r := newRig(t, Options{})
	id := r.take("a", strings.Repeat("x", maxUnindexed+1))
	r.reopen()
	for _, name := range []string{indexFile, cacheFile} {
		must(t, os.Truncate(filepath.Join(r.dir, name), 20))
	}
	must(t, r.whole(id))
	equal(t, "ID", r.take(), id)
}

func TestCollectFreesRoomAndTheStoreStaysPrivate(t *testing.T) {
	r := newRig(t, Options{})
	kept, dropped, last := r.take("a", "1"), r.take("a", strings.Repeat("x", 100_000)), r.take("a", "3")
	must(t, r.Collect(t.Context(), []ID{kept, "unknown"}))
	r.unloadIfIdle()
	var size int64
	for name, s := range snapshot(t, filepath.Dir(r.dir)) {
		if strings.HasPrefix(name, "store") {
			size += int64(len(s.content))
			equal(t, "others' access to "+name, s.mode.Perm()&0o077, 0)
		}
	}
	equal(t, "size", r.Size(), size)
	equal(t, "it shrank", size < 2000, true)
	r.reopen()
	equal(t, "size once reopened", r.Size(), size)
	must(t, errors.Join(r.whole(kept), r.whole(last)))
	equal(t, "gone", errors.Is(r.whole(dropped), ErrGone), true)
}

// A probe runs a check whenever the code under test looks at its context.
type probe struct {
	context.Context
	check func()
}

func (p probe) Err() error {
	p.check()
	return nil
}

func TestACrashAtAnyStepOfCollectLeavesTheKeptWhole(t *testing.T) {
	r := newRig(t, Options{})
	r.take("a", "waste")
	first := r.take("a", "1", "d/b", "2")
	must(t, r.objects.writeIndex())
	r.take("a", "more waste")
	keep, crashes := []ID{first, r.take("a", "3")}, 0
	oldIndex, err := os.ReadFile(filepath.Join(r.dir, indexFile))
	must(t, err)
	crash := func() {
		dir := filepath.Join(t.TempDir(), "store")
		must(t, os.CopyFS(dir, os.DirFS(r.dir)))
		must(t, os.WriteFile(filepath.Join(dir, indexFile), oldIndex, 0o600))
		store, err := Open(dir, Options{})
		must(t, err)
		defer store.Close()
		survivor := rig{Store: store, t: t}
		must(t, errors.Join(survivor.whole(keep[0]), survivor.whole(keep[1]), store.Collect(t.Context(), keep), survivor.whole(keep[0])))
		crashes++
	}
	must(t, r.Collect(probe{t.Context(), crash}, keep))
	crash()
	equal(t, "it crashed at many steps", crashes > 10, true)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestCollectSparesWhatADiffIsReading(t *testing.T) {
	r := newRig(t, Options{})
	before, after := r.take(), r.take("a", strings.Repeat("long\n", 10_000), "z", "last\n")
	r.take("a", "", "z", "")
	var out bytes.Buffer
	must(t, r.Diff(t.Context(), writerFunc(func(p []byte) (int, error) {
		must(t, r.Collect(t.Context(), nil))
		return out.Write(p)
	}), before, after, DiffOptions{}))
	equal(t, "the end", strings.HasSuffix(out.String(), "+last\n"), true)
}

func TestCollectBesideTakesAndReverts(t *testing.T) {
	r := newRig(t, Options{})
	base := r.take("d/base", "base")
	ctx, stop := context.WithCancel(t.Context())
	var collector sync.WaitGroup
	defer collector.Wait()
	defer stop()
	collector.Go(func() {
		for ctx.Err() == nil {
			if err := r.Collect(ctx, []ID{base}); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
			r.unloadIfIdle()
		}
	})
	text := numberedLines(50) // Long enough for deltas.
	for i := range 200 {
		// Contents come round again, just as they are being collected.
		id := r.take("d/f", fmt.Sprint(text, i%3), "g", fmt.Sprint(i%5))
		reversal, err := r.Revert(t.Context(), base, id, id)
		must(t, err)
		must(t, errors.Join(r.whole(id), r.whole(reversal.ID)))
	}
}
