package panel

import tea "charm.land/bubbletea/v2"

// filterable is a part that the user can narrow or search.
type filterable interface {
	SetFilter(text string)
	Filter() string
}

// These messages begin and clear a filter. A part that acts on one must not return nil, or the Else of its [To] is tried.
type (
	startFilter struct{}
	clearFilter struct{}
)

// updateFilter handles startFilter and clearFilter for f. It returns nil for any other message, and if there is no filter to clear.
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
