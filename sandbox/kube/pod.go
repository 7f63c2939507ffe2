package kube

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
)

// The pod's containers.
const (
	writer = "work"
	reader = "read"
)

// user is not root, so that the pod meets the restricted security standard.
const user = 1000

// These are the parts of the API's objects that baton uses.
type (
	metadata struct {
		Name              string            `json:"name,omitempty"`
		GenerateName      string            `json:"generateName,omitempty"`
		UID               string            `json:"uid,omitempty"`
		Labels            map[string]string `json:"labels,omitempty"`
		Annotations       map[string]string `json:"annotations,omitempty"`
		OwnerReferences   []ownerReference  `json:"ownerReferences,omitempty"`
		DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	}
	ownerReference struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		UID        string `json:"uid"`
	}
	manifest[Spec any] struct {
		Metadata metadata `json:"metadata"`
		Spec     Spec     `json:"spec"`
	}
	podSpec struct {
		Containers                    []containerSpec `json:"containers"`
		Volumes                       []volume        `json:"volumes"`
		RestartPolicy                 string          `json:"restartPolicy"`
		RuntimeClassName              string          `json:"runtimeClassName,omitempty"`
		AutomountServiceAccountToken  bool            `json:"automountServiceAccountToken"`
		EnableServiceLinks            bool            `json:"enableServiceLinks"`
		TerminationGracePeriodSeconds int             `json:"terminationGracePeriodSeconds"`
	}
	containerSpec struct {
		Name            string          `json:"name"`
		Image           string          `json:"image"`
		ImagePullPolicy string          `json:"imagePullPolicy"`
		Command         []string        `json:"command"`
		Env             []variable      `json:"env"`
		VolumeMounts    []volumeMount   `json:"volumeMounts"`
		Resources       resources       `json:"resources"`
		SecurityContext securityContext `json:"securityContext"`
	}
	variable struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	volume struct {
		Name     string `json:"name"`
		EmptyDir none   `json:"emptyDir"`
	}
	volumeMount struct {
		Name      string `json:"name"`
		MountPath string `json:"mountPath"`
		ReadOnly  bool   `json:"readOnly"`
	}
	resources struct {
		Limits   map[string]string `json:"limits,omitempty"`
		Requests map[string]string `json:"requests,omitempty"`
	}
	securityContext struct {
		RunAsUser                int                 `json:"runAsUser"`
		RunAsGroup               int                 `json:"runAsGroup"`
		RunAsNonRoot             bool                `json:"runAsNonRoot"`
		AllowPrivilegeEscalation bool                `json:"allowPrivilegeEscalation"`
		Capabilities             map[string][]string `json:"capabilities"`
		SeccompProfile           map[string]string   `json:"seccompProfile"`
	}

	pod struct {
		Metadata metadata
		Status   struct {
			Phase, Reason, Message string
			Conditions             []struct{ Type, Status, Message string }
			ContainerStatuses      []containerStatus
		}
	}
	containerStatus struct {
		Name             string
		State, LastState struct {
			Running    *none
			Waiting    *reason
			Terminated *reason
		}
	}
	reason struct {
		Reason, Message string
		FinishedAt      time.Time
	}
)

func (e *engine) manifest(plan container.Plan) manifest[podSpec] {
	// A container that is killed comes back with the volumes. The watchdog's exit is no failure.
	spec := podSpec{RestartPolicy: "OnFailure", RuntimeClassName: e.opts.RuntimeClass, TerminationGracePeriodSeconds: 1}
	folders := []string{sandbox.WorkspaceDir, sandbox.TempDir, container.ControlDir}
	for _, dir := range folders {
		spec.Volumes = append(spec.Volumes, volume{Name: strings.TrimLeft(dir, "/.")})
	}
	for _, name := range []string{writer, reader} {
		c := containerSpec{
			Name: name, Image: e.opts.Image, ImagePullPolicy: "IfNotPresent", Resources: limits(plan.Resources, name),
			SecurityContext: securityContext{
				RunAsUser: user, RunAsGroup: user, RunAsNonRoot: true,
				Capabilities: map[string][]string{"drop": {"ALL"}}, SeccompProfile: map[string]string{"type": "RuntimeDefault"},
			},
		}
		for _, word := range plan.Init { // The kubelet expands $(NAME), and reads $$ as $.
			c.Command = append(c.Command, strings.ReplaceAll(word, "$", "$$"))
		}
		for _, entry := range plan.Env {
			name, value, _ := strings.Cut(entry, "=")
			c.Env = append(c.Env, variable{name, value})
		}
		for i, dir := range folders {
			c.VolumeMounts = append(c.VolumeMounts, volumeMount{spec.Volumes[i].Name, dir, name == reader && dir != sandbox.TempDir})
		}
		spec.Containers = append(spec.Containers, c)
	}
	labels := plan.Labels()
	if plan.Network == sandbox.NetworkNone {
		labels[fencedLabel] = string(plan.Network)
	}
	return manifest[podSpec]{Spec: spec, Metadata: metadata{
		GenerateName: plan.Name() + "-", Labels: labels,
		Annotations: map[string]string{
			"kubectl.kubernetes.io/default-container": writer, "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
		},
	}}
}

