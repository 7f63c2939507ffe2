package docker

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/sandbox/internal/container"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

func TestAContainerThatIsDeletedWhileItIsInspectedCountsAsDeleted(t *testing.T) {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/_ping"):
		case strings.Contains(r.URL.Path, "/containers/") && !asked.Swap(true):
			http.Error(w, "it does not exist in database", http.StatusInternalServerError)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	api, err := Endpoint{Host: "tcp://" + server.Listener.Addr().String()}.client(func() hostenv.Env { return nil })
	if err != nil {
		t.Fatal(err)
	}
	state, err := (&engine{api: api}).State(t.Context(), container.Ref{Owner: "owner", ID: "id"})
	if err != nil || state.Running || !strings.Contains(state.Cause, "was deleted") {
		t.Errorf("its state is %+v, %v", state, err)
	}
}
