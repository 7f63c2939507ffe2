package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// collided returns a draft in which f has markers.
func collided(t *testing.T, base, own, other string) (*draftRig, testDraft) {
	r := newDraftRig(t, contents{"f": base})
	d, rival := r.draft("coder"), r.draft("tester")
	d.edit(contents{"f": own, "fine": "fine"})
	rival.edit(contents{"f": other})
	rival.land()
	if with := d.conflicts("f", ConflictMarked).With; with != "tester's turn 1" {
		t.Fatalf("it collided with %q", with)
	}
	r.has(r.root, contents{"f": other, "fine": gone})
	return r, d
}

func (d testDraft) marked(ending, own, other string) string {
	labels := d.files.record.Markers
	return "<<<<<<< " + labels.Left + ending + own + "=======" + ending + other + ">>>>>>> " + labels.Right + ending
}

func TestAFileDoesNotLandWhileBatonsMarkersAreInIt(t *testing.T) {
	t.Parallel()
	r, d := collided(t, "1\r\n2\r\n3\r\n", "1\r\nmine\r\n3\r\n", "1\r\ntheirs\r\n3\r\n")
	r.has(d.tree, contents{"f": "1\r\n" + d.marked("\r\n", "mine\r\n", "theirs\r\n") + "3\r\n"})
	sides, err := d.Sides(t.Context(), "f")
	if err != nil || !strings.Contains(string(sides.Draft), "-2\r\n+mine") || !strings.Contains(string(sides.Checkout), "-2\r\n+theirs") {
		t.Fatalf("the sides are %q and %q: %v", sides.Draft, sides.Checkout, err)
	}

	r.restart()
	d = r.draft("coder")
	r.save(contents{"f": "1\r\nlater\r\n3\r\n"})
	if news := d.catchUp(); len(news.Conflicts) != 1 {
		t.Fatalf("the news is %+v", news)
	}
	marked := "1\r\n" + d.marked("\r\n", "mine\r\n", "later\r\n") + "3\r\n"
	r.has(d.tree, contents{"f": marked})

	d.edit(contents{"f": "1\r\nmine\r\n=======\r\nlater\r\n3\r\n"})
	d.conflicts("f", ConflictMarked)
	d.edit(contents{"f": gone, "moved": strings.ReplaceAll(marked, ">>>>>>>", "> > > > > > >")})
	d.catchUp()
	d.conflicts("moved", ConflictMarked)

	fixture := "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n"
	d.edit(contents{"moved": "both\n", "fixture": fixture})
	d.land()
	r.has(r.root, contents{"f": gone, "moved": "both\n", "fixture": fixture, "fine": "fine"})
}

func TestAConflictGoesWithItsCause(t *testing.T) {
	t.Parallel()
	r, d := collided(t, "1\n", "mine\n", "theirs\n")
	r.save(contents{"f": "1\n"})
	d.land()
	r.has(r.root, contents{"f": "mine\n"})
}

func TestKeepingASideLeavesWhatDoesNotConflict(t *testing.T) {
	t.Parallel()
	const base, own, other = "a\n-\nb\n-\nc", "A\n-\nb\n-\nmine\n=======\nend", "a\n-\nB\n-\ntheirs"
	for want, opts := range map[string]LandOptions{
		"A\n-\nB\n-\nmine\n=======\nend": {KeepDraft: []string{"."}},
		"A\n-\nB\n-\ntheirs":             {KeepCheckout: []string{"f"}},
	} {
		r, d := collided(t, base, own, other)
		_, err := d.Land(t.Context(), LandOptions{KeepDraft: []string{"fine"}})
		r.fails(err, ErrNotInDraft)
		_, err = d.Land(t.Context(), LandOptions{KeepDraft: []string{"f"}, KeepCheckout: []string{"."}})
		r.fails(err, fs.ErrInvalid)
		_, err = d.Land(t.Context(), opts)
		r.ok(err)
		r.has(r.root, contents{"f": want, "fine": "fine"})
		d.holds()
	}
}

