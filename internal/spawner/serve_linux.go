package spawner

import (
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lump/lump/internal/proc"
)

// listenerFD is where the server finds its socket.
const listenerFD = 3

// server is the first process of a sandbox.
type server struct {
	// mu guards waiting. While it is held, no process is reaped.
	mu      sync.Mutex
	waiting map[int]chan<- syscall.WaitStatus
}

// serve answers requests until stdin ends.
func serve() error {
	// The requests hold the agents' keys, so no step may look into this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	file := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	s := &server{waiting: map[int]chan<- syscall.WaitStatus{}}
	// All signals are caught, so that a step's `pkill` cannot end the sandbox. The
	// kernel keeps KILL and STOP from a first process by itself.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals)
	go func() {
		for range signals {
			s.reap()
		}
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = listener.Close()
	}()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		go s.answer(conn.(*net.UnixConn))
	}
}

// reap collects every process that has ended, those that lost their parent too.
func (s *server) reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if ended, ok := s.waiting[pid]; ok {
			ended <- status
			delete(s.waiting, pid)
		}
	}
}

// answer drops the errors of sending, since they mean that no one is left to tell.
func (s *server) answer(conn *net.UnixConn) {
	defer conn.Close()
	r, streams, err := receive[request](conn)
	switch {
	case err != nil:
		closeAll(streams)
	case len(r.Argv) > 0:
		s.run(conn, r, streams)
	case r.Listen != "":
		sendListener(conn, r.Listen)
	default:
		_ = send(conn, reply{})
	}
}

func sendListener(conn *net.UnixConn, address string) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		_ = send(conn, failed(err))
		return
	}
	defer listener.Close()
	if raw, err := listener.(*net.TCPListener).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = send(conn, reply{}, int(fd)) })
	}
}

func (s *server) run(conn *net.UnixConn, r request, streams []int) {
	ended := make(chan syscall.WaitStatus, 1)
	pid := s.start(conn, r, streams, ended)
	if pid == 0 {
		return
	}
	if r.Tied {
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		}()
	}
	_ = send(conn, reply{Status: <-ended})
}

// start returns the new process's ID, or 0 once it has told the client of a failure.
func (s *server) start(conn *net.UnixConn, r request, streams []int, ended chan<- syscall.WaitStatus) int {
	defer closeAll(streams)
	path, found := proc.LookPath(r.Argv[0], r.Dir, r.Env)
	if !found {
		_ = send(conn, reply{NotOnPath: true})
		return 0
	}
	handle := -1
	attributes := &syscall.ProcAttr{Dir: r.Dir, Env: r.Env, Sys: &syscall.SysProcAttr{Setsid: true, PidFD: &handle}}
	for _, fd := range streams {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	// A process that is reaped loses its ID, so the lock is held until the client has read that.
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, err := syscall.ForkExec(path, r.Argv, attributes)
	if err != nil {
		_ = send(conn, failed(err))
		return 0
	}
	defer closeAll([]int{handle})
	if err = send(conn, reply{}, handle); err == nil {
		_, _, err = receive[request](conn)
	}
	if err != nil {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		return 0
	}
	s.waiting[pid] = ended
	return pid
}

func failed(err error) reply {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = syscall.EINVAL
	}
	return reply{Errno: errno}
}
