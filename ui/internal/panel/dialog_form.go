package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

const labelWidth = 11

// A Field is text, or one of several choices.
type Field struct {
	Label string
	// Default is shown dimmed, and counts if nothing is typed or chosen. Example is only shown.
	Default, Example string
	// Initial is text that is there as if it had been typed.
	Initial string
	Choices []string
	// Meanings, if set, has a few words for each choice, which then gets a line of its own.
	Meanings func() []string
	// Help is shown while the field has the focus.
	Help string
	// When, if set, says whether the field applies. A form leaves out one that does not.
	When func() bool
	// Changed, if set, is called when the user has changed the value.
	Changed func()

	input  *Input
	choice int
}

// Value returns what is typed or chosen.
func (f *Field) Value() string {
	if len(f.Choices) > 0 {
		return f.Choices[f.choice]
	}
	return cmp.Or(strings.TrimSpace(f.input.Value()), f.Default)
}

func (f *Field) shown() bool { return f.When == nil || f.When() }

func (f *Field) choose(choice string) { f.choice = max(slices.Index(f.Choices, choice), 0) }

// formDialog asks for a few values.
type formDialog struct {
	title, verb, intro string
	fields             []*Field
	focus              int
	problem            string
}

// newForm returns a form. verb says what Enter does.
func newForm(title, verb, intro string, fields ...*Field) *formDialog {
	for _, field := range fields {
		field.choose(field.Default)
		field.input = NewInput("", dialogText-labelWidth)
		field.input.SetValue(field.Initial)
	}
	return &formDialog{title: title, verb: verb, intro: intro, fields: fields}
}

func (f *formDialog) Refuse(problem string) { f.problem = problem }

func (f *formDialog) Update(msg tea.Msg) Verdict {
	field := f.fields[f.focus]
	before := field.Value()
	switch key, choices := KeyName(msg), len(field.Choices); {
	case key == "enter":
		return Accepted
	case key == "esc" || key == "ctrl+c":
		return Dismissed
	case key == "tab" || key == "down":
		f.moveFocus(1)
	case key == "shift+tab" || key == "up":
		f.moveFocus(-1)
	case choices > 0 && (key == "right" || key == "space"):
		field.choice = around(field.choice+1, choices)
	case choices > 0 && key == "left":
		field.choice = around(field.choice-1, choices)
	case key == "right" && field.input.Value() == "":
		field.input.SetValue(field.Default)
	case choices == 0:
		field.input.Update(msg)
	}
	if field.Changed != nil && field.Value() != before {
		field.Changed()
	}
	return Undecided
}

func (f *formDialog) moveFocus(step int) {
	f.focus = around(f.focus+step, len(f.fields))
	if !f.fields[f.focus].shown() {
		f.moveFocus(step)
	}
}

func (f *formDialog) View(c Canvas, _, height int) (lines []string, cursor *tea.Cursor) {
	body := []string{""}
	if f.intro != "" {
		body = append(append(body, c.Wrap(f.intro, dialogText, c.Plain)...), "")
	}
	for i, field := range f.fields {
		if !field.shown() {
			continue
		}
		field.input.Placeholder = plain.Line(cmp.Or(field.Default, field.Example))
		label := "  " + field.Label
		value, at := field.input.View(c, 2+labelWidth, 1+len(body))
		values := []string{value}
		if len(field.Choices) > 0 {
			values, at = field.choices(c), nil
		}
		if i == f.focus {
			label, cursor = c.Accent.Bold(true).Render("▸ "+field.Label), at
		}
		body = append(body, c.Hang(c.Fit(label, labelWidth), values)...)
	}
	// Two lines for every field's help, so that the form keeps its size.
	help := append(c.Wrap(f.fields[f.focus].Help, dialogText, c.Muted), "")
	body = append(append(body, ""), help[:2]...)
	if f.problem != "" {
		body = append(body, c.Wrap("✗ "+f.problem, dialogText, c.Failure)...)
	}
	hints := []string{c.Hint("enter", f.verb), c.Hint("tab", "next field"), c.Hint("esc", "cancel")}
	if len(f.fields) == 1 {
		hints = []string{hints[0], hints[2]}
	}
	return c.dialog(f.title, body[:min(len(body), height-2)], hints...), cursor
}

func (f *Field) choices(c Canvas) []string {
	shown := make([]string, len(f.Choices))
	for i, choice := range f.Choices {
		shown[i] = c.Muted.Render("○ " + plain.Line(choice))
		if i == f.choice {
			shown[i] = c.Strong.Render("● " + plain.Line(choice))
		}
	}
	if f.Meanings != nil {
		width := c.widest(shown) + 2
		for i, meaning := range f.Meanings() {
			shown[i] = c.Fit(shown[i], width) + c.Muted.Render(meaning)
		}
		return shown
	}
	if all := strings.Join(shown, "   "); c.Width(all) <= dialogText-labelWidth {
		return []string{all}
	}
	return []string{shown[f.choice] + c.Muted.Render(fmt.Sprintf("   ‹ %d of %d ›", f.choice+1, len(shown)))}
}