func TestAConflictWithNoMarkersStaysUntilItIsSettled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		own, other, inDraft contents
		kind                ConflictKind
	}{
		"binary":          {contents{"f": "\x00mine"}, contents{"f": "\x00theirs"}, contents{"f": "\x00theirs"}, ConflictBinary},
		"links":           {contents{"f": "-> a"}, contents{"f": "-> b"}, contents{"f": "-> b"}, ConflictBinary},
		"folder and file": {contents{"f": gone, "f/g": "g"}, contents{"f": "2\n"}, contents{"f": "2\n"}, ConflictBinary},
		"deleted here":    {contents{"f": gone}, contents{"f": "2\n"}, contents{"f": "2\n"}, ConflictDeletedInDraft},
		"deleted there":   {contents{"f": "2\n"}, contents{"f": gone}, contents{"f": "2\n"}, ConflictDeletedInCheckout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newDraftRig(t, nil)
			d := r.draft("coder")
			for _, want := range []contents{c.own, c.other, {"f": "again"}} {
				r.save(contents{"f": gone})
				r.save(contents{"f": "1\n"})
				d.catchUp()
				d.edit(c.own)
				r.save(c.other)
				d.conflicts("f", c.kind)
				r.has(d.tree, c.inDraft)
				r.restart()
				d = r.draft("coder")
				d.conflicts("f", c.kind)

				var opts LandOptions
				switch want["f"] {
				case c.own["f"]:
					opts.KeepDraft = []string{"f"}
				case c.other["f"]:
					opts.KeepCheckout = []string{"f"}
				default:
					d.edit(contents{"f": gone})
					d.edit(want)
				}
				_, err := d.Land(t.Context(), opts)
				r.ok(err)
				r.has(r.root, want)
				d.holds()
			}
		})
	}
}

func TestWorkBesideAConflictCanLand(t *testing.T) {
	t.Parallel()
	r, d := collided(t, "1\n", "mine\n", "theirs\n")
	d.policy.Store(&DraftPolicy{Check: "grep -qx theirs f && ! grep -q mine f"})
	d.land("fine")
	r.has(r.root, contents{"f": "theirs\n", "fine": "fine"})
	d.conflicts("f", ConflictMarked)
}

func TestDiscardKeepsACopyOfAllThatItDrops(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{".gitignore": ".env\nout/\n", ".env": "A=1\n", "a": "1\n", "b": "1\n", "bin": "\x001"})
	d := r.draft("coder")
	d.edit(contents{".env": "A=2\n", "a": "2\n", "b": gone, "bin": "\x00mine", "new/id_rsa": "key", "out/o": "o"})
	r.save(contents{"bin": "\x00theirs"})
	d.conflicts("bin", ConflictBinary)
	_, err := d.Discard(t.Context(), "nowhere")
	r.fails(err, ErrNotInDraft)
	r.fails(d.Remove(t.Context()), ErrUnlanded)

	_, err = d.Discard(t.Context(), "a")
	r.ok(err)
	d.holds("b", "bin", "new/id_rsa")
	dropped, err := d.Discard(t.Context())
	r.ok(err)
	d.holds()
	r.has(d.tree, contents{".env": "A=2\n", "a": "1\n", "b": "1\n", "new/": gone, "out/o": "o"})
	named, err := d.Discard(t.Context(), ".env", "out/")
	r.ok(err)
	if len(named.Reset) != 1 || strings.TrimSuffix(named.Reset[0], "/") != "out" {
		t.Errorf("it says that it has reset %q", named.Reset)
	}
	r.has(d.tree, contents{".env": "A=1\n", "out/o": gone})

	r.ok(d.Remove(t.Context()))
	if _, err := os.Stat(d.tree); err == nil || d.agent.Draft() != nil {
		t.Fatal("the draft is still there")
	}
	r.has(dropped.Copies, contents{"new/id_rsa": "key"})
	r.has(named.Copies, contents{".env": "A=2\n"})
	r.git("apply", dropped.Patch)
	r.has(r.root, contents{"b": gone, "bin": "\x00mine"})
	if named.Patch != "" || filepath.Dir(named.Copies) == filepath.Dir(dropped.Copies) {
		t.Fatalf("the second discard kept %+v", named)
	}
}
