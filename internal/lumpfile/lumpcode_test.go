package lumpfile

import (
	"strings"
	"testing"
)

// loadConfig loads a Lumpcode lump with more files, and returns its warnings too.
func loadConfig(t *testing.T, config string, files ...string) (_ *Loaded, warnings []string, _ error) {
	t.Helper()
	p, err := LoadProject(project(t, append(files, ".lumpcode/lumps/l/config.ts", config)...))
	if err != nil {
		return nil, nil, err
	}
	p.Warn = func(message string) { warnings = append(warnings, message) }
	loaded, err := Load(t.Context(), p, "l", Overrides{})
	return loaded, warnings, err
}

func TestLumpcodeKeysAreFollowedWarnedOfOrRefused(t *testing.T) {
	const base = "contextListJson: {}, command: 'claude-code', "
	for _, tc := range []struct{ keys, local, warning, refusal string }{
		{keys: "prompt: 'p', timeoutMillis: 1000, keepHistory: true, writeTranscripts: true"},
		{keys: "prompt: 'p'", local: `{"disabled": true, "maxParallelRun": 2, "refreshCommand": "make", "logRetention": false}`},
		{keys: "prompt: 'p'", local: `{"logRetention": {"maxAgeDays": 3}}`, warning: `local.json:1:18: "logRetention" has no effect`},
		{keys: "prompt: 'p', writeTranscripts: false", warning: `"writeTranscripts" has no effect`},
		{keys: "prompt: 'p', contextOptionsFn() {}", warning: `"contextOptionsFn" has no effect`},
		{keys: "prompt: 'p', maximumNumberOfConcurrentBranches: 0", warning: "is 0, which disables the lump"},
		{keys: "prompt: 'p', maximumNumberOfConcurrentBranches: 1", local: `{"maximumNumberOfConcurrentBranches": 0}`},
		{keys: "steps: [{command: './tool.js'}]", warning: `does not call the export "presentOutput"`},
		{keys: "prompt: 'p'", local: `{"maxParallelRun": "two"}`, refusal: `"maxParallelRun" is "two"`},
		{keys: "workflow() {}", refusal: `"workflow" belongs to an interface`},
		{keys: "steps: [{workflow() {}}]", refusal: `"workflow" belongs to an interface`},
		{keys: "steps: [{promptTemplate: 'p', retries: 2}]", refusal: `unknown key "retries" in a step`},
	} {
		files := []string{".lumpcode/lumps/l/tool.js", "export function command() {}\nexport function presentOutput() {}"}
		if tc.local != "" {
			files = append(files, ".lumpcode/local.json", tc.local)
		}
		_, warnings, err := loadConfig(t, "export default {"+base+tc.keys+"}", files...)
		checkSaid(t, tc.keys+tc.local, warnings, err, tc.warning, tc.refusal)
	}
}

func TestRecipeKeysAreFollowedWarnedOfOrRefused(t *testing.T) {
	const prelude = `import * as r from '@lumpcode/recipes'
		const base = { configUrl: import.meta.url, command: 'claude-code' }
		const staged = (stage) => r.backlog({ ...base, stages: { a: stage }, resolveItem: () => ({ stage: 'a' }) })
		const loop = (options) => ({ command: 'claude-code', contextListJson: {}, steps: r.retryUntilGreen({ steps: ['p'], ...options }) })
		export default `
	for _, tc := range []struct{ config, warning, refusal string }{
		{config: "staged({ steps: ['p'], completion: 'moveToDone' })"},
		{config: "staged({ completion: 'moveToDone' })"},
		{config: "staged({ steps: ['p'], model: 'm' })", warning: `config.ts:3:31: the stage "a": "model" has no effect`},
		{config: "staged({ steps: ['p'], completion: 'done' })", warning: `"completion" is "done"`},
		{config: "staged({ step: ['p'], completion: 'moveToDone' })", refusal: `no "steps", and the unknown key "step"`},
		{config: "staged({ steps: ['p'], workflow() {} })", refusal: `"workflow" belongs to an interface`},
		{config: "staged(['p'])", refusal: "must be an object"},
		{config: "loop({ pushOnValidationFailure: false })"},
		{config: "loop({ pushOnValidationFailure: true })", warning: "never pushes work whose check has failed"},
		{config: "loop({ check: 'make' })", refusal: `"check" belongs to an interface`},
		{config: "loop({ validate: 'make' })", refusal: `unknown key "validate"`},
		{config: "r.featureBacklog({ ...base, promptFns: { implement() {} } })", warning: `promptFns: "implement" has no effect`},
		{config: "r.featureBacklog({ ...base, prompts: {} })", refusal: `unknown key "prompts"`},
		{config: "r.abstractionBacklog({ ...base, steps: ['p'] })", warning: "the stages of the backlog have no effect"},
		{config: "r.abstractionFinder({ ...base, steps: ['p'], customPrompt: 'q' })", warning: `"customPrompt" has no effect`},
		{config: "r.abstractionFinder({ ...base, postTeardownWorkspaceFn: r.openPrPostTeardown({ provider: 'github', draft: true }) })", warning: `"draft" has no effect`},
	} {
		_, warnings, err := loadConfig(t, prelude+tc.config)
		checkSaid(t, tc.config, warnings, err, tc.warning, tc.refusal)
	}
}

// checkSaid wants no warning or just one, and no mistake or just one.
func checkSaid(t *testing.T, about string, warnings []string, err error, warning, refusal string) {
	t.Helper()
	mistakes := ""
	if err != nil {
		mistakes = err.Error()
	}
	if got := strings.Join(warnings, "\n"); len(warnings) > 1 || !strings.Contains(got, warning) || warning == "" && got != "" {
		t.Errorf("%s\nwarns %q\n want %q", about, warnings, warning)
	}
	if strings.Count(mistakes, ".lumpcode/") > 1 || !strings.Contains(mistakes, refusal) || refusal == "" && err != nil {
		t.Errorf("%s\nfails with %v\n want %q", about, err, refusal)
	}
}

func TestLumpcodeConfigWithNoSourceIsRefused(t *testing.T) {
	_, warnings, err := loadConfig(t, "export default {command: 'claude-code', prompt: 'p'}")
	checkSaid(t, "no source", warnings, err, "", `the config needs "contextListJson"`)
}
