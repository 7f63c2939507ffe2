package standin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

const (
	envdPort          = "49983"
	blueprintVariable = "BATON_STANDIN_MACHINE"
	// listenerFD is where a machine finds its socket, which belongs to the host's network.
	listenerFD = 3
)

var silent = log.New(io.Discard, "", 0)

// A blueprint tells a new process what machine to be.
type blueprint struct {
	Root, Envd, Token string
	Furnished         bool
	// OneUser means that the namespace has only root, since the tests do not run as the real one.
	OneUser bool
}

// A machine is the service's handle on a sandbox's namespaces.
type machine struct {
	http.Handler
	init      *exec.Cmd
	transport *http.Transport

	mu    sync.Mutex
	conns []net.Conn
}

// boot starts this program again as a machine. Above it is a sh, which as the first process takes in orphans.
func boot(plan blueprint) (*machine, error) {
	plan.OneUser = os.Geteuid() != 0
	encoded, err := json.Marshal(plan)
	self, missing := os.Executable()
	if err := errors.Join(err, missing); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()

	m := &machine{init: exec.Command("/bin/sh", "-c", `"$0"; exit`, self)}
	m.init.Env = []string{blueprintVariable + "=" + string(encoded), "PATH=/usr/local/bin:/usr/bin:/bin"}
	m.init.Dir, m.init.ExtraFiles, m.init.Stderr, m.init.SysProcAttr = "/", []*os.File{socket}, os.Stderr, namespaces(plan.OneUser)
	if _, err := m.init.StdinPipe(); err != nil { // Its end tells the machine that the service has died.
		return nil, err
	}
	if err := m.init.Start(); err != nil {
		return nil, err
	}
	m.transport = &http.Transport{DialContext: m.dial, MaxIdleConnsPerHost: 8}
	m.Handler = proxyTo(listener.Addr().String(), m.transport)
	return m, nil
}

func (m *machine) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.conns = append(m.conns, conn)
	}
	return conn, err
}

func (m *machine) cutOff() {
	m.transport.CloseIdleConnections()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, conn := range m.conns {
		conn.Close()
	}
	m.conns = nil
}

// kill returns once every process in the machine has ended.
func (m *machine) kill() {
	_ = m.init.Process.Kill()
	_ = m.init.Wait()
	m.cutOff()
}

// Unavailable returns why this host can have no machines, if it cannot.
func Unavailable() error {
	trial := exec.Command("/bin/sh", "-c", ":")
	if trial.SysProcAttr = namespaces(os.Geteuid() != 0); trial.SysProcAttr == nil {
		return errors.New("the stand-in for E2B needs Linux")
	}
	if err := trial.Run(); err != nil {
		return fmt.Errorf("the stand-in for E2B needs namespaces: %w", err)
	}
	return nil
}

// BecomeMachine never returns in a process that a [Service] has started. In any other it does nothing.
func BecomeMachine() {
	var plan blueprint
	if json.Unmarshal([]byte(os.Getenv(blueprintVariable)), &plan) != nil {
		return
	}
	// Started with & or nohup, it would ignore these, and so would every command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	log.Fatal("a machine of the stand-in for E2B: ", serveAsMachine(plan))
}

func serveAsMachine(plan blueprint) error {
	socket := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(socket)
	if err := cmp.Or(err, socket.Close()); err != nil {
		return err
	}
	if err := enterRoot(plan); err != nil {
		return err
	}
	handler := newDaemon(plan)
	if plan.Envd != "" {
		if handler, err = startEnvd(plan.Token); err != nil {
			return err
		}
	}
	return (&http.Server{Handler: handler, ErrorLog: silent}).Serve(listener)
}
