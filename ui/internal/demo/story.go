package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/ui/internal/tui"
)

// The agents. Each is played by the script of its name in assets/demo/agents.
const (
	coder  = "coder"
	logger = "logger"
	docs   = "docs"
)

var cast = []string{coder, logger, docs}

const (
	// badTurn is the one that gets undone.
	badTurn = 4

	// patience is how long an act may take before the story counts as derailed.
	patience = 45 * time.Second
)

// A scene shows a caption and an agent's pane, and runs its acts.
type scene struct {
	caption, pane string
	acts          []act
	// lasts is the least time for which the caption stays, acts included.
	lasts time.Duration
	// undo is a turn whose undo is previewed.
	undo int
	// why shows the why view, and skips the scene if the viewer has ended the stall.
	why bool
}

var story = []scene{
	{
		caption: "Three agents share one checkout. They are scripts, not models. Everything else is the real baton.",
		pane:    coder, lasts: 3 * time.Second,
	},
	{
		caption: "All three write at once. Each has a draft: its own view of your checkout, with your uncommitted work.",
		pane:    coder, lasts: 6 * time.Second,
		acts: []act{
			prompt(coder, "Retry a failed upload"), prompt(logger, "Log each upload"), prompt(docs, "Document the uploader"),
			see(coder, "0 failed"), see(logger, "0 failed"), see(docs, "edit"),
		},
	},
	{
		caption: "As each agent finishes, baton runs the tests and lands its work in your checkout, as one turn.",
		pane:    coder, lasts: 5 * time.Second,
		acts: []act{cue(docs), done(docs), pause(time.Second), cue(coder), done(coder)},
	},
	{
		caption: "logger changed the same line as coder. Your checkout stays clean: baton sends the conflict back to logger.",
		pane:    logger, lasts: 6 * time.Second,
		acts: []act{cue(logger), see(logger, ">>>>>>>")},
	},
	{
		caption: "logger resolves the conflict. The tests pass on the merged code, and it lands.",
		pane:    logger, lasts: 4 * time.Second,
		acts: []act{cue("resolve"), done(logger)},
	},
	{
		caption: "Now docs has stalled. baton notices at once, and says who needs you.",
		pane:    docs, acts: []act{prompt(docs, "Publish the README"), alerted, leaveToViewer(3 * time.Second)},
	},
	{
		caption: "The key w explains a stall, and offers the remedies. Press enter and answer, or wait and the demo will.",
		why:     true, acts: []act{leaveToViewer(5 * time.Second), refuse},
	},
	{
		caption: "A bad turn: coder takes out the retries, and the test that would tell. Then docs edits the same file.",
		pane:    coder, lasts: 6 * time.Second,
		acts: []act{done(docs), prompt(coder, "Make it faster"), done(coder), prompt(docs, "Say when it fails"), done(docs)},
	},
	{
		caption: "Any turn can be taken back. The key u shows what undoing coder's would change.",
		pane:    coder, undo: badTurn, lasts: 5 * time.Second,
	},
	{
		caption: "Undone. The retries and their test are back, and the later edit by docs is kept.",
		pane:    coder, acts: []act{undo}, lasts: 4 * time.Second,
	},
	{caption: "That is baton. Look around: h lists the turns, and ? every key. q quits and leaves nothing behind."},
}

func (s *stage) play(ctx context.Context, show func(tui.Caption)) error {
	for i, scene := range story {
		if scene.why && !s.stalled(ctx) {
			continue
		}
		show(tui.Caption{Text: scene.caption, Step: i + 1, Steps: len(story), Pane: scene.pane, Undo: scene.undo, Why: scene.why})
		for _, act := range append(slices.Clone(scene.acts), pauseUntil(time.Now().Add(scene.lasts))) {
			bounded, cancel := context.WithTimeout(ctx, patience)
			err := act(bounded, s)
			cancel()
			if err != nil {
				return fmt.Errorf("the demo stopped in scene %d: %w", i+1, err)
			}
		}
	}
	return nil
}
