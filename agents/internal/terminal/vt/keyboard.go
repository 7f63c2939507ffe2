package vt

import "slices"

const (
	// kittyFlags are all that the kitty keyboard protocol defines.
	kittyFlags = 0b11111
	// maxStack bounds each stack that programs push to. The oldest entry goes.
	maxStack = 16
)

func push[T any](stack []T, value T) []T {
	if len(stack) == maxStack {
		stack = slices.Delete(stack, 0, 1)
	}
	return append(stack, value)
}

func (t *Terminal) pushKittyKeys(flags int) {
	t.screen.keyStack = push(t.screen.keyStack, t.modes.KittyKeys)
	t.modes.KittyKeys = flags & kittyFlags
}

func (t *Terminal) popKittyKeys(n int) {
	stack := t.screen.keyStack
	t.modes.KittyKeys = 0
	if n <= len(stack) {
		t.modes.KittyKeys = stack[len(stack)-n]
	}
	t.screen.keyStack = stack[:max(len(stack)-n, 0)]
}

func (t *Terminal) setKittyKeys(flags, how int) {
	flags &= kittyFlags
	switch how {
	case 1:
		t.modes.KittyKeys = flags
	case 2:
		t.modes.KittyKeys |= flags
	case 3:
		t.modes.KittyKeys &^= flags
	}
}

// otherKeys is modifyOtherKeys among the resources of XTMODKEYS.
const otherKeys = 4

// setModifyKeys follows XTMODKEYS, which without parameters resets every resource.
func (t *Terminal) setModifyKeys(p *params) {
	if p.get(0, 0) == otherKeys || p.count == 0 {
		t.modes.ModifyOtherKeys = min(p.get(1, 0), 2)
	}
}
