package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/creack/pty"

	"github.com/baton/baton/sandbox/e2b/internal/proto"
)

const (
	processService = "/process.Process/"
	streamType     = "application/connect+proto"
	// userName is the template's user.
	userName = "user"
)

func (b blueprint) userID() int {
	if b.OneUser {
		return 0
	}
	return 1000
}

// A daemon does what baton asks of envd. As there, a process outlives its stream and keeps its stdin.
// The numbers of fields are those of envd's process.proto.
type daemon struct {
	plan blueprint
	// processes has a *process for each pid.
	processes sync.Map
}

type process struct {
	// mu makes a close wait for a write.
	mu    sync.Mutex
	stdin io.WriteCloser
	tty   *os.File
}

func sizeOf(terminal proto.Message) *pty.Winsize {
	size := terminal.Get(1)
	return &pty.Winsize{Cols: uint16(size.Number(1)), Rows: uint16(size.Number(2))}
}

func newDaemon(plan blueprint) http.Handler {
	d, mux := &daemon{plan: plan}, http.NewServeMux()
	mux.HandleFunc("POST "+processService+"Start", d.start)
	mux.HandleFunc("POST "+processService+"SendInput", d.plain((*process).sendInput))
	mux.HandleFunc("POST "+processService+"CloseStdin", d.plain((*process).closeStdin))
	mux.HandleFunc("POST "+processService+"Update", d.plain((*process).resize))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if plan.Token != "" && r.Header.Get("X-Access-Token") != plan.Token {
			Refuse(w, http.StatusUnauthorized, "the access token is missing or wrong")
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func connectError(code string, err error) any {
	return map[string]string{"code": code, "message": err.Error()}
}

// plain serves a call whose first field selects a process. do gets the request's second field.
func (d *daemon) plain(do func(*process, proto.Message) error) http.HandlerFunc {
	const plainType = "application/proto"
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.Header.Get("Content-Type") != plainType {
			w.WriteHeader(http.StatusUnsupportedMediaType)
			return
		}
		request := proto.Message(body)
		found, _ := d.processes.Load(int(request.Get(1).Number(1)))
		if p, known := found.(*process); !known {
			reply(w, http.StatusNotFound, connectError("not_found", errors.New("no such process")))
		} else if err := do(p, request.Get(2)); err != nil {
			reply(w, http.StatusInternalServerError, connectError("internal", err))
		} else {
			w.Header().Set("Content-Type", plainType)
		}
	}
}

func (p *process) resize(terminal proto.Message) error {
	if p.tty == nil {
		return errors.New("the process has no terminal")
	}
	return pty.Setsize(p.tty, sizeOf(terminal))
}

func (p *process) sendInput(input proto.Message) (err error) {
	piped, typed := input.Get(1), input.Get(2)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.tty != nil && typed != nil:
		_, err = p.tty.Write(typed)
	case p.stdin != nil && piped != nil:
		_, err = p.stdin.Write(piped)
	default:
		err = errors.New("the process has no such input")
	}
	return err
}

func (p *process) closeStdin(proto.Message) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tty != nil {
		return errors.New("a terminal's input cannot be closed")
	}
	if p.stdin != nil {
		p.stdin.Close()
		p.stdin = nil
	}
	return nil
}

// The kinds of event, and of output.
const (
	startEvent, dataEvent, endEvent, keepAliveEvent = 1, 2, 3, 4
	stdoutData, stderrData, ptyData                 = 1, 2, 3
)

// events is the answer to a Start.
type events struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

// send ignores errors, since a process goes on when nobody listens.
func (e *events) send(message []byte, last bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, _ = e.w.Write(proto.Frame(message, last))
	_ = http.NewResponseController(e.w).Flush()
}

func (e *events) event(kind int, fields proto.Message) {
	e.send(proto.Message{}.With(1, proto.Message{}.With(kind, fields)), false)
}

func (e *events) carry(kind int, from io.Reader) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		e.event(dataEvent, proto.Message{}.With(kind, buffer[:n]))
	}
}

func (d *daemon) start(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Content-Type") != streamType {
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	}
	w.Header().Set("Content-Type", streamType)
	answer := &events{w: w}
	cmd, p, outputs, err := d.spawn(r)
	if err != nil {
		outcome, _ := json.Marshal(map[string]any{"error": connectError("invalid_argument", err)})
		answer.send(outcome, true)
		return
	}
	d.processes.Store(cmd.Process.Pid, p)
	answer.event(startEvent, proto.Message{}.WithNumber(1, uint64(cmd.Process.Pid)))
	answer.event(keepAliveEvent, nil)
	var reading sync.WaitGroup
	for kind, output := range outputs {
		reading.Go(func() { answer.carry(kind, output) })
	}
	reading.Wait()
	_ = cmd.Wait()
	p.tty.Close()
	d.processes.Delete(cmd.Process.Pid)
	code := int64(cmd.ProcessState.ExitCode())
	zigzag := uint64(code<<1 ^ code>>63)
	answer.event(endEvent, proto.Message{}.WithNumber(1, zigzag).With(3, []byte(cmd.ProcessState.String())))
	answer.send([]byte("{}"), true)
}

func (d *daemon) spawn(r *http.Request) (_ *exec.Cmd, _ *process, outputs map[int]io.Reader, _ error) {
	request, _, err := proto.ReadFrame(r.Body)
	if err != nil {
		return nil, nil, nil, err
	}
	config, terminal, wantsStdin := request.Get(1), request.Get(2), request.Get(4) == nil || request.Number(4) != 0
	name, home, uid := userName, "/home/"+userName, d.plan.userID()
	if other, _, named := r.BasicAuth(); other == "root" {
		name, home, uid = other, "/root", 0
	} else if named && other != userName {
		return nil, nil, nil, fmt.Errorf("there is no user %q", other)
	}

	cmd, p := exec.Command(string(config.Get(1))), new(process)
	for _, arg := range config.All(2) {
		if !utf8.Valid(arg) {
			return nil, nil, nil, errors.New("a string must be UTF-8")
		}
		cmd.Args = append(cmd.Args, string(arg))
	}
	cmd.Dir, cmd.Env = string(config.Get(4)), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "USER=" + name, "LOGNAME=" + name}
	if uid != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
	}
	if terminal != nil {
		p.tty, err = pty.StartWithSize(cmd, sizeOf(terminal))
		return cmd, p, map[int]io.Reader{ptyData: p.tty}, err
	}
	if wantsStdin {
		p.stdin, err = cmd.StdinPipe()
	}
	stdout, noStdout := cmd.StdoutPipe()
	stderr, noStderr := cmd.StderrPipe()
	if err = errors.Join(err, noStdout, noStderr); err == nil {
		err = cmd.Start()
	}
	return cmd, p, map[int]io.Reader{stdoutData: stdout, stderrData: stderr}, err
}
