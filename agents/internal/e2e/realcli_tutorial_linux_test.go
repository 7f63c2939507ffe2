package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// shopProject makes the repository that the tutorial names.
const shopProject = `git config --global user.name Tester; git config --global user.email tester@example.com
echo '{"type":"module","scripts":{"test":"node --test"}}' >package.json
echo 'export const total = (items) => items.reduce((sum, item) => sum + item.cents, 0);' >cart.js
git init -q -b main; git add .; git commit -qm 'Add the cart'`

const (
	discountFile = `const codes = { SPRING: 0.15 };
export function discounted(cents, code) {
  return cents * (1 - (codes[code] ?? 0));
}`
	// Each further line has a plus, since Codex writes a file as a patch.
	emptyCartTest = `import assert from "node:assert";
+import test from "node:test";
+import { total } from "./cart.js";
+test("an empty cart is free", () => assert.equal(total([]), 0));`
)

// followsTheManual is a newcomer with Claude Code and Codex, who types the README's commands and then the tutorial's.
func followsTheManual(t *testing.T) {
	d := &desk{user: newUser(t)}
	d.need("git")
	d.readmeProject()
	d.home = filepath.Dir(d.project)
	d.workspace = filepath.Join(d.home, "src", "shop")
	d.must(os.Mkdir(d.workspace, 0o755))
	d.inProject("cd ~/src/shop; " + shopProject)

	// Each agent finishes only once the other has got somewhere, which shows that they work at once, and fixes the turns' order.
	testerBegan, coderLanded := make(chan struct{}), make(chan struct{})
	rounded := strings.NewReplacer("return cents", "return Math.round(cents", "0));", "0)));").Replace(discountFile)
	d.url = d.modelFor(map[string]*scripted.Script{
		"Add discount codes to the cart": d.answering("discount.js applies a code to a total.",
			scripted.Write(d.path("discount.js"), discountFile), scripted.Step{}.After(testerBegan)),
		"Test the empty cart": d.answering("cart.test.js covers the empty cart.",
			scripted.Write(d.path("cart.test.js"), emptyCartTest), scripted.Step{}.After(coderLanded)),
		"Round this to whole cents": d.answering("The result is now rounded.", scripted.Write(d.path("discount.js"), rounded)),
	})
	realClaude.settle(d)
	realCodex.settle(d)
	// The settings give each CLI an end hook that writes this file, and the page shows no such change.
	d.homeFile("src/shop/.git/info/exclude", "own-hook\n")

	d.follows("README.md")
	d.closeWhen(testerBegan, func(sb control.Sandbox) bool {
		return slices.ContainsFunc(sb.Agents, func(a control.Agent) bool { return a.Name == "tester" && a.Draft != nil && a.Draft.Files > 0 })
	})
	d.closeWhen(coderLanded, func(control.Sandbox) bool {
		turns, _ := d.observer.Turns(context.Background(), "shop", control.TurnsOptions{})
		return len(turns) > 0
	})
	d.follows("docs/tutorial.md")
	d.holds("discount.js", rounded+"\n")
	if left := d.git("status", "--porcelain"); left != "" {
		d.Errorf("the tutorial left uncommitted:\n%s", left)
	}
}

func (d *desk) answering(answer string, steps ...scripted.Step) *scripted.Script {
	script := d.model.Script(steps...)
	script.Done = answer
	return script
}

// modelFor serves the scripted model, which takes each of these words for the prompt of its script. It returns the model's URL.
func (d *desk) modelFor(scripts map[string]*scripted.Script) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The model refuses what is cut short.
		for words, script := range scripts {
			body = bytes.ReplaceAll(body, []byte(words), []byte(script.Prompt))
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		d.model.ServeHTTP(w, r)
	}))
	d.Cleanup(func() { _ = server.Config.Close() })
	return server.URL
}

// closeWhen closes done, in the background, once the tutorial's sandbox has reached some state.
func (d *desk) closeWhen(done chan<- struct{}, reached func(control.Sandbox) bool) {
	isReached := func(sb control.Sandbox) bool { return sb.Name == "shop" && reached(sb) }
	go func() {
		for update, err := range d.observer.Watch(d.Context()) {
			if err == nil && slices.ContainsFunc(update.Changed, isReached) {
				close(done)
				return
			}
		}
	}()
}
