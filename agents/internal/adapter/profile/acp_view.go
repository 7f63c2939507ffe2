package profile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/internal/adapter/acp"
)

const (
	// maxStrays is how many lines from outside the protocol are shown for each prompt.
	maxStrays = 3
	// maxChangedLines is how much a question shows of each side of an edit.
	maxChangedLines = 8
	// answerSign is the last line of a question.
	answerSign = "Number and Enter, or Esc: "
)

// An acpView puts what an agent reports into the lines of its pane.
type acpView struct {
	folder string
	// unshown is output that has yet to be printed.
	unshown bytes.Buffer

	// began is the first update of the answer or thought that is arriving, text is all of it so far, and live prints it.
	began acp.Update
	text  strings.Builder
	live  liveText
	// said is the last whole thing that the agent has said in this prompt.
	said string

	calls map[string]*viewedCall
	// step is the step of the plan that was shown last, and strays counts the lines from outside the protocol.
	step   string
	strays int
}

// A viewedCall is a tool call, and how much of it has been shown.
type viewedCall struct {
	acp.ToolCall
	begun, ended bool
	// declined means that the call was refused or cancelled, so that its failure need not be shown.
	declined bool
}

// reset is for the start of a prompt.
func (v *acpView) reset() {
	v.breakOff()
	v.said, v.calls, v.step, v.strays = "", nil, "", 0
}

// breakOff ends the text that is arriving.
func (v *acpView) breakOff() {
	if text := strings.TrimSpace(v.text.String()); v.began.Kind == acp.Said && text != "" {
		v.said = text
	}
	v.live.breakOff()
	v.text.Reset()
	v.began = acp.Update{}
}

func (v *acpView) write(lines string) {
	v.breakOff()
	v.unshown.WriteString(lines)
}

func (v *acpView) note(format string, args ...any) { v.write(faintLine(fmt.Sprintf(format, args...))) }

func (v *acpView) flushLines(to io.Writer) {
	if whole := bytes.LastIndexByte(v.unshown.Bytes(), '\n') + 1; whole > 0 {
		_, _ = to.Write(v.unshown.Next(whole))
	}
}

func (v *acpView) stray(program, line string) {
	v.strays++
	if v.strays <= maxStrays {
		v.note("%s printed this outside the protocol: %s", program, gist(plainLog(line)))
	}
}

// plainLog returns a line that was meant for a terminal without its colours.
func plainLog(line string) string { return strings.TrimSpace(ansi.Strip(line)) }

// show shows a piece of an answer or a thought, or a plan.
func (v *acpView) show(update acp.Update) {
	if update.Kind == acp.Planned {
		v.showPlan(update.Plan)
		return
	}
	if update.Kind != v.began.Kind || update.Message != v.began.Message {
		v.breakOff()
		v.began, v.live.out = update, &v.unshown
		if update.Kind == acp.Thought {
			v.live.out = faint{&v.unshown}
		}
	}
	v.text.WriteString(update.Text)
	v.live.grow(v.text.String())
}

// faint writes each line faintly, and leaves no style behind.
type faint struct{ to *bytes.Buffer }

func (f faint) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		words := bytes.TrimSuffix(line, []byte("\n"))
		fmt.Fprintf(f.to, "\x1b[2m%s\x1b[m%s", words, line[len(words):])
	}
	return len(text), nil
}

// showPlan shows only the step that the agent is at, since each update has the whole plan.
func (v *acpView) showPlan(plan []acp.PlanEntry) {
	if i := slices.IndexFunc(plan, func(entry acp.PlanEntry) bool { return entry.Status != acp.Completed }); i >= 0 {
		if step := fmt.Sprintf("%d of %d: %s", i+1, len(plan), plan[i].Content); step != v.step {
			v.step = step
			v.write(callLine("plan", step))
		}
	}
}

// merge returns all that is known of a call.
func (v *acpView) merge(news acp.ToolCall) acp.ToolCall {
	if v.calls == nil {
		v.calls = map[string]*viewedCall{}
	}
	known := v.calls[news.ID]
	// Some agents number their calls anew for each of the model's replies.
	if known == nil || (known.ended && (news.Status == acp.Pending || news.Status == acp.InProgress)) {
		known = &viewedCall{}
		v.calls[news.ID] = known
	}
	known.ToolCall = known.With(news)
	return known.ToolCall
}

