// Package spawner starts processes inside a sandbox that is already running.
//
// Making a sandbox for each step would be slow, and a step could not reach a server
// that an earlier one has left. So a sandbox has a first process, the server, which is
// this same program started again. It takes requests on a socket that only lump can
// see, and gives each child the very streams that lump made for it.
//
// Start at [Launch], then [Spawner.Start].
package spawner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/lump/lump/internal/proc"
)

// The first arguments that make a program one of this package's two helpers.
const (
	// ServeArg makes it the server.
	ServeArg = "__lump_sandbox_serve"
	enterArg = "__lump_sandbox_enter"
)

// The helpers start here and not in a main function, so that every program that
// links the engine has them.
func init() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[1] {
	case ServeArg:
		exit(0, serve())
	case enterArg:
		exit(enter(os.Args[2], os.Args[3:]))
	}
}

func exit(code int, err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "lump's sandbox:", err)
		code = max(code, 1)
	}
	os.Exit(code)
}

// ErrEnded is the cause of a failure to reach the server.
var ErrEnded = errors.New("the sandbox has ended")

// A Spawner is lump's end of a running server. It is safe for concurrent use.
type Spawner struct {
	socket string
	jail   *exec.Cmd
	// lifeline is the server's stdin. The server ends when it closes, as when lump dies.
	lifeline io.Closer
}

// LaunchError is a command line that ended before its server answered.
type LaunchError struct{ Stderr string }

func (e *LaunchError) Error() string { return strings.TrimSpace(e.Stderr) }

// Launch runs a command line that ends in this program and ServeArg, and waits until
// the server answers on a new socket.
func Launch(ctx context.Context, argv []string, socket string) (*Spawner, error) {
	listener, err := listen(socket)
	if err != nil {
		return nil, err
	}
	stderr := &proc.Clip{Head: 2000}
	jail := exec.CommandContext(context.WithoutCancel(ctx), argv[0], argv[1:]...)
	jail.Dir = "/"
	jail.Env = []string{proc.Tag()}
	jail.Stderr = stderr
	jail.ExtraFiles = []*os.File{listener}
	jail.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := jail.StdinPipe()
	if err == nil {
		err = jail.Start()
	}
	// With this copy closed, a jail that fails takes the socket with it.
	_ = listener.Close()
	if err != nil {
		return nil, err
	}
	s := &Spawner{socket: socket, jail: jail, lifeline: lifeline}
	defer context.AfterFunc(ctx, func() { _ = jail.Process.Kill() })()
	conn, _, err := ask(socket, request{})
	if err != nil {
		s.Close()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, &LaunchError{stderr.String()}
	}
	return s, conn.Close()
}

func listen(socket string) (*os.File, error) {
	listener, err := at(socket, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	return listener.File()
}

// Close ends the server and every process of its sandbox, and waits until they are gone.
func (s *Spawner) Close() {
	_ = s.lifeline.Close()
	_ = s.jail.Wait()
}

// ask sends a request, and returns the files of its reply.
func ask(socket string, r request, fds ...int) (*net.UnixConn, []int, error) {
	conn, err := at(socket, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return nil, nil, ErrEnded
	}
	var answer reply
	var files []int
	if err = send(conn, r, fds...); err == nil {
		answer, files, err = receive[reply](conn)
	}
	switch {
	case err != nil:
		err = ErrEnded
	case answer.NotOnPath:
		err = proc.NotOnPath(r.Argv[0])
	case answer.Errno != 0:
		err = answer.Errno
	default:
		return conn, files, nil
	}
	closeAll(files)
	_ = conn.Close()
	return nil, nil, err
}

// Listen returns a TCP listener in the sandbox's network.
func (s *Spawner) Listen(address string) (net.Listener, error) {
	conn, fds, err := ask(s.socket, request{Listen: address})
	if err != nil {
		return nil, fmt.Errorf("listen on %s in the sandbox: %w", address, err)
	}
	defer conn.Close()
	if len(fds) != 1 {
		closeAll(fds)
		return nil, ErrEnded
	}
	file := os.NewFile(uintptr(fds[0]), address)
	defer file.Close()
	return net.FileListener(file)
}

// Start starts a process in the sandbox, in a session of its own.
func (s *Spawner) Start(spec proc.Spec) (proc.Process, error) {
	return start(s.socket, request{Argv: spec.Argv, Env: spec.Env, Dir: spec.Dir}, spec.Streams)
}

func start(socket string, r request, streams [3]*os.File) (proc.Process, error) {
	var fds []int
	for _, stream := range streams {
		fds = append(fds, int(stream.Fd()))
	}
	conn, handles, err := ask(socket, r, fds...)
	if err != nil {
		return proc.Process{}, err
	}
	defer closeAll(handles)
	pid, err := pidOf(handles)
	if err == nil {
		err = send(conn, request{})
	}
	if err != nil {
		_ = conn.Close()
		return proc.Process{}, fmt.Errorf("%w: %s", ErrEnded, err.Error())
	}
	wait := func() (syscall.WaitStatus, error) {
		defer conn.Close()
		end, _, err := receive[reply](conn)
		if err != nil {
			return 0, ErrEnded
		}
		return end.Status, nil
	}
	return proc.Process{ID: pid, Wait: wait}, nil
}

// pidOf returns the ID that a process of the sandbox has outside it. The kernel
// tells it, so the server cannot name a process that is not its own.
func pidOf(handles []int) (int, error) {
	if len(handles) != 1 {
		return 0, errors.New("it sent no handle of the process; it needs Linux 5.5 or later")
	}
	info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", handles[0]))
	if err != nil {
		return 0, err
	}
	_, field, _ := strings.Cut(string(info), "\nPid:")
	var pid int
	if _, err := fmt.Sscan(field, &pid); err != nil || pid <= 1 {
		return 0, errors.New("its process has no ID")
	}
	return pid, nil
}
