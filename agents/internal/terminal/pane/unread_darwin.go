package pane

// hasUnreadInput is never true on macOS, where only the program's output tells that it has read.
func (t *terminal) hasUnreadInput() bool { return false }
