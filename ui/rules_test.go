package ui_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/config"
)

// A rule finds what breaks it in one file of the product.
type rule func(name string, file *ast.File) []ast.Node

// enforce fails for each finding but those in the excused files and folders, and for an excuse that is no longer needed.
func enforce(t *testing.T, find rule, advice string, excused ...string) {
	root, positions, needed := os.DirFS(".."), token.NewFileSet(), map[string]bool{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, node := range find(name, file) {
			if i := slices.IndexFunc(excused, func(prefix string) bool { return strings.HasPrefix(name, prefix) }); i >= 0 {
				needed[excused[i]] = true
			} else {
				t.Errorf("%s: %s", positions.Position(node.Pos()), advice)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, excuse := range excused {
		if !needed[excuse] {
			t.Errorf("%s keeps the rule now: take it off the list", excuse)
		}
	}
}

var matcher = regexp.MustCompile(`^strings\.(Contains|Has|Index|LastIndex|Cut|Trim(Prefix|Suffix)|EqualFold)|\.(Match|Find)\w*String`)

// compared returns the expressions that a node compares or searches, if it does either.
func compared(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.BinaryExpr:
		if node.Op == token.EQL || node.Op == token.NEQ {
			return []ast.Expr{node.X, node.Y}
		}
	case *ast.CaseClause:
		return node.List
	case *ast.SwitchStmt:
		if node.Tag != nil {
			return []ast.Expr{node.Tag}
		}
	case *ast.CallExpr:
		if matcher.MatchString(types.ExprString(node.Fun)) {
			return node.Args
		}
	}
	return nil
}

// namesOfProviders finds a provider's name outside its own package and driver. Even a constant
// for one counts, as does comparing with the name that the backend gives for a role.
func namesOfProviders(name string, file *ast.File) (found []ast.Node) {
	byRole := regexp.MustCompile(`^(string\()?backend\.(Host\(\)|ForGuests\(\)|Local|Bwrap|Kube)`)
	for node := range ast.Preorder(file) {
		if literal, is := node.(*ast.BasicLit); is {
			text, _ := strconv.Unquote(literal.Value)
			own := strings.HasPrefix(name, "sandbox/"+text+"/") || name == "agents/internal/backend/"+text+".go"
			if slices.Contains(config.ProviderNames(), text) && !own {
				found = append(found, node)
			}
		}
		if slices.ContainsFunc(compared(node), func(side ast.Expr) bool { return byRole.MatchString(types.ExprString(side)) }) {
			found = append(found, node)
		}
	}
	return found
}

func TestNothingTestsAProvidersName(t *testing.T) {
	enforce(t, namesOfProviders, "this names a provider: ask for a capability instead",
		"config/capabilities.go", "agents/internal/backend/driver.go", // These are the two lists.
	)
}

// testsOfErrorText finds where an error's text is compared or searched, directly or in a variable of the same function.
func testsOfErrorText(_ string, file *ast.File) (found []ast.Node) {
	for _, declaration := range file.Decls {
		holdsText := map[string]bool{}
		isText := func(expression ast.Expr) bool {
			code := types.ExprString(expression)
			return holdsText[code] || strings.Contains(code, ".Error()")
		}
		for node := range ast.Preorder(declaration) {
			if assignment, is := node.(*ast.AssignStmt); is && assignment.Tok == token.DEFINE && isText(assignment.Rhs[0]) {
				holdsText[types.ExprString(assignment.Lhs[0])] = true
			}
			if slices.ContainsFunc(compared(node), isText) {
				found = append(found, node)
			}
		}
	}
	return found
}

func TestNothingTestsAnErrorsText(t *testing.T) {
	enforce(t, testsOfErrorText, "this depends on an error's text: give the error a type instead",
		"sandbox/docker/errors.go",              // For one cause the engine gives nothing but words.
		"sandbox/internal/container/session.go", // A container's utilities give an errno only as its text.
		"config/document.go",                    // It drops the decoder's name from a message, and decides nothing by that.
		"sandbox/internal/enginetest/",          // It checks the words of errors for tests.
	)
}

func TestNoTypeHasTooManyMethods(t *testing.T) {
	const most = 60
	methods := map[string]int{}
	enforce(t, func(name string, file *ast.File) (found []ast.Node) {
		for _, declaration := range file.Decls {
			if method, is := declaration.(*ast.FuncDecl); is && method.Recv != nil {
				owner := path.Dir(name) + "." + strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*")
				methods[owner]++
				if methods[owner] > most {
					found = append(found, method)
				}
			}
		}
		return found
	}, "its type has more than 60 methods: carve out a part with state of its own", "agents/internal/terminal/vt/")
}

func TestEveryPollAsksForAnEvent(t *testing.T) {
	enforce(t, func(_ string, file *ast.File) (found []ast.Node) {
		for node := range ast.Preorder(file) {
			literal, is := node.(*ast.CompositeLit)
			if !is {
				continue
			}
			has := func(key string) bool {
				return slices.ContainsFunc(literal.Elts, func(element ast.Expr) bool {
					field, is := element.(*ast.KeyValueExpr)
					return is && types.ExprString(field.Key) == key
				})
			}
			if has("Fd") && !has("Events") {
				found = append(found, node)
			}
		}
		return found
	}, "this polls for no event, which never fires on macOS: ask for POLLHUP")
}
