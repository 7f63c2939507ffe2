package supervised

import (
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
)

func TestAContainerRefusesADraftAndNamesFork(t *testing.T) {
	for _, provider := range []string{"docker", "kube"} {
		withRig(t, func(r *rig) {
			local := r.can
			r.locked(func() { r.can = config.ProviderCan(provider) })()
			_, err := r.Agents.Attach(r.Context(), "coder", control.AttachOptions{Draft: new(true)})
			r.locked(func() { r.can = local })()
			if !errors.Is(err, control.ErrRefused) || !strings.Contains(err.Error(), "`baton fork api") {
				r.Errorf("%s gave %v", provider, err)
			}
			if agents := r.View(r.Context()).Agents; len(agents) > 0 {
				r.Errorf("%s has attached %+v all the same", provider, agents)
			}
		})
	}
}
