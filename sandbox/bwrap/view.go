package bwrap

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/hostproc"
	"github.com/baton/baton/sandbox/internal/viewfs"
)

// systemFolders leaves out /run and /var, where daemons listen: a read-only mount
// does not keep anybody from a socket.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store"}

// rootOnly would be readable if root ran baton, since it owns them.
var rootOnly = []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"}

// A view is the files that a command sees. Later layers lie on earlier ones.
type view []layer

// A layer is a Mount, a link, or with neither an empty folder in memory.
type layer struct {
	Mount
	link string
	// draft is what Host is going to show, if that is a draft.
	draft *viewfs.FS
}

func systemView() (v view) {
	for _, dir := range systemFolders {
		if target, err := os.Readlink(dir); err == nil {
			v = append(v, layer{Mount: Mount{At: dir}, link: target})
		} else if exists(dir) {
			v = append(v, layer{Mount: Mount{Host: dir, At: dir}})
		}
	}
	// It is often a link into /run.
	if resolver := hostfs.RealPath("/etc/resolv.conf"); v.top(resolver).At == "" {
		v = append(v, layer{Mount: Mount{Host: resolver, At: resolver}})
	}
	for _, secret := range rootOnly {
		if os.Geteuid() == 0 && exists(secret) {
			v = append(v, cover(secret, secret))
		}
	}
	return v
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func cover(host, at string) layer {
	if info, err := os.Stat(host); err == nil && !info.IsDir() {
		return layer{Mount: Mount{Host: os.DevNull, At: at}}
	}
	return layer{Mount: Mount{At: at}}
}

func (b *box) view(stage viewfs.Stage, readOnly bool) (view, error) {
	opts := b.provider.opts
	v := append(systemView(), layer{Mount: Mount{Host: b.Temp, At: sandbox.TempDir, Writable: true}})
	if opts.Home != "/" {
		v = append(v, layer{Mount: Mount{At: opts.Home}})
	}
	for _, m := range opts.Mounts {
		m.At = filepath.Clean(cmp.Or(m.At, m.Host))
		if err := b.checkMount(m); err != nil {
			return nil, err
		}
		if exists(m.Host) {
			v = append(v, layer{Mount: m})
		}
	}
	for _, l := range v {
		for _, hidden := range opts.Hide {
			if l.Host == "" || !exists(hidden) {
				continue
			}
			if rel, inside := hostfs.Under(hostfs.RealPath(l.Host), hostfs.RealPath(hidden)); inside {
				v = append(v, cover(hidden, filepath.Join(l.At, rel)))
			}
		}
	}
	for _, lent := range stage.Lent {
		v = append(v, layer{Mount: Mount{Host: lent, At: lent}})
	}
	v = append(v, layer{Mount: Mount{Host: stage.Root, At: sandbox.WorkspaceDir, Writable: !readOnly}, draft: stage.FS})
	slices.SortStableFunc(v, func(a, b layer) int { return strings.Compare(a.At, b.At) })
	return v, v.checkMountPoints()
}

func (b *box) checkMount(m Mount) error {
	_, inWorkspace := hostfs.Under(sandbox.WorkspaceDir, m.At)
	switch {
	case !filepath.IsAbs(m.Host) || !filepath.IsAbs(m.At) || m.At == "/" || inWorkspace:
		return fmt.Errorf("%q cannot be let in at %q: use an absolute path, other than / and outside %s", m.Host, m.At, sandbox.WorkspaceDir)
	case b.redirected(m.Host):
		return fmt.Errorf("%w: %s leads through a link in the workspace, which a command could point anywhere: name its target",
			sandbox.ErrUnsupported, m.Host)
	case !m.Writable:
		return nil
	case hostfs.Contains(m.Host, b.Root) || hostfs.Contains(b.Root, m.Host):
		return fmt.Errorf("%w: %s overlaps the workspace, which could then be written at any time: let it in read-only",
			sandbox.ErrUnsupported, m.Host)
	}
	return b.provider.checkWritable(m.Host)
}

// redirected reports whether a host path leads through a link that lies in the workspace.
func (b *box) redirected(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil && hostfs.Contains(b.Root, filepath.Dir(path)) {
			return true
		}
	}
	return false
}

