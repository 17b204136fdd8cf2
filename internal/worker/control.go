package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/workspace"
)

// A worker holds lockName while it runs. It holds startLockName from before it takes
// that lock until it has saved its state, since the file is the last worker's until then.
const (
	lockName      = "worker"
	startLockName = "worker-start"
)

// longestStart is how long State waits for a worker that is starting.
const longestStart = 30 * time.Second

// ErrBusy is the cause of a refusal to start or stop a worker because it is at work.
var ErrBusy = errors.New("the worker is running")

// State is what a worker says of itself, or last said.
type State struct {
	Running bool `json:"running"`
	// Killed is set if it ended without recording that it had stopped.
	Killed bool `json:"killed,omitempty"`
	// Stopping is set once it was asked to stop.
	Stopping bool      `json:"stopping,omitempty"`
	PID      int       `json:"pid,omitempty"`
	Root     string    `json:"root,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Settings Settings  `json:"settings,omitzero"`
	Next     time.Time `json:"next,omitzero"`
	// Tick is the one under way, and Current the job that it is at. With
	// maxParallelRun, AlsoCurrent has those that began later and run beside it.
	Tick        *Tick         `json:"tick,omitempty"`
	Current     *project.Job  `json:"current,omitempty"`
	AlsoCurrent []project.Job `json:"alsoCurrent,omitempty"`
	Last        *Tick         `json:"lastTick,omitempty"`
}

// Tick is one round of the lumps.
type Tick struct {
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Error says why some lumps, or all, could not be listed.
	Error   string   `json:"error,omitempty"`
	Results []Result `json:"results"`
}

// id tells a worker from those before it. The PID cannot, since in a container it
// is the same each time.
func (s State) id() string { return strconv.FormatInt(s.Started.UnixNano(), 10) }

// Control reaches the worker of a repository from any process.
type Control struct {
	// Root is the project's, and Repo has its locks and its data.
	Root string
	Repo *workspace.Repo
}

func (c Control) path(name string) string { return filepath.Join(c.Repo.DataDir(), "worker", name) }

// write replaces a file in one step, so that no reader sees half of it.
func (c Control) write(name string, data []byte) error {
	path := c.path(name)
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		return fmt.Errorf("write the worker's %s: %w", name, err)
	}
	return nil
}

func (c Control) save(s State) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return c.write("state.json", data)
}

// claim takes the worker's lock, and saves its first state.
func (c Control) claim(ctx context.Context, s State) (*workspace.Lock, error) {
	starting, err := c.Repo.Lock(ctx, startLockName, "lump worker")
	if err != nil {
		return nil, err
	}
	defer starting.Release()
	lock, err := c.Repo.Lock(ctx, lockName, "lump worker")
	if err != nil {
		return nil, err
	}
	if err := c.save(s); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

// State returns the worker's state. If one is starting, it waits for that.
func (c Control) State() (State, error) {
	for began := time.Now(); time.Since(began) < longestStart; time.Sleep(pollInterval / 10) {
		if s, settled, err := c.read(); settled || err != nil {
			return s, err
		}
	}
	return State{}, fmt.Errorf("%w, and has not finished starting; try again", ErrBusy)
}

// read returns the worker's state, unless one is starting. The lock, not the file,
// says whether it runs.
func (c Control) read() (s State, settled bool, err error) {
	before := c.load()
	running, err := c.Repo.Locked(lockName)
	if err != nil {
		return State{}, false, err
	}
	starting, err := c.Repo.Locked(startLockName)
	s = c.load()
	if err != nil || starting || s.id() != before.id() {
		return State{}, false, err
	}
	s.Killed = s.Running && !running
	s.Running = running
	s.Stopping = running && c.request(s.id()) != ""
	if !running {
		s.PID = 0
		s.Next = time.Time{}
		s.Tick = nil
		s.Current = nil
		s.AlsoCurrent = nil
	}
	return s, true, nil
}

// load returns the zero State if there is no file, or a power cut has damaged it.
func (c Control) load() State {
	data, err := os.ReadFile(c.path("state.json"))
	if err != nil {
		return State{}
	}
	var s State
	if err := json.Unmarshal(data, &s); err != nil {
		return State{}
	}
	return s
}

// Start runs argv, which calls Worker.Run, apart from this process and its
// terminal, and returns once that worker is up.
func (c Control) Start(ctx context.Context, argv []string) (State, error) {
	// The worker cannot log a panic itself, so its stderr goes to the log too.
	log, err := appendToLog(c.logPath())
	if err != nil {
		return State{}, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), argv[0], argv[1:]...)
	cmd.Dir = c.Root
	cmd.Env = proc.Environ()
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return State{}, fmt.Errorf("start the worker: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }() // The worker outlives this process.
	for {
		if s, _, err := c.read(); err != nil || s.PID == cmd.Process.Pid {
			return s, err
		}
		select {
		case <-ended:
			return State{}, fmt.Errorf("the worker ended at once (%s); `lump worker logs` says why", cmd.ProcessState)
		case <-ctx.Done():
			return State{}, errors.Join(context.Cause(ctx), cmd.Process.Signal(syscall.SIGTERM))
		case <-time.After(pollInterval / 10):
		}
	}
}

// Manner is how a worker is to stop.
type Manner string

// The manners of stopping. Wait lets the current lump finish. Force interrupts
// it as Ctrl+C would, so its teardowns run and its commits stay.
const (
	Wait  Manner = "wait"
	Force Manner = "force"
)

// request returns how the worker with this id was asked to stop, or "".
func (c Control) request(id string) Manner {
	for _, manner := range []Manner{Force, Wait} {
		if data, err := os.ReadFile(c.path("stop-" + string(manner))); err == nil && string(data) == id {
			return manner
		}
	}
	return ""
}

// Stop asks the worker that s describes to stop, and waits until it has. If ctx
// ends first, the request stands.
func (c Control) Stop(ctx context.Context, s State, manner Manner) error {
	if err := c.write("stop-"+string(manner), []byte(s.id())); err != nil {
		return err
	}
	for pause(ctx) {
		now, settled, err := c.read()
		hasStopped := settled && (!now.Running || now.id() != s.id())
		if err != nil || hasStopped {
			return err
		}
	}
	return context.Cause(ctx)
}
