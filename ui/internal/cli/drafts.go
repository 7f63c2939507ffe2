package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// draftFlags adds attach's flags about drafts. The function that it returns puts those that were given into opts.
func draftFlags(cmd *cobra.Command, opts *control.AttachOptions) (read func() error) {
	flags := cmd.Flags()
	draft := flags.Bool("draft", false, "work in a private draft, beside other writers; --draft=false takes turns again")
	flags.Func("land", "`WHEN` finished work lands: auto (the default), or review to wait for \"baton land\"", func(text string) error {
		opts.Land = control.LandPolicy(text)
		if opts.Land != control.LandAuto && opts.Land != control.LandReview {
			return usagef("use auto or review")
		}
		return nil
	})
	completeFlag(cmd, "land", string(control.LandAuto), string(control.LandReview))
	check := flags.String("check", "", "a shell `LINE` that must exit 0 in the draft before that lands; '' removes it")
	durationFlag(cmd, &opts.CheckTimeout, "check-timeout",
		"fail a check that has run this long (default "+plain.Span(control.DefaultCheckTimeout)+")")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if word := argOr(args, 2, ""); *draft && cmd.ArgsLenAtDash() != 2 && slices.Contains([]string{"true", "false", "on", "off"}, word) {
			return usagef("--draft takes no word after it: write --draft, or --draft=false")
		}
		return checkArgs(cmd, args)
	}
	return func() error {
		if flags.Changed("draft") {
			opts.Draft = draft
		}
		if flags.Changed("check") {
			opts.Check = new(strings.TrimSpace(*check))
		}
		if flags.Changed("check-timeout") && opts.CheckTimeout == 0 {
			return usagef("--check-timeout 0 would fail every check: use a duration such as 30s or 20m")
		}
		return nil
	}
}

// attached says what an agent has become.
func attached(sandbox string, agent control.Agent) string {
	text := fmt.Sprintf("%s is attached to %s, %s (%s).", agent.Name, sandbox, plain.Attachment(agent), plain.Enforcement(agent))
	if agent.Draft != nil && agent.Mode == workspace.ReadWrite {
		text += " Its work lands " + landsWhen(agent) + "."
	}
	return text
}

// agentFlag adds a flag that names an agent with a draft. An empty name is refused, since it would mean the checkout.
func (a *app) agentFlag(cmd *cobra.Command, to *string, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		if text == "" {
			return usagef("name an agent that has a draft")
		}
		*to = text
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc(name, a.completeDrafts)
}

// pathsFlag adds --path. An empty one is refused, since an unset variable would otherwise choose everything.
func pathsFlag(cmd *cobra.Command, to *[]string, usage string) {
	cmd.Flags().Func("path", usage+"; may be repeated", func(text string) error {
		if text == "" {
			return usagef("name a file or a folder")
		}
		*to = append(*to, text)
		return nil
	})
}

// A keep is one use of --keep SIDE PATH. A flag takes only one word, so PATH ends up among the arguments, at index.
type keep struct {
	side  string
	index int
}

type keepFlag []keep

func (f *keepFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().Func("keep", "settle conflicts for one side, as `draft|checkout PATH`; may be repeated", func(side string) error {
		if side != "draft" && side != "checkout" {
			return usagef("name the side first: --keep draft PATH or --keep checkout PATH")
		}
		*f = append(*f, keep{side, cmd.Flags().NArg()})
		return nil
	})
	completeFlag(cmd, "keep", "draft", "checkout")
}

// take moves the path of each keep from args to opts, and returns the other arguments. Once NAME and AGENT
// are there, a keep takes all paths up to the next, so that the shell may expand a pattern.
func (f *keepFlag) take(args []string, opts *control.LandOptions) (rest []string, _ error) {
	keeps, next := *f, 0
	for i, k := range keeps {
		end := len(args)
		if i+1 < len(keeps) {
			end = keeps[i+1].index
		}
		if k.index == end || slices.Contains(args[k.index:end], "") {
			return nil, usagef("--keep %s needs a path after it: --keep %[1]s PATH", k.side)
		}
		rest = append(rest, args[next:k.index]...)
		if len(rest) < 2 { // NAME or AGENT is still to come, so only one word is a path.
			end = k.index + 1
		}
		next = end
		if k.side == "draft" {
			opts.KeepDraft = append(opts.KeepDraft, args[k.index:end]...)
		} else {
			opts.KeepCheckout = append(opts.KeepCheckout, args[k.index:end]...)
		}
	}
	return append(rest, args[next:]...), nil
}

