package panel

import "slices"

// find returns the first item that is wanted, or else the zero value.
func find[T any](items []T, wanted func(T) bool) (found T) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i]
	}
	return found
}

// only returns a new slice of the items that are wanted.
func only[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

// toggled returns a new slice that lacks item if items has it, and otherwise has it at the end.
func toggled[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return only(items, func(other T) bool { return other != item })
	}
	return append(slices.Clone(items), item)
}

// each returns what f makes of every item.
func each[T, U any](items []T, f func(T) U) (made []U) {
	made = slices.Grow(made, len(items))
	for _, item := range items {
		made = append(made, f(item))
	}
	return made
}
