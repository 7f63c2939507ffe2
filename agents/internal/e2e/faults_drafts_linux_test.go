package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
)

// draftScript adds two files named $1, and that word to the agent's own line of the poem. The first agent commits one file.
// The file outside the draft says that the script came that far.
const draftScript = `set -e; case $1 in *-d0) line=1 ;; *-d1) line=4 ;; *-d2) line=7 ;; *) line=10 ;; esac
echo whole >a/$1; sed -i "${line}s/$/ $1/" poem; echo whole >b/$1
if [ $line = 1 ]; then git add a/$1; git commit -qm $1; fi; : >../tmp/$1`

// drafters run draftScript with `baton turn`. The first commits, and the last has a check, which takes a turn's lock.
var drafters = []string{"d0", "d1", "d2"}

const acknowledgedLandings = "acknowledged landings"

// draftWork is one run of draftScript.
type draftWork struct {
	agent, name  string
	acknowledged bool
}

func (o *ordeal) newDraftWork(agent string) *draftWork {
	work := &draftWork{agent: agent, name: fmt.Sprintf("draft-%d-%s", o.round.number, agent)}
	o.round.drafts = append(o.round.drafts, work)
	return work
}

func (o *ordeal) askDraft(agent string) errand {
	work := o.newDraftWork(agent)
	return errand{o.start("", "turn", "api", agent, "--", "sh", "-c", draftScript, "sh", work.name), func() { work.acknowledged = true }}
}

func (o *ordeal) save() {
	saved := fmt.Sprintf("a/saved-%d-user", o.round.number)
	o.write(saved, "whole\n")
	o.files[saved], o.makers[saved] = true, ""
}

// reopenDrafts does as baton advises for a draft that a hardship has kept from opening, and reports whether none needed that.
// No hardship may cost an agent its gate or its mounts.
func (o *ordeal) reopenDrafts(sb control.Sandbox) (allOpen bool) {
	allOpen = true
	for _, a := range sb.Agents {
		if a.Enforcement != control.Kernel {
			o.Fatalf("nothing keeps %s from writing: %+v", a.Name, a)
		}
		if o.round.hard && a.Draft != nil && strings.Contains(a.Draft.Reason, "could not be opened") {
			o.ok("attach", "api", a.Name, "--draft")
			allOpen = false
		}
	}
	return allOpen
}

func draftsRest(sb control.Sandbox) bool {
	return !slices.ContainsFunc(sb.Agents, func(a control.Agent) bool {
		return a.Draft != nil && (a.Draft.State == control.DraftWorking || a.Draft.State == control.DraftLanding)
	})
}

// landedParts counts how many of its three changes the checkout has.
func (o *ordeal) landedParts(work *draftWork) (parts int) {
	for _, there := range []bool{o.read("a/"+work.name) != "", o.read("b/"+work.name) != "", strings.Contains(o.read("poem"), work.name)} {
		if there {
			parts++
		}
	}
	return parts
}

// checkDrafts wants each landing whole or absent. It then lands what was finished, and discards what was not.
func (o *ordeal) checkDrafts() {
	for _, work := range o.round.drafts {
		parts := o.landedParts(work)
		if o.round.forgotten && !work.acknowledged {
			o.abandon(work, parts)
			continue
		}
		if parts%3 != 0 || (work.acknowledged && parts == 0) {
			o.Errorf("%d of the 3 parts of %s have landed; acknowledged: %v", parts, work.name, work.acknowledged)
		}
		_, unfinished := os.Stat(filepath.Join(o.temp, work.name))
		if work.acknowledged {
			o.totals[acknowledgedLandings]++
		}
		switch {
		case unfinished != nil && (work.acknowledged || parts > 0):
			o.Errorf("%s was acknowledged or has landed, and has not run to its end", work.name)
		case unfinished != nil:
			o.ok("discard", "api", work.agent)
		default:
			o.landForGood(work)
		}
	}
}

// abandon is for work whose draft went with the ledger. No supervisor can finish or take back a landing of that.
func (o *ordeal) abandon(work *draftWork, parts int) {
	if parts%3 != 0 {
		o.totals["half landings of drafts that went with the ledger"]++
	}
	o.inProject("find . -name '.baton-*' -delete")
	if work.agent == drafters[0] {
		o.inProject(unlockGit)
	}
}

// landForGood lands work that may have landed already, which must not double it.
func (o *ordeal) landForGood(work *draftWork) {
	o.ok("land", "api", work.agent)
	if o.landedParts(work) != 3 || strings.Count(o.read("poem"), work.name) != 1 {
		o.Errorf("%s is lost or doubled:\n%s", work.name, o.read("poem"))
	}
	for _, file := range []string{"a/" + work.name, "b/" + work.name} {
		if o.files[file] = true; !o.round.forgotten {
			o.makers[file] = work.agent
		}
	}
	if work.agent == drafters[0] {
		o.checkDraftsCommit(work)
	}
}
