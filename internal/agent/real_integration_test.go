//go:build integration && linux

package agent

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lump/lump/internal/agent/modeltest"
	"github.com/lump/lump/steps"
)

// isolated holds the path of lump in the copy of this test that has no network.
const isolated = "LUMP_TEST_ISOLATED"

// TestRealPrograms runs itself again in a network namespace that has only
// loopback, so that no agent can reach anything but the scripted model. The agents have
// a scratch home, with telemetry and updates off. To run it alone:
//
//	export TOOLS=~/.cache/lump-tools
//	.ci/install/agents.sh
//	PATH=$TOOLS/bin:$PATH go test -tags integration ./internal/agent
func TestRealPrograms(t *testing.T) {
	lump := os.Getenv(isolated)
	if lump == "" {
		lump = filepath.Join(t.TempDir(), "lump")
		output(t, exec.CommandContext(t.Context(), "go", "build", "-o", lump, "../../cmd/lump"))
		args := []string{"--net", os.Args[0], "-test.v", "-test.run=" + onlyThisTest()}
		if os.Geteuid() != 0 {
			args = append([]string{"--map-root-user"}, args...)
		}
		inner := exec.CommandContext(t.Context(), "unshare", args...)
		inner.Env = append(os.Environ(), isolated+"="+lump)
		t.Log(output(t, inner))
		return
	}
	raiseLoopback(t)
	for _, name := range recorded {
		t.Run(name+"/fixes", func(t *testing.T) { fixesWhatTheVerifierFinds(t, lump, name, "") })
		t.Run(name+"/sandbox", func(t *testing.T) { fixesWhatTheVerifierFinds(t, lump, name, "sandbox: true") })
		t.Run(name+"/offline", func(t *testing.T) { fixesWhatTheVerifierFinds(t, lump, name, "sandbox: {network: none}") })
		t.Run(name+"/loops", func(t *testing.T) { isStoppedInALoop(t, lump, name) })
	}
	for _, signIn := range expiredSignIns() {
		t.Run(signIn.agent+"/renews", func(t *testing.T) { signIn.check(t, lump) })
	}
	for _, fault := range faults(time.Now()) {
		t.Run(fault.agent+"/"+fault.name, func(t *testing.T) { fault.check(t, lump) })
	}
}

// onlyThisTest returns the pattern of TestRealPrograms, with the subtests that -run selects.
func onlyThisTest() string {
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	return "^TestRealPrograms$/" + subtests
}

func fixesWhatTheVerifierFinds(t *testing.T, lump, name, settings string) {
	p := newProject(t, name, `
  - retryUntilGreen:
      steps: [Write the answer.]
      verify: grep -q right answer.txt || { echo "found $(cat answer.txt)"; exit 1; }
`+settings,
		modeltest.Reply{Shell: "echo wrong > answer.txt; touch ~/escaped || true"}, modeltest.Reply{Text: "First try."},
		modeltest.Reply{Shell: "echo right > answer.txt"}, modeltest.Reply{Text: "Second try."})
	events := p.run(lump, "run", "job", "--json")

	requests := p.model.Requests()
	if len(requests) != 4 || !strings.Contains(requests[2], "found wrong") || !strings.Contains(requests[2], "First try.") {
		t.Errorf("of %d requests, the third must have the failure and the first turn's answer", len(requests))
	}
	if got := p.run("git", "log", "--format=%s", "--name-only", "main..lump/job/a"); got != "LUMP: job - a\n\nanswer.txt\n" {
		t.Errorf("the branch holds:\n%s", got)
	}
	if got := p.run("git", "show", "lump/job/a:answer.txt"); got != "right\n" {
		t.Errorf("answer.txt holds %q", got)
	}
	if _, err := os.Stat(filepath.Join(p.dir, "../home/escaped")); settings != "" && err == nil {
		t.Error("the agent wrote outside its sandbox")
	}
	input, out := p.model.Tokens()
	if got := spent(t, events); got.InputTokens != input || got.OutputTokens != out {
		t.Errorf("lump reports %+v; the server sent %d in and %d out", got, input, out)
	}
}

// The model repeats one call for ever, so the run ends only if lump cuts the
// turn. The second turn must know the task, whether or not the session survived.
func isStoppedInALoop(t *testing.T, lump, name string) {
	p := newProject(t, name, `
  - micromanage:
      task: Write the answer.
      verify: if [ -e checked ]; then echo DONE; else touch checked; echo FOLLOWUP:Go on.; fi`,
		modeltest.Reply{Shell: "sleep 0.3; echo the same"})
	p.run(lump, "run", "job")
	requests := p.model.Requests()
	last := requests[len(requests)-1]
	if len(requests) > 10 || !strings.Contains(last, "different approach") || !strings.Contains(last, "Write the answer.") {
		t.Errorf("after %d requests, the last must have the task and the order to change approach", len(requests))
	}
}

// spent returns the usage in the last event of a run.
func spent(t *testing.T, events string) steps.Usage {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(events), "\n")
	var last struct{ Summary struct{ Usage steps.Usage } }
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil {
		t.Fatal(err)
	}
	return last.Summary.Usage
}

// project is a repository with one lump, and a home in which the agent calls no one.
type project struct {
	t     *testing.T
	dir   string
	env   []string
	model *modeltest.Server
}

func newProject(t *testing.T, agent, stepList string, script ...modeltest.Reply) *project {
	t.Helper()
	root := folderInCache(t)
	p := &project{t: t, dir: filepath.Join(root, "repo"), model: modeltest.Start(script...)}
	t.Cleanup(p.model.Close)
	p.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(root, "home"), "DO_NOT_TRACK=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"COPILOT_AUTO_UPDATE=false", "COPILOT_OFFLINE=true", "GEMINI_TELEMETRY_ENABLED=false",
	}
	model, endpoint := "scripted", p.model.URL+"/v1"
	if agent == "gemini" {
		model, endpoint = "gemini-2.5-pro", p.model.URL
	}
	for path, content := range map[string]string{
		"home/.gitconfig":         "[user]\nname = Test\nemail = test@example.com\n",
		"home/.codex/config.toml": "check_for_update_on_startup = false\n[analytics]\nenabled = false\n",
		"home/.gemini/settings.json": `{"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false},
			"security": {"auth": {"selectedType": "gemini-api-key"}}}`,
		"repo/.lump/lumps/job.yaml": fmt.Sprintf(
			"contexts: [a]\ntimeout: 3m\ncommand: it\ncommands:\n  it: {agent: %s, model: %s, endpoint: %q}\nsteps:%s\n", agent, model, endpoint, stepList),
	} {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p.run("sh", "-c", "git init -q -b main && git add . && git commit -qm start")
	return p
}

// folderInCache stands in for t.TempDir. Codex puts its sandbox's helper in its home,
// and refuses to if that is in the system's temporary folder.
func folderInCache(t *testing.T) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err == nil {
		err = os.MkdirAll(cache, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp(cache, "lump-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (p *project) run(program string, args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir = p.dir
	cmd.Env = p.env
	return output(p.t, cmd)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func raiseLoopback(t *testing.T) {
	t.Helper()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		t.Fatal(err)
	}
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		t.Fatal(err)
	}
}
