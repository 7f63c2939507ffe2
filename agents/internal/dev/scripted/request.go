package scripted

import (
	"encoding/json"
	"slices"
)

// request has the fields of all four APIs.
type request struct {
	Messages, Input, Contents json.RawMessage
	Tools                     []tool
	Text                      struct{ Format json.RawMessage }
	Stream                    bool
}

// tool is a tool, or a wrapper around some.
type tool struct {
	Name                        string
	Function                    *tool
	Tools, FunctionDeclarations []tool
	namespace                   string
}

func (r request) conversation() []byte { return slices.Concat(r.Messages, r.Input, r.Contents) }

func (r request) tools() []tool {
	// Responses may also declare tools in the conversation.
	var items []struct{ Tools []tool }
	_ = json.Unmarshal(r.Input, &items)
	all := flatten(r.Tools, "")
	for _, item := range items {
		all = append(all, flatten(item.Tools, "")...)
	}
	return all
}

func flatten(tools []tool, namespace string) (flat []tool) {
	for _, t := range tools {
		switch inner := slices.Concat(t.Tools, t.FunctionDeclarations); {
		case len(inner) > 0:
			flat = append(flat, flatten(inner, t.Name)...)
		case t.Function != nil:
			flat = append(flat, *t.Function)
		case t.Name != "":
			flat = append(flat, tool{Name: t.Name, namespace: namespace})
		}
	}
	return flat
}
