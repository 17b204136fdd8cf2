package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// A Place is where children run: on the machine itself, or in a sandbox.
type Place interface {
	// Environ returns the environment that a child inherits there.
	Environ() []string
	// Start starts a process in a session of its own.
	Start(Spec) (Process, error)
}

// Spec is a process to start. Its program is looked up on the PATH of Env.
type Spec struct {
	Argv, Env []string
	Dir       string
	// Streams are stdin, stdout and stderr.
	Streams [3]*os.File
}

// Process is one that has started.
type Process struct {
	// ID is that of the process and of its group, as lump sees them.
	ID   int
	Wait func() (syscall.WaitStatus, error)
}

// machine is the Place with no sandbox.
type machine struct{}

func (machine) Environ() []string { return Environ() }

func (machine) Start(spec Spec) (Process, error) {
	path, found := LookPath(spec.Argv[0], spec.Dir, spec.Env)
	if !found {
		return Process{}, NotOnPath(spec.Argv[0])
	}
	cmd := &exec.Cmd{
		Path:        path,
		Args:        spec.Argv,
		Dir:         spec.Dir,
		Env:         spec.Env,
		Stdin:       spec.Streams[0],
		Stdout:      spec.Streams[1],
		Stderr:      spec.Streams[2],
		SysProcAttr: childAttributes(),
	}
	if err := cmd.Start(); err != nil {
		return Process{}, err
	}
	wait := func() (syscall.WaitStatus, error) {
		err := cmd.Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return exit.Sys().(syscall.WaitStatus), nil
		}
		return 0, err
	}
	return Process{ID: cmd.Process.Pid, Wait: wait}, nil
}

// LookPath searches a child's PATH, where exec.LookPath would search lump's.
func LookPath(name, dir string, env []string) (path string, found bool) {
	if strings.Contains(name, "/") {
		return name, true
	}
	var search string
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		path, err := filepath.Abs(filepath.Join(folder, name))
		if info, _ := os.Stat(path); err == nil && info != nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, true
		}
	}
	return "", false
}

// NotOnPath returns the error for a program that LookPath did not find.
func NotOnPath(name string) error {
	return &ExitError{Code: 127, reason: name + ": command not found; install it or add it to PATH"}
}

// ExitCode returns the code that a shell would give for a status.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
