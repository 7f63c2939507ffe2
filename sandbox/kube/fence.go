package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
)

const (
	// fencedLabel marks a pod that is to have no network.
	fencedLabel = "baton.network"
	// fencePatience is how long a network plugin gets to act on a policy.
	fencePatience = 10 * time.Second
	// fenceProof is how many tries in a row must fail.
	fenceProof = 2
)

// reachScript tries the API's address, which every pod is given.
const reachScript = `if command -v bash >/dev/null && command -v timeout >/dev/null; ` +
	`then timeout 2 bash -c ': </dev/tcp/$KUBERNETES_SERVICE_HOST/$KUBERNETES_SERVICE_PORT'; ` +
	`elif command -v nc >/dev/null; then nc -w 2 "$KUBERNETES_SERVICE_HOST" "$KUBERNETES_SERVICE_PORT" </dev/null; ` +
	`else echo unable; fi && echo reached || :`

type policySpec struct {
	PodSelector struct {
		MatchLabels      map[string]string `json:"matchLabels,omitempty"`
		MatchExpressions []none            `json:"matchExpressions,omitempty"`
	} `json:"podSelector"`
	PolicyTypes []string `json:"policyTypes"`
	Ingress     []none   `json:"ingress,omitempty"`
	Egress      []none   `json:"egress,omitempty"`
}

// opens reports whether a policy may let traffic through for a pod, which no other can then stop.
func (s policySpec) opens(labels map[string]string) bool {
	for name, value := range s.PodSelector.MatchLabels {
		if labels[name] != value {
			return false
		}
	}
	return len(s.Ingress)+len(s.Egress) > 0
}

var _ container.Fencer = (*engine)(nil)

// Fence shows that a connection which worked stops working under a policy that denies
// all. Every cluster accepts such a policy, and many ignore it.
func (e *engine) Fence(ctx context.Context, ref container.Ref, run func(context.Context, string) (string, error)) error {
	refuse := func(why string) error {
		return fmt.Errorf("network policy %q: %w: %s", sandbox.NetworkNone, sandbox.ErrUnsupported, why)
	}
	e.opts.Report(ctx, "Checking that the cluster enforces network policies")
	switch before, err := run(ctx, reachScript); {
	case err != nil:
		return err
	case strings.HasPrefix(before, "unable"):
		return refuse("the image has neither bash nor nc, so baton cannot show that the cluster enforces it")
	case before == "":
		return refuse("the pod cannot reach the cluster's API even now, so baton cannot show that a policy has any effect")
	}
	found, err := e.find(ctx, ref)
	if err != nil || found == nil {
		return cmp.Or(err, refuse("the pod was deleted meanwhile"))
	}
	policies := target{networkGroup, []string{"networkpolicies"}, nil}
	others, err := list[manifest[policySpec]](ctx, e.api, policies)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(others, func(other manifest[policySpec]) bool { return other.Spec.opens(found.Metadata.Labels) }); i >= 0 {
		return refuse("the namespace's policy " + others[i].Metadata.Name + " would let traffic through: use another namespace")
	}
	denial := manifest[policySpec]{
		Metadata: metadata{Name: found.Metadata.Name, Labels: ref.Labels(), OwnerReferences: []ownerReference{{"v1", "Pod", found.Metadata.Name, found.Metadata.UID}}},
		Spec:     policySpec{PolicyTypes: []string{"Ingress", "Egress"}},
	}
	denial.Spec.PodSelector.MatchLabels = ref.Labels()
	if _, err := call[none](ctx, e.api, http.MethodPost, policies, denial); err != nil {
		return err
	}

	for failures, deadline := 0, time.Now().Add(fencePatience); failures < fenceProof; failures++ {
		switch after, err := run(ctx, reachScript); {
		case err != nil:
			return err
		case after == "":
		case time.Now().After(deadline):
			return refuse("the cluster accepted a policy that denies all, and does not enforce it: install a network plugin that does")
		default:
			failures = -1
			time.Sleep(250 * time.Millisecond)
		}
	}
	return nil
}
