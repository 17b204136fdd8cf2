// Package agent drives the command-line programs of coding agents as
// steps.Command. A preset knows one program: how to start a turn, and how to read
// the events that it prints.
//
// Start at New. Each program has a file of its own, and turn.go holds what they share.
package agent

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	"github.com/lump/lump/steps"
)

// Preset describes an agent that lump can drive.
type Preset struct {
	Name    string
	Aliases []string
	// Program is looked up on PATH, and Install is the command that installs it.
	Program, Install string
	// Untested marks a preset that follows the agent's documentation and has never been run.
	Untested bool

	signIn      string // what the user does about a sign-in failure
	endpoint    endpointSupport
	needs       needs
	usd, tokens bool // what the program reports
	// permissions are the keys of agentPermissions that it reads.
	permissions []string
	// start fills in the command line of a turn.
	start func(*launch) error
	// read takes one event, and reports whether it knows its type. With none, the output is plain text.
	read func(t *turn, kind string, line []byte) bool
	// signs are the types of event by which a Transcript knows the program. One that
	// ends in a dot stands for all types that start with it.
	signs []string
	// end, if not nil, sees the finished process.
	end func(t *turn, l *launch, process steps.Result)
}

type endpointSupport int

const (
	noEndpoint endpointSupport = iota
	anyEndpoint
	endpointWithModel
)

// Presets lists the presets, the likeliest choice first.
func Presets() []Preset {
	return []Preset{claude(), codex(), opencode(), gemini(), copilot(), cursor(), aider()}
}

// Find returns the preset with a name or an alias.
func Find(name string) (Preset, bool) {
	for _, p := range Presets() {
		if p.Name == name || slices.Contains(p.Aliases, name) {
			return p, true
		}
	}
	return Preset{}, false
}

// Installed reports whether the preset's program is on PATH.
func (p Preset) Installed() bool {
	_, err := exec.LookPath(p.Program)
	return err == nil
}

func (p Preset) missing() error {
	return fmt.Errorf("%w %s: it is not on PATH; install it with: %s", steps.ErrCannotRun, p.Program, p.Install)
}

// Config is a preset with the user's settings.
type Config struct {
	// Agent is the name of a preset.
	Agent string
	// Model gives way to a step's variable "model", and overrides the lump's.
	Model string
	// Args are added to the command line, and replace lump's own flags of the
	// same name. They may hold placeholders.
	Args []string
	// Endpoint is the URL of another server for the model.
	Endpoint string
	// Wrap is a program and its arguments that start the preset's own. They may hold placeholders.
	Wrap []string
	// Lumpcode, if not nil, runs the preset as Lumpcode does.
	Lumpcode *Lumpcode
}

// New returns the command that a Config describes.
func New(config Config) (steps.Definition, error) {
	p, ok := Find(config.Agent)
	if !ok {
		var names []string
		for _, p := range Presets() {
			names = append(names, p.Name)
		}
		return steps.Definition{}, fmt.Errorf("there is no agent named %q; use one of %s", config.Agent, strings.Join(names, ", "))
	}
	if config.Endpoint != "" {
		if p.endpoint == noEndpoint {
			return steps.Definition{}, fmt.Errorf(`%s cannot use another "endpoint"`, p.Name)
		}
		if !isHTTPURL(config.Endpoint) {
			return steps.Definition{}, fmt.Errorf(`"endpoint" of %s must be a URL, such as http://localhost:11434/v1`, p.Name)
		}
	}
	return steps.Definition{
		Command: command{p, config},
		Check: func(context.Context) error {
			if len(config.Wrap) > 0 {
				return checkWrapper(config.Wrap[0])
			}
			if !p.Installed() {
				return p.missing()
			}
			return nil
		},
		// A program works out cost from the prices of the models that it knows. Behind
		// an endpoint that needs a model named, it does not know the price.
		ReportsUSD:    p.usd && (config.Endpoint == "" || p.endpoint != endpointWithModel),
		ReportsTokens: p.tokens,
	}, nil
}

// IsPreset reports whether New made a command.
func IsPreset(c steps.Command) bool {
	_, ok := c.(command)
	return ok
}

// checkWrapper looks only for the wrapper, since the agent may be installed inside it alone.
func checkWrapper(program string) error {
	// A path or a placeholder means something only in a workspace.
	if _, err := exec.LookPath(program); err != nil && !strings.ContainsAny(program, "/{") {
		return fmt.Errorf(`%w %s: it is not on PATH; install it, or change "wrap"`, steps.ErrCannotRun, program)
	}
	return nil
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
