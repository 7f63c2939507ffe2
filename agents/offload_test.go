package agents_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/baton/baton/agents"
)

// offloading returns an agent whose tool "large" gives result.
func offloading(policy *agents.OffloadPolicy, result string) *agents.Agent {
	large := tool("large", func(context.Context) (string, error) { return result, nil })
	return must(agents.New(agents.Config{Name: "coder", Model: obedient, Offload: policy, Tools: []agents.Tool{large}}))
}

func referenceIn(t *testing.T, preview string) string {
	t.Helper()
	contains(t, preview, "read_result", "reference ")
	return regexp.MustCompile(`reference (\w+)`).FindStringSubmatch(preview)[1]
}

func retrieval(reference, rest string) string {
	return fmt.Sprintf(`read_result {"reference":%q%s}`, reference, rest)
}

func TestDefaultLimitIs2500Tokens(t *testing.T) {
	fits := strings.Repeat("x", 10000)
	equal(t, ask(t, offloading(&agents.OffloadPolicy{}, fits), "large"), fits)
	referenceIn(t, ask(t, offloading(&agents.OffloadPolicy{}, fits+"x"), "large"))
	equal(t, ask(t, offloading(nil, fits+"x"), "large"), fits+"x")
	equal(t, offered(offloading(nil, "")), "large")
}

func TestOffloadedResultIsReadByRangeOrPattern(t *testing.T) {
	var result strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&result, "line %d\n", i+1)
	}
	dir := filepath.Join(t.TempDir(), "results")
	for _, store := range []agents.ResultStore{new(agents.MemoryResults), agents.FileResults(dir)} {
		coder := offloading(&agents.OffloadPolicy{Store: store, Limit: 100}, result.String())
		preview := ask(t, coder, "large")
		contains(t, preview, "line 1\n", "1000 lines", "line 1000\n")
		if len(preview) > 400 {
			t.Fatalf("the preview has %d bytes", len(preview))
		}
		reference := referenceIn(t, preview)
		equal(t, must(store.Get(t.Context(), reference)), result.String())
		equal(t, ask(t, coder, retrieval(reference, `,"start_line":500,"end_line":501`)), "500: line 500\n501: line 501\n")
		equal(t, ask(t, coder, retrieval(reference, `,"pattern":" 77[78]$"`)), "777: line 777\n778: line 778\n")
		contains(t, ask(t, coder, retrieval(reference, `,"start_line":1001`)), "nothing matches")
		contains(t, ask(t, coder, retrieval(reference, `,"pattern":"("`)), "Error: ", "regexp")
		contains(t, ask(t, coder, retrieval("../"+reference+"x", "")), "copy the reference")
	}
	equal(t, len(must(os.ReadDir(dir))), 1)
}

func TestRetrievalIsNeverOffloadedAndReachesEveryByte(t *testing.T) {
	result := strings.Repeat("日本語", 300)
	coder := offloading(&agents.OffloadPolicy{Limit: 10}, result)
	preview := ask(t, coder, "large")
	equal(t, utf8.ValidString(preview), true)
	var whole strings.Builder
	for line, more := 1, true; more; line++ {
		page := ask(t, coder, retrieval(referenceIn(t, preview), fmt.Sprintf(`,"start_line":%d`, line)))
		page, _, more = strings.Cut(page, fmt.Sprintf("[more follows: read on with start_line %d]", line+1))
		equal(t, utf8.ValidString(page), true)
		whole.WriteString(strings.TrimSpace(strings.TrimPrefix(page, fmt.Sprintf("%d:", line))))
	}
	equal(t, whole.String(), result)
}

func TestResultIsKeptIfStoringFails(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	wantErr(t, os.WriteFile(file, nil, 0o600), nil)
	result := strings.Repeat("x", 100)
	equal(t, ask(t, offloading(&agents.OffloadPolicy{Store: agents.FileResults(file), Limit: 1}, result), "large"), result)
}