// checkNoPaths is checkArgs for a command that takes its paths by a flag.
func checkNoPaths(cmd *cobra.Command, args []string) error {
	if len(args) > 2 {
		return usagef("%q is one argument too many: to %s only that, put --path before it", args[2], cmd.Name())
	}
	return checkArgs(cmd, args)
}

func landCommand(a *app) *cobra.Command {
	opts := control.LandOptions{OnWait: announceWait()}
	var keeps keepFlag
	var names []string
	cmd := withJSON(&cobra.Command{
		Use:   "land NAME AGENT",
		Short: "Land an agent's draft, or part of it, now",
		Long: `Merges what AGENT has not landed into the checkout, by line, as one turn of that
agent's that you can undo. Its check runs first, in your environment.

After a conflict or a failed check nothing has landed, and it exits 1. Settle a
conflict with --keep, or edit the file in the draft: "baton exec --in" runs there.
A git-ignored file, such as .env, lands only if --path names it.`,
		Example: `  baton land api coder
  baton land api coder --path src --path .env
  baton land api coder --keep draft src/cart.js --keep checkout logo.png`,
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if names, err = keeps.take(args, &opts); err != nil {
				return err
			}
			return checkNoPaths(cmd, names)
		},
		ValidArgsFunction: a.completeDraftArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.Env = os.Environ()
			landed, err := a.client.Drafts.Land(cmd.Context(), names[0], names[1], opts)
			switch {
			case err != nil && !errors.Is(err, control.ErrConflict) && !errors.Is(err, control.ErrCheckFailed):
				return err
			case wantsJSON(cmd):
				return errors.Join(err, printJSON(landed))
			}
			return errors.Join(withCheckAdvice(err, names[0], names[1]), printLanded(landed, names[1], err == nil))
		},
	})
	pathsFlag(cmd, &opts.Paths, "only what is at or under this `PATH`")
	keeps.addTo(cmd)
	cmd.Flags().BoolVar(&opts.NoCheck, "no-check", false, "land without running the agent's check")
	return cmd
}

// withCheckAdvice adds to the error of a failed check what the user can do about it.
func withCheckAdvice(err error, sandbox, agent string) error {
	if errors.Is(err, control.ErrCheckFailed) {
		return fmt.Errorf("%w\nbaton: the draft keeps the work: mend it there, or use `baton land %s %s --no-check`", err, sandbox, agent)
	}
	return err
}

func printLanded(landed control.Landed, agent string, succeeded bool) error {
	var rows [][]string
	for _, conflict := range landed.Conflicts {
		rows = append(rows, []string{"conflict", conflict.Path, plain.DraftConflict(conflict)})
	}
	err := printTable(rows)
	if succeeded && landed.Turn == 0 {
		say("%s has nothing to land.", agent)
	} else if succeeded {
		err = errors.Join(err, printChanges(landed.Changes))
		say("Landed %s as turn %d.", plain.Count(len(landed.Changes), "change"), landed.Turn)
	}
	for _, note := range landed.Notes {
		say("%s", note)
	}
	return err
}

func discardCommand(a *app) *cobra.Command {
	var paths []string
	cmd := withJSON(&cobra.Command{
		Use:   "discard NAME AGENT",
		Short: "Drop an agent's unlanded work, keeping a copy",
		Long: `Drops what AGENT has not landed from its draft, and prints the command that brings
it back. The checkout is untouched. A git-ignored file or folder goes only if --path
names it.`,
		Example:           "  baton discard api coder\n  baton discard api coder --path package-lock.json --path node_modules",
		Args:              checkNoPaths,
		ValidArgsFunction: a.completeDraftArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			kept, err := a.client.Drafts.Discard(cmd.Context(), args[0], args[1], paths...)
			hadWork := len(kept.Changes) > 0 || kept.Commits != ""
			if err != nil || wantsJSON(cmd) || (!hadWork && len(kept.Reset) == 0) {
				return conclude(cmd, kept, err, "%s has nothing to discard.", args[1])
			}
			for _, path := range kept.Reset {
				say("%s in %s's draft is like the checkout's again.", plain.Line(path), args[1])
			}
			if !hadWork {
				return nil
			}
			err = printChanges(kept.Changes)
			say("Discarded %s of %s's.", plain.Count(len(kept.Changes), "change"), args[1])
			for _, way := range plain.WaysBack(args[0], args[1], kept) {
				say("%s", way)
			}
			return err
		},
	})
	pathsFlag(cmd, &paths, "only what is at or under this `PATH`")
	return cmd
}