// checkMountPoints refuses a link that an earlier command left on the way to a mount
// point, which bubblewrap may follow on the host.
func (v view) checkMountPoints() error {
	for i, l := range v {
		below := v[:i].top(l.At)
		for at := l.At; below.Writable && at != below.At; at = filepath.Dir(at) {
			if info, err := os.Lstat(below.onHost(at)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
				return fmt.Errorf("nothing can be mounted at %s, since a command made a link of %s: remove that", l.At, below.onHost(at))
			}
		}
	}
	return nil
}

// top returns the layer in which a path is looked up, or the zero layer.
func (v view) top(path string) layer {
	for _, l := range slices.Backward(v) {
		if _, inside := hostfs.Under(l.At, path); inside {
			return l
		}
	}
	return layer{}
}

func (l layer) onHost(path string) string {
	if l.draft != nil {
		return l.draft.OnHost(path)
	}
	return filepath.Join(l.Host, strings.TrimPrefix(path, l.At))
}

func (v view) args() []string {
	args := []string{"--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"}
	if os.Geteuid() != 0 { // Only root could write the kernel's settings, and others' nested sandboxes need it.
		args = slices.Delete(args, 2, 4)
	}
	for _, l := range v {
		switch {
		case l.link != "":
			args = append(args, "--symlink", l.link, l.At)
		case l.Host == "":
			args = append(args, "--tmpfs", l.At)
		case l.Writable:
			args = append(args, "--bind", l.Host, l.At)
		default:
			args = append(args, "--ro-bind", l.Host, l.At)
		}
	}
	return append(args, "--remount-ro", "/")
}

// resolve follows links as a command would, and returns a host path or "".
func (v view) resolve(path string) string {
	const maxSteps = 500
	at, pending := "/", strings.Split(path, "/")
	for steps := 0; len(pending) > 0; steps++ {
		next := filepath.Join(at, pending[0])
		l := v.top(next)
		target := l.link
		if l.Host != "" && next != l.At {
			target, _ = os.Readlink(l.onHost(next))
		}
		pending = pending[1:]
		switch {
		case steps > maxSteps:
			return ""
		case target == "":
			at = next
		case filepath.IsAbs(target):
			at = "/"
			fallthrough
		default:
			pending = append(strings.Split(target, "/"), pending...)
		}
	}
	if l := v.top(at); l.Host != "" {
		return l.onHost(at)
	}
	return ""
}

// findProgram looks before bubblewrap does, which would only exit 1.
func (v view) findProgram(name string, env []string, dir string) error {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		search := env[slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })]
		candidates = filepath.SplitList(strings.TrimPrefix(search, "PATH="))
		for i := range candidates {
			candidates[i] = filepath.Join(candidates[i], name)
		}
	}
	for _, candidate := range candidates {
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(dir, candidate)
		}
		if _, err := exec.LookPath(v.resolve(candidate)); err == nil {
			return nil
		}
	}
	if onHost, err := (sandbox.HostCommand{Args: []string{name}, Env: env, Dir: "/"}).LookPath(); err == nil {
		places := slices.Compact([]string{filepath.Dir(onHost), filepath.Dir(hostfs.RealPath(onHost))})
		return fmt.Errorf("program %q: %w", name, unseen{hostproc.NoProgram("the sandbox cannot see " + strings.Join(places, " or "))})
	}
	return fmt.Errorf("program %q: %w", name, hostproc.NoProgram("it is no executable file in the sandbox"))
}

// unseen is the error for a program that this host has, but that no mount lets in.
type unseen struct{ hostproc.NoProgram }

// ProgramUnseen lets a caller tell it from a program that is not installed, which needs other advice.
func (unseen) ProgramUnseen() {}