// showCall shows a call that merge has returned, but not before it runs, since its title may come only then.
// It reports whether the call is new on the screen.
func (v *acpView) showCall(call acp.ToolCall) (begun bool) {
	if call.Status == "" || call.Status == acp.Pending {
		return false
	}
	viewed := v.calls[call.ID]
	begun = v.begin(call)
	if !viewed.ended && (call.Status == acp.Completed || call.Status == acp.Failed) {
		viewed.ended = true
		if result := textOf(call); call.Status == acp.Failed && !viewed.declined {
			v.write(resultLines("Failed: "+cmp.Or(gist(result), "it gives no reason"), 1))
		} else if call.Status == acp.Completed && call.Kind == acp.Execute && result != "" {
			v.write(resultLines(result, 3))
		}
	}
	return begun
}

// begin shows a call's first line, unless it has been shown.
func (v *acpView) begin(call acp.ToolCall) (isNew bool) {
	viewed := v.calls[call.ID]
	if viewed.begun {
		return false
	}
	viewed.begun = true
	v.write(callLine(toolOf(call), v.subject(call)))
	return true
}

// showAnswer says how the question about a call has ended.
func (v *acpView) showAnswer(call acp.ToolCall, answer string, allowed bool) {
	v.begin(call)
	v.calls[call.ID].declined = !allowed
	v.write(resultLines(gist(answer), 1))
}

func textOf(call acp.ToolCall) string {
	var text string
	for _, content := range call.Content {
		text = strings.TrimSpace(text + "\n" + content.Content.Text)
	}
	return text
}

func toolOf(call acp.ToolCall) string {
	if call.Kind == "" || call.Kind == "other" {
		return "tool"
	}
	return string(call.Kind)
}

// subject is what a call acts on. Titles are each agent's own, and some only name the tool.
func (v *acpView) subject(call acp.ToolCall) string {
	var files []string
	if call.Kind.Edits() || call.Kind == "read" {
		for _, path := range call.Paths() {
			files = append(files, strings.TrimPrefix(path, v.folder+"/"))
		}
	}
	return cmp.Or(call.Command(), strings.Join(files, ", "), call.Title)
}

// headline is a call in the words of an alert, such as "execute: rm -rf dist".
func (v *acpView) headline(call acp.ToolCall) string { return toolOf(call) + ": " + v.subject(call) }

// question returns the text that asks the user for permission, with a command in full.
// Each row of the agent's own text has a bar before it, so that none can pose as an option.
func (v *acpView) question(q acp.Question, width int) string {
	const bar, barWidth = "  │ ", 4
	call := q.ToolCall
	details := []string{v.subject(call), textOf(call)}
	if input := string(call.RawInput); toolOf(call) == "tool" && len(input) > len("null") {
		details = append(details, gist(input))
	}
	for _, content := range call.Content {
		details = append(details, changedLines(content.OldText, content.NewText)...)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "\x1b[1;33m? It asks for permission: %s\x1b[m\n", gist(toolOf(call)))
	for _, detail := range details {
		detail = spellControls(strings.ReplaceAll(detail, "\t", "    "))
		for row := range strings.Lines(ansi.Hardwrap(detail, width-barWidth, true)) {
			fmt.Fprintln(&out, bar+strings.TrimSuffix(row, "\n"))
		}
	}
	for i, option := range q.Options {
		fmt.Fprintf(&out, "  \x1b[1m%d\x1b[m %s\n", i+1, gist(cmp.Or(option.Name, string(option.Kind))))
	}
	return out.String() + answerSign
}

// changedLines shows the start of what lies between the first difference and the last.
func changedLines(oldText, newText string) (shown []string) {
	before, after := slices.Collect(strings.Lines(oldText)), slices.Collect(strings.Lines(newText))
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	side := func(sign string, lines []string) {
		for _, line := range lines[:min(len(lines), maxChangedLines)] {
			shown = append(shown, sign+line)
		}
		if more := len(lines) - maxChangedLines; more > 0 {
			shown = append(shown, fmt.Sprintf("%s[and %d more]", sign, more))
		}
	}
	side("- ", before)
	side("+ ", after)
	return shown
}
