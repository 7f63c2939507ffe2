package promises

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"strings"
	"testing"
)

// TestWhatCommandsPrintAsJSON counts each call of printJSON, conclude or writeJSON for the command, or the result
// that several share, that is defined last above it in its file.
func TestWhatCommandsPrintAsJSON(t *testing.T) {
	positions := token.NewFileSet()
	info := &types.Info{Instances: map[*ast.Ident]types.Instance{}, Defs: map[*ast.Ident]types.Object{}}
	cli := check(t, module+"/ui/internal/cli", positions, info)
	commandAbove := func(call token.Pos) (command string) {
		nearest := positions.File(call).Pos(0)
		for name, object := range info.Defs {
			_, isFunction := object.(*types.Func)
			word, isCommand := strings.CutSuffix(name.Name, "Command")
			isCommand = isCommand || strings.HasSuffix(word, "Result") || word == "printRemoved"
			if isFunction && isCommand && name.Pos() > nearest && name.Pos() < call {
				command, nearest = word, name.Pos()
			}
		}
		return command
	}
	lines := shape("failure: ", cli.Scope().Lookup("failure").Type())
	for name, instance := range info.Instances {
		command, printed := commandAbove(name.Pos()), instance.TypeArgs.At(0)
		prints := name.Name == "printJSON" || name.Name == "conclude" || (name.Name == "writeJSON" && command != "")
		if _, passedOn := printed.(*types.TypeParam); prints && !passedOn {
			lines = append(lines, shape(command+": ", printed)...)
		}
	}
	compare(t, "json.txt", lines)
}

// shape lists the fields below a path. It stops at an exported struct, which api.txt has.
func shape(path string, t types.Type) (lines []string) {
	if named, is := t.(*types.Named); is && !strings.Contains(named.Obj().Pkg().Path(), "/internal/") {
		return []string{strings.TrimSpace(path) + " " + types.TypeString(t, (*types.Package).Name)}
	}
	switch under := t.Underlying().(type) {
	case *types.Pointer:
		return shape(path, under.Elem())
	case *types.Slice:
		return shape(path+"[]", under.Elem())
	case *types.Map:
		return shape(path+".*", under.Elem())
	case *types.Struct:
		for i := range under.NumFields() {
			field := under.Field(i)
			if name, _, _ := strings.Cut(reflect.StructTag(under.Tag(i)).Get("json"), ","); name != "" {
				lines = append(lines, shape(path+"."+name, field.Type())...)
			} else if field.Embedded() {
				lines = append(lines, shape(path, field.Type())...)
			} else if field.Exported() {
				lines = append(lines, shape(path+"."+field.Name(), field.Type())...)
			}
		}
		return lines
	}
	return []string{strings.TrimSpace(path) + " " + t.Underlying().String()}
}
