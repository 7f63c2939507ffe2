package promises

import (
	"fmt"
	"go/types"
	"strings"
	"testing"
)

func TestTheExportedAPI(t *testing.T) {
	packages, err := listed()
	must(t, err)
	var lines []string
	for path, pkg := range packages {
		if strings.HasPrefix(path, module+"/") && !strings.Contains(path, "/internal/") && pkg.Name != "main" {
			a := api{pkg: source(t, path)}
			for _, name := range a.pkg.Scope().Names() {
				a.object(a.pkg.Scope().Lookup(name))
			}
			lines = append(lines, a.lines...)
		}
	}
	compare(t, "api.txt", lines)
}

// An api is the listing of one package.
type api struct {
	pkg   *types.Package
	lines []string
}

func (a *api) addf(format string, args ...any) {
	a.lines = append(a.lines, strings.TrimPrefix(a.pkg.Path(), module+"/")+": "+strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (a *api) text(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == a.pkg {
			return ""
		}
		return pkg.Name()
	})
}

func (a *api) object(object types.Object) {
	if !object.Exported() {
		return
	}
	switch object := object.(type) {
	case *types.Const:
		a.addf("%s const %s = %s", object.Name(), a.text(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.addf("%s var %s", object.Name(), a.text(object.Type()))
	case *types.Func:
		a.addf("%s %s", object.Name(), a.text(object.Type()))
	case *types.TypeName:
		a.named(object)
	}
}

// named lists an alias like any type, since what it stands for may be internal.
func (a *api) named(object *types.TypeName) {
	name, t := a.text(object.Type()), types.Unalias(object.Type())
	switch under := t.Underlying().(type) {
	case *types.Struct:
		a.addf("%s type struct", name)
		if types.Comparable(t) { // A new slice, map or func in it breaks those who use ==.
			a.addf("%s is comparable", name)
		}
		a.fields(name, under)
	case *types.Interface:
		a.addf("%s type interface of %d methods", name, under.NumMethods()) // One more breaks those who implement it.
	default:
		a.addf("%s type %s", name, a.text(under))
	}
	byValue := types.NewMethodSet(t)
	for method := range byValue.Methods() {
		if method.Obj().Exported() {
			a.addf("%s.%s method %s", name, method.Obj().Name(), a.text(method.Type()))
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m := method.Obj(); m.Exported() && byValue.Lookup(m.Pkg(), m.Name()) == nil {
			a.addf("%s.%s pointer method %s", name, m.Name(), a.text(method.Type()))
		}
	}
}

func (a *api) fields(owner string, of *types.Struct) {
	for i := range of.NumFields() {
		field := of.Field(i)
		inner, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case field.Exported() && field.Embedded():
			a.addf("%s.%s embedded %s %s", owner, field.Name(), a.text(field.Type()), of.Tag(i))
		case field.Exported():
			a.addf("%s.%s field %s %s", owner, field.Name(), a.text(field.Type()), of.Tag(i))
		case field.Embedded() && isStruct:
			a.fields(owner, inner)
		}
	}
}
