//go:build integration

package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// bin holds lump and lump-fleet, and common is the server of the tests that leave it alone.
var (
	bin    string
	common *server
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	bin, err = os.MkdirTemp("", "lump-fleet-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, ".", "../lump").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	common = &server{home: bin}
	if err := common.start(); err != nil {
		return err
	}
	defer common.kill()
	m.Run()
	return nil
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// server is `temporal server start-dev`. With a database it can be started again.
type server struct {
	home, address, database string
	cmd                     *exec.Cmd
}

func (s *server) start() (err error) {
	if s.address == "" {
		s.address, err = freeAddress()
		if err != nil {
			return err
		}
	}
	ip, port, _ := net.SplitHostPort(s.address)
	s.cmd = s.command("server", "start-dev", "--headless", "--ip", ip, "--port", port)
	if s.database != "" {
		s.cmd.Args = append(s.cmd.Args, "--db-filename", s.database)
	}
	if err := s.cmd.Start(); err != nil {
		return fmt.Errorf("%w; .ci/install/temporal.sh installs it", err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		err = s.command("workflow", "count", "--address", s.address).Run()
		if err == nil {
			return nil
		}
	}
	s.kill()
	return fmt.Errorf("the Temporal server did not come up: %w", err)
}

func (s *server) command(args ...string) *exec.Cmd {
	cmd := exec.Command("temporal", args...)
	cmd.Env = []string{"HOME=" + s.home}
	return cmd
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// site is a remote, the user's checkout of it with a lump named job, and workers.
// Steps find a folder that all of them share in $OUT.
type site struct {
	t                      testing.TB
	server                 *server
	dir, repo, remote, out string
	env                    []string
}

func newSite(t testing.TB, on *server, lump string, files ...string) *site {
	t.Helper()
	dir := t.TempDir()
	s := &site{t: t, server: on, dir: dir, repo: filepath.Join(dir, "repo"), remote: filepath.Join(dir, "remote.git"), out: filepath.Join(dir, "out")}
	s.write("../out/calls", "")
	s.write(".lump/lumps/job.yaml", lump)
	for pair := range slices.Chunk(files, 2) {
		s.write(pair[0], pair[1])
	}
	s.git("init", "-q", "--bare", "-b", "main", s.remote)
	s.git("init", "-q", "-b", "main")
	s.git("remote", "add", "origin", s.remote)
	s.push()
	return s
}

func (s *site) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.repo, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.check(os.WriteFile(path, []byte(content), 0o755))
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) push() {
	s.git("add", "-A")
	s.git("commit", "-qm", "Start")
	s.git("push", "-q", "origin", "main")
}

func (s *site) git(args ...string) string {
	s.t.Helper()
	return s.start("user", "git", args...).exits(0).stdout.String()
}

// process is a program that a test started.
type process struct {
	site           *site
	cmd            *exec.Cmd
	stdout, output buffer
	ended          chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
	also *buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.also != nil {
		_, _ = b.also.Write(p)
	}
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// start runs a program as on a machine of its own, which has its own home.
func (s *site) start(machine, program string, args ...string) *process {
	s.t.Helper()
	if strings.HasPrefix(program, "lump") {
		program = filepath.Join(bin, program)
	}
	p := &process{site: s, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	p.stdout.also = &p.output
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = s.repo, &p.stdout, &p.output, time.Second
	p.cmd.Env = []string{
		"PATH=" + filepath.Join(s.dir, "bin") + ":" + os.Getenv("PATH"), "HOME=" + filepath.Join(s.dir, machine), "OUT=" + s.out, "MACHINE=" + machine,
		"TEMPORAL_ADDRESS=" + s.server.address, "DEPLOY_TOKEN=private-token", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=lump", "GIT_AUTHOR_EMAIL=lump@localhost", "GIT_COMMITTER_NAME=lump", "GIT_COMMITTER_EMAIL=lump@localhost",
	}
	p.cmd.Env = append(p.cmd.Env, s.env...)
	s.check(p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()
	s.t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		if s.t.Failed() && program != "git" {
			text := p.output.String()
			s.t.Logf("%s: %s\n%s", machine, args, text[max(0, len(text)-3000):])
		}
	})
	return p
}

func (s *site) fleet(args ...string) *process { return s.start("user", "lump-fleet", args...) }

// worker starts a worker on a machine, and returns when it is ready.
func (s *site) worker(machine string, args ...string) *process {
	s.t.Helper()
	return s.start(machine, "lump-fleet", append([]string{"worker", s.remote}, args...)...).says("serving")
}

// signal returns when the signal has ended the process.
func (p *process) signal(sig syscall.Signal) *process {
	_ = p.cmd.Process.Signal(sig)
	<-p.ended
	return p
}

// exits waits for the exit code, and for output that matches each pattern.
func (p *process) exits(code int, patterns ...string) *process {
	p.site.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(3 * time.Minute):
		p.site.t.Fatalf("%s does not end", p.cmd.Args)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.site.t.Fatalf("%s gave exit code %d, want %d:\n%.2000s", p.cmd.Args, got, code, p.output.String())
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.output.String()) {
			p.site.t.Fatalf("%s did not print %q", p.cmd.Args, pattern)
		}
	}
	return p
}

func (p *process) says(text string) *process {
	p.site.t.Helper()
	p.site.await(text, func() bool { return strings.Contains(p.output.String(), text) })
	return p
}

func (s *site) await(what string, happened func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// words returns the words of a file in $OUT, once it has any.
func (s *site) words(name string) (words []string) {
	s.t.Helper()
	s.await(name, func() bool {
		content, _ := os.ReadFile(filepath.Join(s.out, name))
		words = strings.Fields(string(content))
		return len(words) > 0
	})
	return words
}

func (s *site) equal(what string, got []string, want string) {
	s.t.Helper()
	if strings.Join(slices.Sorted(slices.Values(got)), " ") != want {
		s.t.Fatalf("%s: %v, want %s", what, got, want)
	}
}

// wantCalls checks which contexts the agent was called for, in $OUT/calls.
func (s *site) wantCalls(want string) {
	s.t.Helper()
	s.equal("calls", s.words("calls"), want)
}

// wantMarkers checks the markers on the remote's branches.
func (s *site) wantMarkers(want string) {
	s.t.Helper()
	subjects := s.git("-C", s.remote, "log", "--branches", "--format=%s", "--grep=^LUMP: job - ")
	s.equal("markers", strings.Fields(strings.ReplaceAll(subjects, "LUMP: job - ", "")), want)
}

// history returns the events of the latest run, as Temporal's own program exports them.
func (s *site) history() []byte {
	s.t.Helper()
	id := regexp.MustCompile(`"workflow":"(.*?)"`).FindStringSubmatch(s.fleet("status", "job", "--json").exits(0).stdout.String())
	out, err := s.server.command("workflow", "show", "--address", s.server.address, "--workflow-id", id[1], "--output", "json").Output()
	s.check(err)
	return out
}
