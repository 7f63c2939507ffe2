package profile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
)

const runsMake = `"kind":"execute","title":"Run","rawInput":{"command":"make all"}`

func TestACPIsOnlyABase(t *testing.T) {
	own := map[string]config.Profile{"bare": {Base: "acp", Args: []string{"--acp"}}, "mine": {Base: "acp", Command: []string{"x"}}}
	for name, want := range map[string]string{"acp": "only a base", "bare": "has no command"} {
		if _, err := Find(name, own); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if p, err := Find("mine", own); err != nil || !TakesPrompts(p.Base) || slices.Contains(Names(own), "acp") {
		t.Errorf("%+v, %v, among %q", p, err, Names(own))
	}
	if p, err := Find("acp", map[string]config.Profile{"acp": {Command: []string{"x"}}}); err != nil || p.Base != "" {
		t.Errorf("a plain profile of that name has become %+v, %v", p, err)
	}
}

func TestAnACPPromptIsExactlyOneTurn(t *testing.T) {
	withACP(t, Launch{}, func(r *acpRig) {
		r.inLine = make(chan struct{})
		r.run(func() error { return r.agent.answer("build it") })
		r.getsNothing()
		close(r.inLine)
		synctest.Wait()
		r.gets("session/prompt", `You are agent \"coder\"`, "read_write mode", "build it")
		r.updates("agent_thought_chunk", `"content":{"type":"text","text":"Hm."}`)
		r.says("I will")
		r.endsIn("Hm.\nI will")
		r.says(" build.")
		r.updates("plan", `"entries":[{"content":"look","status":"completed"},{"content":"build","status":"in_progress"}]`)
		r.updates("tool_call", `"toolCallId":"1","title":"bash","kind":"execute","status":"pending"`)
		r.updates("tool_call_update", `"toolCallId":"1","status":"in_progress","rawInput":{"command":"make"}`)
		r.updates("tool_call_update", `"toolCallId":"1","status":"completed","content":[{"type":"content","content":{"type":"text","text":"a\nb\nc\nd\n"}}]`)
		r.updates("tool_call", `"toolCallId":"2","title":"Read","kind":"read","status":"failed","locations":[{"path":"/ws/x"}]`)
		r.updates("from_the_future", `"content":7`)
		r.says("Built.")
		r.last(control.SignalWorking)
		if end := r.finishes(); end.Answer != "Built." || end.Outcome != "" || end.Usage != nil {
			t.Errorf("it ends with %+v", end)
		}
		r.endsIn("I will build.\n  plan        2 of 2: build\n  execute     make\n    b\n    c\n    d\n  read        x\n    Failed: it gives no reason\nBuilt.")
	})
}

func TestHowAnACPPromptEnds(t *testing.T) {
	for reply, want := range map[string]string{
		`{"stopReason":"cancelled"}`:         "interrupted",
		`{"stopReason":"max_tokens"}`:        "limit of tokens",
		`{"stopReason":"max_turn_requests"}`: "limit of steps",
		`{"stopReason":"refusal"}`:           "refused",
		`null`:                               "unknown reason",
		`{"code":-32603,"message":"Internal error","data":{"details":"no quota"}}`: "fake: Internal error: no quota",
		`{"code":-32000,"message":"expired"}`:                                      "needs a login (expired)",
		"":                                                                         "`baton pane restart api coder` starts it again. It printed:\n  panic: oh",
	} {
		withACP(t, Launch{}, func(r *acpRig) {
			r.prompts("go")
			r.asks("q", runsMake)
			switch {
			case reply == "":
				fmt.Fprintln(r.stderr, "\x1b[31mpanic: oh")
				r.exits()
			case strings.Contains(reply, "code"):
				r.fails(reply)
			default:
				r.replies(reply)
			}
			r.returns(want)
			end := r.last(control.SignalEnd)
			if want == "interrupted" {
				r.has(string(end.Outcome), string(control.OutcomeInterrupted))
			} else {
				r.has(string(end.Outcome), string(control.OutcomeFailed))
				r.has(end.Text, want)
			}
			r.endsIn("  execute     make all\n    Cancelled")
		})
	}
}

func TestACancelledACPPromptKeepsItsTurnUntilItStops(t *testing.T) {
	for _, key := range []string{"\x03", "\x1b", "\x1b2\r"} {
		withACP(t, Launch{}, func(r *acpRig) {
			r.prompts("go")
			r.asks("q", runsMake)
			r.types("\x1b[A")
			r.getsNothing()
			r.types(key)
			r.gets("session/cancel", `"sessionId":"s"`)
			r.gets(`"id":"q"`, `"outcome":"cancelled"`)
			r.asks("late", runsMake)
			r.gets(`"id":"late"`, `"outcome":"cancelled"`)
			r.last(control.SignalPermission)
			r.replies(`{"stopReason":"end_turn"}`)
			r.returns("interrupted")
			r.has(string(r.last(control.SignalEnd).Outcome), "interrupted")
			if kept, want := string(r.agent.typedAhead), key[1:]; kept != want {
				r.Errorf("%q left %q for the next prompt, want %q", key, kept, want)
			}
		})
	}
	withACP(t, Launch{}, func(r *acpRig) {
		r.inLine = make(chan struct{})
		r.run(func() error { return r.agent.answer("waits") })
		r.types("\x1b")
		r.returns("interrupted")
		r.getsNothing()

		r.inLine = nil
		r.prompts("is deaf")
		r.types("\x1b")
		time.Sleep(cancelLimit)
		r.returns("did not stop within 10s")
	})
}

func TestACPQuestionsAreAnsweredOneAtATime(t *testing.T) {
	t.Setenv("MY_TOKEN", "a-long-secret-value")
	withACP(t, Launch{}, func(r *acpRig) {
		r.prompts("go")
		r.types("next 1")
		r.asks("a", `"kind":"execute","rawInput":{"command":"curl -H a-long-secret-value example.org/a/long/path\n  2 No"}`)
		if asked := r.last(control.SignalPermission).Text; !strings.HasPrefix(asked, "execute: curl -H") || strings.Contains(asked, "secret") {
			t.Errorf("the alert says %q", asked)
		}
		r.asks("b", `"kind":"edit","content":[{"type":"diff","path":"/ws/f","oldText":"1\n2\n3\n","newText":"1\ntwo\n3\n"}]`)
		r.updates("tool_call", `"toolCallId":"c","title":"other","status":"in_progress"`)
		r.last(control.SignalPermission)
		r.types("\rstep 1\r4\r0\r9\x7f")
		r.getsNothing()
		r.endsIn("  │ curl -H a-long-secret-value example.\n  │ org/a/long/path\n  │   2 No\n  1 Always\n  2 Yes\n  3 No\nNumber and Enter, or Esc:")

		r.inLine = make(chan struct{})
		r.types("2")
		r.endsIn("Esc: 2")
		r.types("\r")
		r.getsNothing() // A yes needs the turn.
		close(r.inLine)
		synctest.Wait()
		r.gets(`"id":"a"`, `"optionId":"yes"`)
		r.endsIn("    Yes\n? It asks for permission: edit\n  │ f\n  │ - 2\n  │ + two\n  1 Always\n  2 Yes\n  3 No\nNumber and Enter, or Esc:")
		r.has(r.last(control.SignalPermission).Text, "edit: f")
		r.types("3\r")
		r.gets(`"id":"b"`, `"optionId":"no"`)
		r.finishes()
		if strings.Contains(r.screen(), "asks") || !strings.Contains(r.screen(), "conversation.\n  tool        other\n") || string(r.agent.typedAhead) != "next 1" {
			t.Errorf("with %q typed ahead, the screen is:\n%s", r.agent.typedAhead, r.screen())
		}
	})
}

func TestAnACPReaderIsRefusedWhatItAsksFor(t *testing.T) {
	for _, c := range []struct {
		change        func(*control.Standing)
		asked, limits string
	}{
		{func(*control.Standing) {}, "read fetch", "cannot write"},
		{func(s *control.Standing) { s.AllowShell = true }, "read fetch execute", "cannot write"},
		{func(s *control.Standing) { s.AllowShell, s.Agent.Enforcement = true, control.Cooperative }, "read fetch", "nothing stops"},
		{func(s *control.Standing) { s.Agent.Draft = &control.Draft{} }, "read fetch execute edit delete other", ""},
	} {
		withACP(t, Launch{}, func(r *acpRig) {
			r.standing.Agent.Mode = workspace.ReadOnly
			c.change(&r.standing)
			r.has(r.prompts("look"), "read_only mode")
			r.has(r.printed.String(), c.limits)
			if c.limits == "" && strings.Contains(r.printed.String(), "Read-only") {
				r.Errorf("a reader with a draft is told of limits:\n%s", r.screen())
			}
			for kind := range strings.FieldsSeq("read fetch execute edit delete other") {
				want := `"optionId":"no"`
				if r.asks(kind, fmt.Sprintf(`"kind":%q`, kind)); strings.Contains(c.asked, kind) {
					r.types("2\r")
					want = `"optionId":"yes"`
				}
				r.gets(want)
			}
			for _, id := range []string{"1", "2"} {
				r.updates("tool_call", `"toolCallId":"`+id+`","status":"completed",`+runsMake)
			}
			if logged := r.logged(); (len(logged) == 1) == strings.Contains(c.asked, "execute") || len(logged) > 1 {
				t.Errorf("with %s allowed, a command that it ran unasked logs %q", c.asked, logged)
			}
			r.finishes()
		})
	}
}

func TestAChangeOfModeCancelsAnACPPrompt(t *testing.T) {
	withACP(t, Launch{}, func(r *acpRig) {
		r.prompts("go")
		r.asks("q", runsMake)
		r.standing.Agent.Mode = workspace.ReadOnly
		r.types("2\r")
		r.gets("session/cancel")
		r.gets(`"outcome":"cancelled"`)
		r.replies(`{"stopReason":"cancelled"}`)
		r.returns("the operator has made it read_only")
	})
}

func TestAHeadlessACPAgentMayOnlyEditTheWorkspace(t *testing.T) {
	folder := t.TempDir()
	must(t, os.Symlink(t.TempDir(), filepath.Join(folder, "out")))
	must(t, os.Symlink("/nowhere/new", filepath.Join(folder, "dangling")))
	at := func(kind, path string) string { return fmt.Sprintf(`"kind":%q,"locations":[{"path":%q}]`, kind, path) }
	withACP(t, Launch{Task: "go"}, func(r *acpRig) {
		r.agent.folder = folder
		r.prompts("go")
		for call, want := range map[string]string{
			at("edit", folder+"/new/file"): "yes", at("delete", folder+"/file"): "yes",
			at("execute", folder): "no", at("other", folder): "no", `"kind":"edit"`: "no", at("edit", "file"): "no",
			at("edit", folder+"/../file"): "no", at("edit", folder+"/out/file"): "no", at("edit", folder+"/out/../file"): "no",
			at("edit", folder+"/dangling"): "no", at("edit", folder+"-other/file"): "no",
		} {
			if r.asks(call, call); !strings.Contains(r.gets(), `"optionId":"`+want) {
				t.Errorf("the answer to %s is not %s", call, want)
			}
		}
		r.finishes()
	})
}

func TestBetweenPromptsAnACPAgentIsHeardAndRefused(t *testing.T) {
	withACP(t, Launch{}, func(r *acpRig) {
		r.run(func() error {
			_, err := io.ReadAll(r.agent)
			return err
		})
		r.says("A late\nword")
		r.endsIn("A late")
		r.asks("q", runsMake)
		r.gets(`"optionId":"no"`)
		r.prints(`{"jsonrpc":"2.0","id":7,"method":"fs/write_text_file","params":{}}`)
		r.gets(`"id":7`, "-32601")
		r.prints(`{"jsonrpc":"2.0","id":8,"method":"session/request_permission","params":{"options":1}}`)
		r.gets(`"id":8`, "-32602")
		r.updates("usage_update", `"cost":{"amount":0.5,"currency":"USD"}`)
		if cost := costIn(r.last(control.SignalUsage)); cost != 0.5 {
			t.Errorf("a late cost is %v", cost)
		}
		close(r.keys)
		r.returns("")
	})
}

func costIn(signal control.Signal) float64 {
	if signal.Usage == nil || signal.Usage.CostUSD == nil {
		return 0
	}
	return *signal.Usage.CostUSD
}

func TestACPTokensAddUpWhereverTheCacheIsCounted(t *testing.T) {
	withACP(t, Launch{}, func(r *acpRig) {
		for i, usage := range []string{
			`{"inputTokens":100,"cachedReadTokens":60,"outputTokens":7,"thoughtTokens":3,"totalTokens":107}`,
			`{"inputTokens":30,"cachedReadTokens":60,"cachedWriteTokens":10,"outputTokens":7,"thoughtTokens":3,"totalTokens":110}`,
		} {
			n := int64(i + 1)
			r.prompts("go")
			r.updates("usage_update", fmt.Sprintf(`"cost":{"amount":%d,"currency":"USD"}`, n))
			r.updates("usage_update", `"cost":{"amount":99,"currency":"credits"}`)
			r.replies(`{"stopReason":"end_turn","usage":` + usage + `}`)
			r.returns("")
			if end := r.last(control.SignalEnd); end.Usage.InputTokens != 100*n || end.Usage.OutputTokens != 10*n || costIn(end) != float64(n) {
				t.Errorf("after %s it has spent %+v", usage, end.Usage)
			}
		}
	})
}

func TestAnACPAgentsOwnCommandGoesAloneAndTheBriefingWaits(t *testing.T) {
	withACP(t, Launch{}, func(r *acpRig) {
		r.standing.Agent.Draft, r.standing.Briefing = &control.Draft{}, "others changed x"
		for _, c := range []struct {
			prompt     string
			role, news bool
		}{{"/compact now", false, false}, {"/etc/hosts is wrong", true, true}, {"more", true, false}} {
			if sent := r.prompts(c.prompt); strings.Contains(sent, "private draft") != c.role || strings.Contains(sent, "changed x") != c.news {
				t.Errorf("it was sent %s", sent)
			}
			r.finishes()
		}
	})
}

func TestALongACPConversationIsResumedAndNotCountedAgain(t *testing.T) {
	for capabilities, method := range map[string]string{
		`{"loadSession":true}`: "session/load", `{"loadSession":true,"sessionCapabilities":{"resume":{}}}`: "session/resume",
	} {
		inACPRig(t, Launch{Session: "s in /ws"}, func(r *acpRig) {
			r.greets(capabilities)
			r.gets(method, `"sessionId":"s"`, `"cwd":"/ws"`)
			r.prints(strings.Repeat(acpUpdate("agent_message_chunk", `"content":{"type":"text","text":"old"}`)+"\n", 2000))
			r.replies(`null`)
			r.returns("")
			r.endsIn("forgets the conversation.\nThe earlier conversation goes on.")
			for total, want := range []float64{0, 1} {
				r.prompts("go")
				r.updates("usage_update", fmt.Sprintf(`"cost":{"amount":%d,"currency":"USD"}`, 5+total))
				if cost := costIn(r.finishes()); cost != want {
					t.Errorf("it has spent %v, want %v", cost, want)
				}
			}
		})
	}
}

func TestAnACPConversationThatCannotGoOnIsReplaced(t *testing.T) {
	for _, c := range []struct{ session, capabilities, why string }{
		{"old in /ws", `{}`, "cannot resume"},
		{"old in /checkout", `{"loadSession":true}`, "another folder"},
		{"old in /ws", `{"loadSession":true}`, "not found"},
	} {
		inACPRig(t, Launch{Session: c.session}, func(r *acpRig) {
			if r.greets(c.capabilities); c.why == "not found" {
				r.gets("session/load")
				r.fails(`{"code":-32002,"message":"not found"}`)
			}
			r.gets("session/new")
			r.replies(`{"sessionId":"s"}`)
			r.returns("")
			r.has(strings.Join(r.logged(), ""), "starts a new conversation", c.why)
			r.has(r.signals[0].Session, "s in /ws")
		})
	}
}

func TestAnACPAgentThatCannotStartSaysWhy(t *testing.T) {
	for want, agent := range map[string]func(*acpRig){
		"fake speaks version 2 of the Agent Client Protocol, and baton version 1": func(r *acpRig) {
			r.run(r.agent.start)
			r.gets("initialize")
			r.replies(`{"protocolVersion":2,"agentInfo":[]}`)
		},
		"needs a login (no key): log in with its own command or give it a key, and start it again\n  Run fake login": func(r *acpRig) {
			r.greets(`{"loadSession":true}`)
			for _, method := range []string{"session/load", "session/new"} {
				r.gets(method)
				r.fails(`{"code":-32000,"message":"no key"}`)
			}
		},
		"fake has exited: check that the command of profile mine starts it in its ACP mode, and that it can start without writing in the workspace. It printed:\n  unknown flag": func(r *acpRig) {
			r.run(r.agent.start)
			fmt.Fprintln(r.stderr, "unknown flag")
			r.prints("Usage: fake\n{}\n[1]\nmore")
			r.exits()
			r.has(r.printed.String(), "fake printed this outside the protocol: Usage: fake")
			if n := strings.Count(r.printed.String(), "outside"); n != maxStrays {
				t.Errorf("%d stray lines are shown", n)
			}
		},
		"fake gave no answer within 2m0s": func(r *acpRig) {
			r.run(r.agent.start)
			fmt.Fprintln(r.stderr, "Open this page")
			time.Sleep(slowStart + time.Second)
			fmt.Fprintln(r.stderr, "and enter 1234")
			synctest.Wait()
			r.has(r.printed.String(), "has not answered yet", "Open this page", "and enter 1234")
			time.Sleep(startLimit)
		},
	} {
		inACPRig(t, Launch{Session: "old in /ws"}, func(r *acpRig) {
			agent(r)
			r.returns(want)
			if len(r.signals) > 0 {
				t.Errorf("it has signalled %+v, and so may have lost its conversation", r.signals)
			}
		})
	}
}

func TestAnACPAgentsTextIsNeverAnEscapeSequence(t *testing.T) {
	const bad = `"a\u001b]0;x\u0007\u009b2J\r\u202e"`
	inACPRig(t, Launch{}, func(r *acpRig) {
		r.run(r.agent.start)
		r.gets("initialize")
		r.replies(`{"protocolVersion":1,"agentInfo":{"name":` + bad + `,"version":` + bad + `}}`)
		r.gets("session/new")
		r.replies(`{"sessionId":"s"}`)
		r.returns("")
		r.prompts("go")
		r.prints("stray \x1b]0;x\a\a\x1b")
		text := `{"type":"text","text":` + bad + `}`
		r.updates("agent_message_chunk", `"content":`+text)
		r.updates("agent_thought_chunk", `"content":`+text)
		r.updates("plan", `"entries":[{"content":`+bad+`}]`)
		call := `"title":` + bad + `,"content":[{"content":` + text + `},{"path":` + bad + `,"newText":` + bad + `}]`
		r.updates("tool_call", `"toolCallId":"1","status":"failed","kind":`+bad+`,`+call)
		r.updates("tool_call", `"toolCallId":"2","status":"completed","kind":"execute",`+call)
		r.prints(`{"jsonrpc":"2.0","id":1,"method":"session/request_permission","params":{"toolCall":{"kind":` + bad + `,` + call + `},"options":[{"name":` + bad + `}]}}`)
		r.types("1\r")
		r.finishes()
		own := regexp.MustCompile(`\x1b\[[0-9;]*m|\r(\x1b\[\d*A)?\x1b\[J`)
		if shown := own.ReplaceAllString(r.printed.String(), ""); shown != spellControls(shown) || strings.Count(shown, `a\x1b]0;x`) < 12 {
			t.Errorf("it printed %q", shown)
		}
	})
}

func TestALateReplyToAnotherRequestEndsNoACPPrompt(t *testing.T) {
	withACP(t, Launch{}, func(r *acpRig) {
		r.run(r.agent.newSession)
		r.gets("session/new")
		r.types("\x1b")
		r.returns("interrupted")

		r.inLine = make(chan struct{})
		r.run(func() error { return r.agent.answer("go on") })
		r.replies(`{"sessionId":"late"}`)
		close(r.inLine)
		synctest.Wait()
		r.gets("session/prompt")
		if end := r.finishes(); end.Outcome != "" {
			r.Errorf("it ended as %+v", end)
		}
	})
}
