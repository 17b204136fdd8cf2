package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
)

// keyVariable holds the key of an endpoint that needs one.
const keyVariable = "LUMP_ENDPOINT_KEY"

// launch is the command line of one turn, and what a preset makes it from.
type launch struct {
	call                     *steps.Call
	chats                    *chats
	model, endpoint, session string
	args                     []string // the user's
	permissions              map[string]any
	asLumpcode               bool
	inherited                []string // the step's environment

	argv, env []string
	gate      *gate
	usageFile string
}

// permissionKeys returns those of all presets, since one lump may use several.
func permissionKeys() []string {
	var keys []string
	for _, p := range Presets() {
		keys = append(keys, p.permissions...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (c command) launch(call *steps.Call, chats *chats, session string) (_ *launch, err error) {
	l := &launch{
		call:     call,
		chats:    chats,
		session:  session,
		model:    cmp.Or(text(call.Variables["model"]), c.config.Model, text(call.Run.Variables["model"])),
		endpoint: strings.TrimRight(c.config.Endpoint, "/"),
	}
	if l.endpoint != "" && l.model == "" && c.preset.endpoint == endpointWithModel {
		return nil, fmt.Errorf(`%w: with an "endpoint" it needs a "model"`, steps.ErrCannotRun)
	}
	l.permissions, err = permissions(call)
	if err != nil {
		return nil, err
	}
	l.inherited, err = call.Environment()
	if err != nil {
		return nil, err
	}
	l.args, err = expandAll(call, c.config.Args)
	if err != nil {
		return nil, err
	}
	if c.config.Lumpcode != nil {
		if err := c.config.Lumpcode.apply(l, c.preset); err != nil {
			return nil, err
		}
	}
	l.argv, err = expandAll(call, c.config.Wrap)
	if err != nil {
		return nil, err
	}
	l.add(c.preset.Program)
	if l.isSandboxed() {
		l.passKeys(c.preset.needs.services)
	}
	return l, c.preset.start(l)
}

func expandAll(call *steps.Call, texts []string) (expanded []string, err error) {
	expanded = make([]string, len(texts))
	for i, text := range texts {
		if expanded[i], err = call.Expand(text); err != nil {
			return nil, err
		}
	}
	return expanded, nil
}

// variable returns that of the step, or else that of the lump.
func variable(call *steps.Call, name string) any {
	if value := call.Variables[name]; value != nil {
		return value
	}
	return call.Run.Variables[name]
}

func permissions(call *steps.Call) (map[string]any, error) {
	value := variable(call, "agentPermissions")
	set, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, errors.New("agentPermissions must be a mapping, such as {permissionMode: plan}")
	}
	// Ignoring a misspelt key would leave the agent without a restriction that the
	// user believes it has.
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if !slices.Contains(permissionKeys(), key) {
			return nil, fmt.Errorf("agentPermissions has the unknown key %q; the keys are %s", key, strings.Join(permissionKeys(), ", "))
		}
	}
	return set, nil
}

func (l *launch) add(args ...string) { l.argv = append(l.argv, args...) }

// userPasses reports whether the user's arguments have one of the flags.
func (l *launch) userPasses(flags ...string) bool {
	return slices.ContainsFunc(l.args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// option adds a flag that has a value, unless the user passes it or one of its synonyms.
func (l *launch) option(flag, value string, synonyms ...string) {
	if value != "" && !l.userPasses(append(synonyms, flag)...) {
		l.add(flag + "=" + value)
	}
}

// each adds a flag once for every value of a permission.
func (l *launch) each(flag, permission string) {
	for _, value := range texts(l.permissions[permission]) {
		l.add(flag + "=" + value)
	}
}

func (l *launch) setenv(name, value string) { l.env = append(l.env, name+"="+value) }

func (l *launch) getenv(name string) string {
	for _, entry := range slices.Backward(l.inherited) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// setKey gives the endpoint's key to the program, in the variable that it reads.
// A local server takes any key, and the placeholder keeps the program from
// sending it the user's login.
func (l *launch) setKey(name string) {
	l.setenv(name, cmp.Or(l.getenv(keyVariable), l.getenv(name), "none"))
}

func text(value any) string { return template.Text(value) }

func isTrue(value any) bool { return text(value) == "true" }

// texts reads a list, or one value as a list of one.
func texts(value any) []string {
	switch value := value.(type) {
	case nil:
		return nil
	case []string:
		return value
	case []any:
		list := make([]string, len(value))
		for i, item := range value {
			list[i] = text(item)
		}
		return list
	}
	return []string{text(value)}
}

// gate lets the first start of a program get going before any other begins.
type gate struct {
	first  sync.Once
	opened chan struct{}
}

// enter waits for its turn. The caller calls started, at least once, when the
// program is up or has ended. A nil gate is open.
func (g *gate) enter(ctx context.Context) (started func(), err error) {
	if g == nil {
		return func() {}, nil
	}
	g.first.Do(func() {
		g.opened = make(chan struct{})
		started = sync.OnceFunc(func() { close(g.opened) })
	})
	if started != nil {
		return started, nil
	}
	select {
	case <-g.opened:
		return func() {}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
