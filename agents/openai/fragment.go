package openai

import (
	"encoding/json"
	"slices"
	"strings"
)

// A fragment is a JSON value that a stream gives in pieces. It keeps the fields that baton does not know,
// since an endpoint may need them back.
type fragment struct {
	// One of these is set, by the value's type.
	text   *strings.Builder
	fields map[string]*fragment
	items  []*fragment
	plain  json.RawMessage
}

// labels are the texts that come whole, and that some endpoints repeat with every piece.
var labels = []string{"role", "id", "type", "name", "format"}

func (f *fragment) add(piece json.RawMessage) {
	var (
		text   string
		fields object
		items  []json.RawMessage
	)
	switch {
	case json.Unmarshal(piece, &text) == nil:
		if f.text == nil {
			f.text = new(strings.Builder)
		}
		f.text.WriteString(text)
	case json.Unmarshal(piece, &fields) == nil:
		f.addFields(fields)
	case json.Unmarshal(piece, &items) == nil && len(items) > 0:
		for _, item := range items {
			f.itemFor(item).add(item)
		}
	default:
		f.plain = piece
	}
}

func (f *fragment) addFields(pieces object) {
	if f.fields == nil {
		f.fields = map[string]*fragment{}
	}
	for name, piece := range pieces {
		if !isSet(piece) {
			continue
		}
		if f.fields[name] == nil {
			f.fields[name] = new(fragment)
		}
		if !slices.Contains(labels, name) || f.label(name) == "" {
			f.fields[name].add(piece)
		}
	}
}

func (f *fragment) label(name string) string {
	if field := f.fields[name]; field != nil && field.text != nil {
		return field.text.String()
	}
	return ""
}

// itemFor returns the item of a list that piece continues, or adds a new one. It goes by the piece's index. But some
// endpoints give every tool call the same index, or none, so another id or type also begins a new item.
func (f *fragment) itemFor(piece json.RawMessage) *fragment {
	var about struct {
		Index    json.RawMessage
		ID, Type string
		Function *struct{ Name string }
	}
	_ = json.Unmarshal(piece, &about)
	for _, item := range slices.Backward(f.items) {
		if index := item.fields["index"]; isSet(about.Index) && (index == nil || string(index.plain) != string(about.Index)) {
			continue
		}
		differs := func(name, value string) bool {
			return value != "" && item.label(name) != "" && item.label(name) != value
		}
		unnumbered := !isSet(about.Index) && about.ID == ""
		onlyArguments := about.Function != nil && about.Function.Name == ""
		if differs("id", about.ID) || differs("type", about.Type) || (unnumbered && !onlyArguments) {
			break
		}
		return item
	}
	f.items = append(f.items, new(fragment))
	return f.items[len(f.items)-1]
}

func (f *fragment) object() object {
	whole := object{}
	for name, field := range f.fields {
		whole.set(name, field)
	}
	return whole
}

func (f *fragment) MarshalJSON() ([]byte, error) {
	switch {
	case f.items != nil:
		return json.Marshal(f.items)
	case f.fields != nil:
		return json.Marshal(f.fields)
	case f.text != nil:
		return json.Marshal(f.text.String())
	}
	return json.Marshal(f.plain)
}
