package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	types "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
)

func (e *engine) Start(ctx context.Context, plan container.Plan) error {
	found, err := e.inspect(ctx, plan.Name())
	switch {
	case errdefs.IsNotFound(err):
		if err := e.create(ctx, plan); err != nil {
			return err
		}
	case err == nil && found.Container.State.Paused:
		_, err = e.api.ContainerUnpause(ctx, plan.Name(), client.ContainerUnpauseOptions{})
		return e.failure(ctx, "resume "+plan.Name(), err)
	case err != nil || found.Container.State.Running:
		return e.failure(ctx, "inspect "+plan.Name(), err)
	}
	_, err = e.api.ContainerStart(ctx, plan.Name(), client.ContainerStartOptions{})
	if err != nil && container.LacksShell(engineSaid(err)) {
		return container.NoShell(e.image)
	}
	return e.failure(ctx, "start "+e.image, err)
}

func (e *engine) create(ctx context.Context, plan container.Plan) error {
	settings, err := e.at.settings()
	if err != nil {
		e.report(ctx, "Going on without Docker's settings: "+err.Error())
	}
	if err := e.pullIfMissing(ctx, settings); err != nil {
		return err
	}
	uid, gid, err := e.user(ctx)
	if err != nil {
		return err
	}
	limits := types.Resources{Memory: plan.Resources.MemoryBytes, NanoCPUs: int64(plan.Resources.CPUs * 1e9)}
	host := confined(limits, plan.Network == sandbox.NetworkNone, []string{"no-new-privileges"})
	own := volumes(plan.Ref)
	if plan.HostRoot != "" {
		host.SecurityOpt = append(host.SecurityOpt, "label=disable") // Or SELinux would have the user's files relabelled.
		for dir, source := range map[string]string{sandbox.WorkspaceDir: plan.HostRoot, sandbox.TempDir: plan.HostTemp} {
			host.Mounts = append(host.Mounts, bindMount(source, dir))
			delete(own, dir)
		}
	}
	if err := e.dropStaleControl(ctx, own); err != nil {
		return err
	}
	for dir, name := range own {
		if _, err := e.api.VolumeCreate(ctx, client.VolumeCreateOptions{Name: name, Labels: plan.Labels()}); err != nil {
			return e.failure(ctx, "make a volume", err)
		}
		host.Mounts = append(host.Mounts, volumeMount(name, dir))
	}
	config := &types.Config{
		Image: e.image, Entrypoint: plan.Init, Env: slices.Clip(plan.Env), User: fmt.Sprintf("%d:%d", uid, gid), WorkingDir: "/",
		Labels: plan.Labels(), StopSignal: "SIGKILL", Healthcheck: &types.HealthConfig{Test: []string{"NONE"}},
	}
	if plan.Network != sandbox.NetworkNone { // There they are of no use, and may hold a password.
		for name, value := range settings.ParseProxyConfig(e.at.Host, nil) {
			config.Env = append(config.Env, name+"="+*value)
		}
	}
	if err := e.createContainer(ctx, plan.Name(), config, host); err != nil {
		return err
	}
	return e.giveVolumes(ctx, plan.Name(), own, uid, gid)
}

// confined returns what both of a sandbox's containers are held to: no capabilities, no swap, and the limits of memory and CPUs.
func confined(limits types.Resources, noNetwork bool, security []string) *types.HostConfig {
	host := &types.HostConfig{
		CapDrop: []string{"ALL"}, SecurityOpt: security,
		Resources: types.Resources{Memory: limits.Memory, MemorySwap: limits.Memory, NanoCPUs: limits.NanoCPUs},
	}
	if noNetwork {
		host.NetworkMode = "none"
	}
	return host
}

func bindMount(source, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, BindOptions: &mount.BindOptions{NonRecursive: true}}
}

