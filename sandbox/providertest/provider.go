package providertest

import (
	"io/fs"
	"slices"
	"sync"

	"github.com/baton/baton/sandbox"
)

var providerCases = map[string]func(suite){
	"Probe": func(s suite) { s.must(s.provider.Probe(s.ctx)) },

	"ConnectAndListFromAnotherProvider": func(s suite) {
		s.must(s.write("a", "kept"))
		second := s.create(sandbox.Spec{})
		s.provider = s.backend.Open()
		got, want := s.live(), []string{s.sb.ID(), second.ID()}
		if len(got) != 2 || !slices.Contains(got, want[0]) || !slices.Contains(got, want[1]) {
			s.Errorf("List = %v, want %v", got, want)
		}
		var err error
		s.sb, err = s.provider.Connect(s.ctx, s.sb.ID())
		s.must(err)
		s.wantFile("a", "kept")
		_, err = s.provider.Connect(s.ctx, "../unknown")
		s.wantErr("Connect to an unknown id", err, sandbox.ErrNotFound)
	},

	"Kill": func(s suite) {
		process := s.startReady("echo ready; sleep 999")
		s.must(s.backend.Open().Kill(s.ctx, s.sb.ID()))
		if code, err := process.Wait(); code == 0 && err == nil {
			s.Error("a killed command reported success")
		}
		s.must(s.provider.Kill(s.ctx, s.sb.ID()))
		s.must(s.provider.Kill(s.ctx, "unknown"))
		s.wantGone()
	},

	"Reopen": func(s suite) {
		keeper, keeps := s.provider.(sandbox.RootKeeper)
		s.must(s.write("a", "kept"))
		s.must(s.provider.Kill(s.ctx, s.sb.ID()))
		s.wantGone()
		if keeps {
			var err error
			s.sb, err = keeper.Reopen(s.ctx, s.sb.ID(), sandbox.Spec{})
			s.must(err)
			s.wantFile("a", "kept")
		}
	},

	"PrivateTemp": func(s suite) {
		s.must(s.write("/tmp/note", "mine"))
		if got := s.sh(`cat "${TMPDIR:-/tmp}/note"`); got != "mine" {
			s.Errorf("a command read %q", got)
		}
		s.sb = s.create(sandbox.Spec{})
		s.wantErr("another sandbox's /tmp", s.readErr("/tmp/note"), fs.ErrNotExist)
	},

	"TTLCountsIdleTime": func(s suite) {
		for range 2 {
			s.backend.Advance(ttl * 2 / 3)
			s.must(s.write("a", "use"))
		}
		s.backend.Advance(ttl * 2 / 3)
		if len(s.live()) != 1 {
			s.Fatal("expired although it was used")
		}
		s.backend.Advance(ttl * 2 / 3)
		s.wantGone()
	},

	"NoExpiryDuringACommand": func(s suite) {
		process := s.startReady("echo ready; while [ ! -e done ]; do sleep 0.05; done")
		s.backend.Advance(2 * ttl)
		s.provider = s.backend.Open()
		if len(s.live()) != 1 {
			s.Fatal("expired during a command")
		}
		s.must(s.write("done", ""))
		if code, err := process.Wait(); code != 0 || err != nil {
			s.Errorf("exit %d, %v", code, err)
		}
	},

	"Hold": func(s suite) {
		release, err := s.sb.Hold(s.ctx)
		s.must(err)
		s.backend.Advance(2 * ttl)
		if info, err := s.sb.Info(s.ctx); err != nil || !info.ExpiresAt.IsZero() {
			s.Errorf("held: %+v, %v", info, err)
		}
		release()
		release()
		if info, err := s.sb.Info(s.ctx); err != nil || info.ExpiresAt.IsZero() || info.TTL != ttl {
			s.Errorf("released: %+v, %v", info, err)
		}
		s.backend.Advance(2 * ttl)
		s.wantGone()
	},

	"RefusesWhatItCannotEnforce": func(s suite) {
		can := s.provider.Capabilities()
		for spec, supported := range map[sandbox.Spec]bool{
			{Network: sandbox.NetworkFull}:                         true,
			{Network: sandbox.NetworkNone}:                         can.NetworkNone,
			{Network: "made-up"}:                                   false,
			{Resources: sandbox.Resources{MemoryBytes: 256 << 20}}: can.Resources,
			{Resources: sandbox.Resources{CPUs: 1}}:                can.Resources,
		} {
			if supported {
				s.create(spec)
				continue
			}
			_, err := s.provider.Create(s.ctx, spec)
			s.wantErr("Create", err, sandbox.ErrUnsupported)
		}
	},

	"BindingKey": func(s suite) {
		spec := sandbox.Spec{BindingKey: "key"}
		var first sandbox.Sandbox
		var creating sync.WaitGroup
		creating.Go(func() { first, _ = s.backend.Open().Create(s.ctx, spec) })
		second := s.create(spec)
		creating.Wait()
		if first == nil {
			s.Fatal("one of two Creates at once failed")
		}
		defer func() { s.must(sandbox.Discard(s.ctx, s.provider, first.ID())) }()
		if same, want := first.ID() == second.ID(), s.provider.Capabilities().BindingKey; same != want {
			s.Errorf("one key gave the same sandbox: %v, want %v", same, want)
		}
	},
}

func (s suite) live() (ids []string) {
	s.Helper()
	infos, err := s.provider.List(s.ctx)
	s.must(err)
	for _, info := range infos {
		ids = append(ids, info.ID)
	}
	return ids
}

func (s suite) wantGone() {
	s.Helper()
	s.wantErr("WriteFile", s.write("late", ""), sandbox.ErrNotFound)
	_, err := s.sb.Start(s.ctx, sandbox.Command{Script: "true"})
	s.wantErr("Start", err, sandbox.ErrNotFound)
	_, err = s.provider.Connect(s.ctx, s.sb.ID())
	s.wantErr("Connect", err, sandbox.ErrNotFound)
	if slices.Contains(s.live(), s.sb.ID()) {
		s.Error("it is still listed")
	}
}