// limits returns the resources of the container with that name. It reserves nothing for the reader, which most sandboxes never use.
func limits(asked sandbox.Resources, name string) resources {
	r := resources{Limits: map[string]string{}, Requests: map[string]string{}}
	if asked.MemoryBytes > 0 {
		r.Limits["memory"] = strconv.FormatInt(asked.MemoryBytes, 10)
	}
	if asked.CPUs > 0 {
		r.Limits["cpu"] = fmt.Sprintf("%.0fm", math.Ceil(asked.CPUs*1000))
	}
	for resource := range r.Limits {
		if name == reader {
			r.Requests[resource] = "0"
		}
	}
	return r
}

func (p pod) container(name string) containerStatus {
	for _, c := range p.Status.ContainerStatuses {
		if c.Name == name {
			return c
		}
	}
	return containerStatus{}
}

// over reports whether the pod will never run again, so that its volumes are gone or going.
func (p pod) over() bool {
	ended := p.container(writer).State.Terminated
	completed := ended != nil && ended.Reason == "Completed"
	return p.Metadata.DeletionTimestamp != "" || p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" || completed
}

func (p pod) ready() bool {
	return !p.over() && p.container(writer).State.Running != nil && p.container(reader).State.Running != nil
}

func (p pod) state() container.State {
	c, name := p.container(writer), "the pod "+p.Metadata.Name
	state := container.State{Running: !p.over() && c.State.Running != nil, HasFiles: !p.over()}
	if end := cmp.Or(c.State.Terminated, c.LastState.Terminated); end != nil && end.Reason == "OOMKilled" {
		state.OutOfMemory = !state.Running || time.Since(end.FinishedAt) < 10*time.Second
	}
	switch {
	case p.Metadata.DeletionTimestamp != "":
		state.Cause = name + " was deleted"
	case p.Status.Phase == "Failed":
		state.Cause = fmt.Sprintf("%s has failed: %s", name, cmp.Or(p.Status.Message, p.Status.Reason, p.obstacle()))
	case p.over():
		state.Cause = name + " ended by itself, having heard nothing from baton for longer than its TTL"
	default:
		state.Cause = name + " is not running: " + p.obstacle()
	}
	return state
}

// obstacle says why the pod is not ready.
func (p pod) obstacle() string {
	for _, c := range p.Status.ContainerStatuses {
		if why := cmp.Or(c.State.Waiting, c.State.Terminated); why != nil {
			return strings.TrimSuffix(why.Reason+": "+why.Message, ": ")
		}
	}
	for _, condition := range p.Status.Conditions {
		if condition.Status == "False" && condition.Message != "" {
			return condition.Message
		}
	}
	return "waiting for a node"
}

// hopeless returns an error if waiting is of no use.
func (p pod) hopeless(image string) error {
	c := p.container(writer)
	if end := cmp.Or(c.State.Terminated, c.LastState.Terminated); end != nil && end.Reason == "StartError" {
		if container.LacksShell(end.Message) {
			return container.NoShell(image)
		}
		return sandbox.Unavailablef("the pod cannot start: %s", end.Message)
	}
	if why := c.State.Waiting; why != nil {
		switch why.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			return sandbox.Unavailablef("the cluster cannot pull the image %s (%s): check its name", image, cmp.Or(why.Message, why.Reason))
		case "CreateContainerConfigError":
			return sandbox.Unavailablef("the pod cannot start: %s", why.Message)
		}
	}
	if p.over() {
		return sandbox.Unavailablef("%s", p.state().Cause)
	}
	return nil
}