func volumeMount(name, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: target, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

// dropStaleControl keeps the control volume from vouching for a workspace volume that is about
// to be made anew, which would pass for one in which everything was deleted.
func (e *engine) dropStaleControl(ctx context.Context, volumes map[string]string) error {
	workspace, copied := volumes[sandbox.WorkspaceDir]
	if !copied {
		return nil
	}
	_, err := e.api.VolumeInspect(ctx, workspace, client.VolumeInspectOptions{})
	if errdefs.IsNotFound(err) {
		_, err = e.api.VolumeRemove(ctx, volumes[container.ControlDir], client.VolumeRemoveOptions{})
	}
	if errdefs.IsNotFound(err) {
		return nil
	}
	return e.failure(ctx, "check its volumes", err)
}

// createContainer checks the limits, which an engine without the cgroups for them drops with a warning.
func (e *engine) createContainer(ctx context.Context, name string, config *types.Config, host *types.HostConfig) error {
	made, err := e.api.ContainerCreate(ctx, client.ContainerCreateOptions{Name: name, Config: config, HostConfig: host})
	if lacksBindSource(err) {
		return fmt.Errorf("%w: the engine at %s cannot see this machine's files: %s", sandbox.ErrUnsupported, e.at.name(), useCopy)
	}
	if err != nil {
		return e.failure(ctx, "make a container", err)
	}
	found, err := e.inspect(ctx, name)
	if err != nil {
		return e.failure(ctx, "inspect "+name, err)
	}
	if got := found.Container.HostConfig; got.Memory != host.Memory || (host.NanoCPUs != 0 && got.NanoCPUs == 0 && got.CPUQuota == 0) {
		return fmt.Errorf("resource limits: %w: the engine would not enforce them: %s", sandbox.ErrUnsupported, strings.Join(made.Warnings, " "))
	}
	return nil
}

// user returns who the user is to a container. Under a rootless engine that is root.
func (e *engine) user(ctx context.Context) (uid, gid int, err error) {
	about, err := e.api.Info(ctx, client.InfoOptions{})
	if err != nil || (runtime.GOOS == "linux" && slices.Contains(about.Info.SecurityOptions, "name=rootless")) {
		return 0, 0, e.failure(ctx, "describe itself", err)
	}
	return os.Getuid(), os.Getgid(), nil
}

// giveVolumes does from outside what a container without capabilities cannot.
func (e *engine) giveVolumes(ctx context.Context, name string, volumes map[string]string, uid, gid int) error {
	var folders bytes.Buffer
	archive := tar.NewWriter(&folders)
	for dir := range volumes {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: 0o755, Uid: uid, Gid: gid}); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil || uid+gid == 0 {
		return err
	}
	_, err := e.api.CopyToContainer(ctx, name, client.CopyToContainerOptions{DestinationPath: "/", Content: &folders})
	return e.failure(ctx, "give the user its volumes", err)
}

// startReader makes the second container when it is first needed, in the likeness of the first.
func (e *engine) startReader(ctx context.Context, ref container.Ref) error {
	found, err := e.inspect(ctx, ref.Name())
	if err != nil {
		return e.failure(ctx, "inspect "+ref.Name(), err)
	}
	first := found.Container
	config := &types.Config{
		Image: first.Image, Entrypoint: first.Config.Entrypoint, Env: first.Config.Env, User: first.Config.User, WorkingDir: "/",
		Labels: ref.Labels(), StopSignal: "SIGKILL", Healthcheck: &types.HealthConfig{Test: []string{"NONE"}},
	}
	host := confined(first.HostConfig.Resources, first.HostConfig.NetworkMode.IsNone(), first.HostConfig.SecurityOpt)
	for _, m := range first.Mounts {
		shared := bindMount(m.Source, m.Destination)
		if m.Type == mount.TypeVolume {
			shared = volumeMount(m.Name, m.Destination)
		}
		shared.ReadOnly = m.Destination != sandbox.TempDir
		if _, ours := volumes(ref)[m.Destination]; ours {
			host.Mounts = append(host.Mounts, shared)
		}
	}
	// It may be there already, stopped, or made by another process just now.
	unmade := e.createContainer(ctx, readerName(ref), config, host)
	_, err = e.api.ContainerStart(ctx, readerName(ref), client.ContainerStartOptions{})
	if errdefs.IsNotFound(err) && unmade != nil {
		return unmade
	}
	return e.failure(ctx, "start "+readerName(ref), err)
}
