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
)

// reachScript tries the API's address, which every pod is given. A pod that is short of CPU
// would run out of any time limit and pass for fenced, so a try is given up only when the
// kernel shows it unanswered (state 02) twice, a second apart.
const reachScript = `if command -v bash >/dev/null; then bash -c ': </dev/tcp/$KUBERNETES_SERVICE_HOST/$KUBERNETES_SERVICE_PORT' & ` +
	`elif command -v nc >/dev/null; then nc -w 10 "$KUBERNETES_SERVICE_HOST" "$KUBERNETES_SERVICE_PORT" >/dev/null & ` +
	`else echo unable; exit; fi; try=$! seen=; ` +
	`while sleep 1; do case $(cat /proc/net/tcp /proc/net/tcp6) in ` +
	`*:????" 02 "*) [ -z "$seen" ] || kill $try; seen=yes ;; *) seen= ;; esac; done >/dev/null 2>&1 & ` +
	`watcher=$!; ! wait $try || echo reached; kill $watcher`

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
	owner := ownerReference{"v1", "Pod", found.Metadata.Name, found.Metadata.UID}
	denial := manifest[policySpec]{
		Metadata: metadata{Name: found.Metadata.Name, Labels: ref.Labels(), OwnerReferences: []ownerReference{owner}},
		Spec:     policySpec{PolicyTypes: []string{"Ingress", "Egress"}},
	}
	denial.Spec.PodSelector.MatchLabels = ref.Labels()
	deny := func() error {
		if _, err := call[none](ctx, e.api, http.MethodPost, policies, denial); err != nil {
			return err
		}
		ignored := refuse("the cluster accepted a policy that denies all, and does not enforce it: install a network plugin that does")
		return awaitReach(ctx, run, false, ignored)
	}
	if err := deny(); err != nil {
		return err
	}
	// An outage that came by chance would not follow the policy as it goes and returns.
	policy := target{networkGroup, []string{"networkpolicies", denial.Metadata.Name}, nil}
	if _, err := call[none](ctx, e.api, http.MethodDelete, policy, none{}); err != nil {
		return err
	}
	outage := refuse("the pod is cut off even without a policy, so baton cannot show that one has any effect: try again")
	if err := awaitReach(ctx, run, true, outage); err != nil {
		return err
	}
	return deny()
}

// awaitReach tries the API until it is reached or not, as wanted, or returns otherwise.
func awaitReach(ctx context.Context, run func(context.Context, string) (string, error), want bool, otherwise error) error {
	for deadline := time.Now().Add(fencePatience); ; time.Sleep(250 * time.Millisecond) {
		switch reached, err := run(ctx, reachScript); {
		case err != nil || (reached != "") == want:
			return err
		case time.Now().After(deadline):
			return otherwise
		}
	}
}
