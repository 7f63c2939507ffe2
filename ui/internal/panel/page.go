package panel

// A Page is drawn in place of all the panels. Its keys are in the action table.
type Page interface {
	View(c Canvas, at Place) []string
	// Move moves its cursor, or scrolls it, down by rows.
	Move(rows int)
	// Rows is how many rows it last had room for.
	Rows() int
	// Click is a click at a cell of the page.
	Click(x, y int)
	SetFilter(text string)
	Filter() string
}
