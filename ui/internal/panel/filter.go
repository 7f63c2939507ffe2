package panel

import tea "charm.land/bubbletea/v2"

const editWidth = 50

// filterable is a part that the user can narrow or search.
type filterable interface {
	SetFilter(text string)
	Filter() string
}

// A part with a filter returns something other than nil for these, if it has acted on them.
type (
	startFilter struct{}
	clearFilter struct{}
)

// updateFilter answers the messages about a filter on behalf of f.
func updateFilter(f filterable, msg tea.Msg, placeholder string) tea.Msg {
	switch msg.(type) {
	case startFilter:
		return editFilter(f, placeholder)
	case clearFilter:
		if f.Filter() != "" {
			f.SetFilter("")
			return Batch{}
		}
	}
	return nil
}

func editFilter(f filterable, placeholder string) Edit {
	input := NewInput(placeholder, editWidth)
	input.SetValue(f.Filter())
	return Edit{Input: input, Enter: "keep", Escape: "clear", Handle: func(s *Scene, msg tea.Msg) tea.Msg {
		switch key := KeyName(msg); key {
		case "enter":
		case "esc", "ctrl+c":
			f.SetFilter("")
		case "up", "down":
			return To{ID: s.Keyed(), Msg: Move{Rows: keyRows(key, 0)}}
		default:
			input.Update(msg)
			f.SetFilter(input.Value())
		}
		return nil
	}}
}

// filterAction starts the filter of the page in front.
func filterAction(title, hint string) Action {
	return act("", "/", title, asks(To{ID: OnPage, Msg: startFilter{}})).looks().hint(hint, OnPage)
}
