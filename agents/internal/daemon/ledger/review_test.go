package ledger

import "testing"

func TestAPromptTakesJustItsCommentsOrNone(t *testing.T) {
	l, _ := withSandbox(t)
	comments := l.Comments("api")
	sent, err := comments.Add(Comment{})
	must(t, err)
	later, err := comments.Add(Comment{})
	must(t, err)
	if _, err := l.Prompts("no such sandbox").Add(Prompt{Comments: []int{sent, later}}, "coder"); err == nil {
		t.Fatal("the prompt was stored")
	}
	for _, carried := range [][]int{nil, {sent}} {
		id, err := l.Prompts("api").Add(Prompt{Comments: carried}, "coder")
		must(t, err)
		if stored, err := l.Prompts("api").ByID(id); err != nil || stored.Agent != "coder" {
			t.Errorf("prompt %d is %+v (%v)", id, stored, err)
		}
	}
	if left, err := comments.All(); err != nil || len(left) != 1 || left[0].ID != later {
		t.Errorf("left are %+v (%v)", left, err)
	}
}

func TestTurnsFromBeforeTheUpgradeCountAsSeen(t *testing.T) {
	l, err := Open(archived(t, "format1/local"))
	must(t, err)
	defer l.Close()
	changing := words(t, l, `SELECT sandbox FROM turns WHERE files > 0 AND before != '' AND agent NOT IN ('', 'operator')`)
	if len(changing) == 0 {
		t.Fatal("no agent has changed a file in that ledger")
	}
	if unseen, err := l.UnseenTurns(changing[0], -1); err != nil || len(unseen) > 0 {
		t.Errorf("unseen are %v (%v)", unseen, err)
	}
}
