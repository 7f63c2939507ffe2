package pane

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
)

func TestHistoryIsCompressedOnceAFloodIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flood []byte
		for i := range 5000 {
			flood = fmt.Appendf(flood, "this is line %d of a flood\r\n", i)
		}
		p := Thaw(Saved{Size: control.Size{Cols: 80, Rows: 24}, Output: flood}, 10_000)
		looseAfter := func(output []byte) int {
			p.mu.Lock()
			_, _ = p.term.Write(output)
			p.mu.Unlock()
			time.Sleep(calmTime)
			synctest.Wait()
			p.mu.Lock()
			defer p.mu.Unlock()
			return p.term.Compressible()
		}
		if loose := looseAfter(flood); loose < len(flood) {
			t.Errorf("during the flood, only %d bytes are left as they came", loose)
		}
		before := p.Text(control.ReadPaneOptions{History: true})
		if loose := looseAfter(nil); loose > 0 || p.Text(control.ReadPaneOptions{History: true}) != before {
			t.Errorf("afterwards %d bytes are loose, or the text has changed", loose)
		}
	})
}
