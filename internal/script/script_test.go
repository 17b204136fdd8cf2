package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/steps"
)

// load writes files into a new project, and returns the exports of the first.
func load(t testing.TB, files ...string) (*Engine, *document.Node, error) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	e := &Engine{Root: root}
	exports, err := e.Import(t.Context(), filepath.Join(root, files[0]))
	return e, exports, err
}

func newRun(t *testing.T, e *Engine) *steps.Run {
	t.Helper()
	run := &steps.Run{ProjectRoot: e.Root, Workspace: e.Root, LumpDir: e.Root, Context: steps.Context{Name: "a"}}
	t.Cleanup(func() { _ = run.Close() })
	return run
}

func prompt(ctx context.Context, run *steps.Run, fn *document.Node) (text string, err error) {
	err = run.Hook(ctx, "test", func(ctx context.Context, call *steps.Call) error {
		text, err = FuncOf(fn).Prompt(ctx, call)
		return err
	})
	return text, err
}

func TestBuiltInModules(t *testing.T) {
	const imports = `import fs, { existsSync } from 'node:fs'; import fsp from 'fs/promises'; import * as path from 'path'; import os from 'os'
		import { fileURLToPath, pathToFileURL } from 'url'; import cp from 'child_process'; import { promisify } from 'util'
		import yaml from 'js-yaml'; import { execAsync, execBinary, shellSingleQuote } from '@lumpcode/core'
		import { readYamlList, getGitCommitMessage, OnlyAType } from '@lumpcode/cli-utils'
		import { where } from './lib/where'; import pad from 'pad'; import data from './data.json'
		const caught = (f: OnlyAType) => { try { f() } catch (e) { return e } }
		const top = await Promise.resolve('awaited')
	`
	for code, want := range map[string]string{
		`[top, pad('x'), data.n, 'import.meta.url']`:                                                                                                  `["awaited"," x",1,"import.meta.url"]`,
		`[import.meta.url, where].map((u) => path.relative('.', fileURLToPath(u)))`:                                                                   `["my lump/f.ts","my lump/lib/where.ts"]`,
		`fs.readFileSync(new URL('./data.json', import.meta.url), 'utf8')`:                                                                            `"{\"n\": 1}"`,
		`(await fsp.mkdir('d/e', {recursive: true}), await fsp.writeFile('d/f', 'é'), fs.appendFileSync('d/f', '!'), String(fs.readFileSync('d/f')))`: `"é!"`,
		`(fs.cpSync('my lump', 'c', {recursive: true}), fs.rmSync('c/f.ts'), fs.readdirSync('c', {recursive: true}))`:                                 `["data.json","lib","lib/where.ts"]`,
		`[existsSync('no'), caught(() => fs.statSync('no')).code, (await fs.promises.stat('.')).isDirectory()]`:                                       `[false,"ENOENT",true]`,
		`[path.join('a/', '../b', 'c.d.ts'), path.parse('/a/b.c').name, path.dirname('a'), path.extname('.rc')]`:                                      `["b/c.d.ts","b",".",""]`,
		`[fileURLToPath(pathToFileURL('/a b#?')), os.EOL, process.cwd() === path.resolve()]`:                                                          `["/a b#?","\n",true]`,
		`[cp.execSync('cat', {input: 'in'}).toString(), caught(() => cp.execFileSync('sh', ['-c', 'exit 3'])).status]`:                                `["in",3]`,
		`[cp.spawnSync('no-such-program').error.code, (await promisify(cp.exec)('echo $A', {env: {A: 1}})).stdout]`:                                   `["ENOENT","1\n"]`,
		`await new Promise((done) => cp.spawn('echo', ['hi']).stdout.on('data', (d) => done(String(d))))`:                                             `"hi\n"`,
		`[(await execAsync('echo ' + shellSingleQuote("a'$b"))).data.stdout, (await execBinary('false', [])).success]`:                                `["a'$b\n",false]`,
		`[yaml.load('b: [1, x]\na: true'), yaml.dump({b: ['007'], a: 1}), await readYamlList('no.yml')]`:                                              `[{"b":[1,"x"],"a":true},"b:\n  - \"007\"\na: 1\n",[]]`,
		`[Buffer.from('hé').toString('base64'), Buffer.from('aMOp', 'base64').toString(), structuredClone({a: [1]})]`:                                 `["aMOp","hé",{"a":[1]}]`,
		`await new Promise((done) => setTimeout(done, 1, getGitCommitMessage({lumpName: 'l', contextName: 'c'})))`:                                    `"LUMP: l - c"`,
	} {
		e, exports, err := load(t,
			"my lump/f.ts", imports+"export default async () => JSON.stringify("+code+")",
			"my lump/lib/where.ts", "export const where: string = import.meta.url",
			"my lump/data.json", `{"n": 1}`,
			"node_modules/pad/index.js", `try { require('optional') } catch {}; module.exports = (s) => ' ' + require('path').basename(s)`)
		if err != nil {
			t.Fatalf("%s: %v", code, err)
		}
		if got, err := prompt(t.Context(), newRun(t, e), exports.Get("default")); err != nil || got != want {
			t.Errorf("%s\ngives %s, %v\n want %s", code, got, err, want)
		}
	}
}

func TestErrorsNameTheSourceLine(t *testing.T) {
	for _, c := range [][2]string{
		{"export default () => {\n  throw new Error('no')\n}", "f.ts:4:9: Error: no"},
		{"export default async () => {\n  await 1\n  null.x\n}", "f.ts:5:8: TypeError"},
		{"export default () => {\n  throw 'text'\n}", "f.ts:4:3: text"},
		{"import fs from 'fs'\nexport default () => fs.readFileSync('no')", "f.ts:4:25: Error: ENOENT"},
		{"import fs from 'fs'\nexport default () => fs.watch('.')", "watch"},
		{"import { watch } from 'fs'\nexport default () => watch", `f.ts:3:10: lump does not implement "watch" of "fs"`},
		{"import * as r from '@lumpcode/recipes'\nexport default () => r.mustSucceed()", `f.ts:4:24: lump does not implement "mustSucceed" of "@lumpcode/recipes"; it belongs to the "workflow" interface`},
		{"import net from 'node:net'\nexport default () => net", `f.ts:3:17: cannot import "node:net"`},
		{"export default async () => {\n  await import('http')\n}", `cannot import "http"`},
		{"import { a } from 'net'\nexport default a", "#!/usr/bin/env node"},
		{"export default () => require('net')", "#!/usr/bin/env node"},
		{"import a from 'absent'\nexport default a", "it is not in node_modules"},
		{"export default () => new Worker('x')", "ReferenceError: Worker is not defined"},
		{"export default () => fetch('ftp://127.0.0.1/')", `f.ts:3:22: TypeError: fetch failed (Error: unsupported protocol scheme "ftp")`},
		{"export default () => ({})", "f.ts:3:16: the function returned a mapping; it must return a string"},
		{"export default function f() {\n  const a = {}; a.a = a; return a\n}", "f.ts:3:16: the value holds itself"},
		{"export default () => new Promise(() => {})", "f.ts:3:16: the function waits for a promise that nothing can settle"},
		{"export default function f() {\n  return f() + 1\n}", "f.ts:4:10: the function calls itself without end"},
		// An interrupt may land on an instruction that has no line. The call around the loop has one.
		{"export default () => {\n  (() => { for (;;) try { Date.now() } catch {} })()\n}", "f.ts:4:"},
		{"export default () => new Promise((done) => setTimeout(done, 1e6))", "f.ts:3:16: timed out"},
		{"import cp from 'child_process'\nexport default () => cp.execSync('sleep 60')", "timed out"},
		{"export default (", "f.ts:3:17: Unexpected end of file"},
		{"throw new Error(import.meta.url.slice(0, 4))", "f.ts:3:7: Error: file"},
	} {
		e, exports, err := load(t, "f.ts", "type T = {\n}\n"+c[0])
		if err == nil {
			run := newRun(t, e)
			run.Timeout = time.Minute
			if strings.Contains(c[1], "timed out") || strings.Contains(c[0], ";;") {
				run.Timeout = 300 * time.Millisecond
			}
			_, err = prompt(t.Context(), run, exports.Get("default"))
		}
		if err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s\ngot  %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestStateIsOneObject(t *testing.T) {
	e, exports, err := load(t, "f.js", `
		const key = Symbol(), mine = { map: new Map([[1, 2]]), fn: () => 'called', gone: 1, list: [], [key]: 'symbol' }
		export const setup = () => ({ contextRunState: mine })
		export const write = ({ contextRunState: s }) => { s.list.push(s.first); delete s.first; throw new Error('late') }
		export const read = ({ contextRunState: s }) => [s === mine, s.map.get(1), s.fn(), s[key], 'gone' in s, s.list, s.child.n + 1].join()`)
	if err != nil {
		t.Fatal(err)
	}
	run := newRun(t, e)
	run.State.Set("first", "go")
	if err := run.Hook(t.Context(), "setup", FuncOf(exports.Get("setup")).Setup()); err != nil {
		t.Fatal(err)
	}
	if _, err := prompt(t.Context(), run, exports.Get("write")); err == nil {
		t.Fatal("write did not throw")
	}
	const want = `{"fn":null,"gone":1,"list":["go"],"map":{}}`
	child := steps.Shell(`cat "$LUMP_STATE_FILE"; echo '{"fn":null,"list":["go"],"map":{},"child":{"n":1}}' > "$LUMP_STATE_FILE"`)
	if result, err := run.Walk(t.Context(), steps.Step{Run: child}); err != nil || result.Output != want {
		t.Errorf("the child saw %s, %v; want %s", result.Output, err, want)
	}
	if got, err := prompt(t.Context(), run, exports.Get("read")); err != nil || got != "true,2,called,symbol,false,go,2" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestContextsShareNothingAndDoNotWait(t *testing.T) {
	e, exports, err := load(t, "f.js", `
		import fs from 'fs'
		let calls = 0
		export const spin = () => { calls++; fs.writeFileSync('spinning', ''); for (;;); }
		export const count = async () => {
			while (!fs.existsSync('spinning')) await new Promise((done) => setTimeout(done, 1))
			return String(++calls)
		}`)
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	spinner, stopped := newRun(t, e), make(chan error)
	go func() {
		_, err := prompt(ctx, spinner, exports.Get("spin"))
		stopped <- err
	}()
	for range 2 {
		if got, err := prompt(t.Context(), newRun(t, e), exports.Get("count")); got != "1" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	interrupt()
	if err := <-stopped; !errors.Is(err, context.Canceled) {
		t.Errorf("the loop ended with %v", err)
	}
	// A teardown must still find the runtime in order.
	if got, err := prompt(t.Context(), spinner, exports.Get("count")); got != "2" || err != nil {
		t.Errorf("after the interrupt: %q, %v", got, err)
	}
}

func TestAFunctionThatTimedOutStaysEnded(t *testing.T) {
	e, exports, err := load(t, "f.js", `import { execAsync } from '@lumpcode/core'
		let resumed = false
		export const slow = async () => { await execAsync('sleep 60'); resumed = true }
		export const next = async () => (await execAsync('true'), String(resumed))`)
	if err != nil {
		t.Fatal(err)
	}
	run := newRun(t, e)
	run.Timeout = 100 * time.Millisecond
	if _, err := prompt(t.Context(), run, exports.Get("slow")); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want a time-out", err)
	}
	run.Timeout = 0
	if got, err := prompt(t.Context(), run, exports.Get("next")); got != "false" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAChildOfAFunctionGetsTheStepsEnvironment(t *testing.T) {
	t.Setenv("COLOUR", "outer")
	e, exports, err := load(t, "f.js", `import { execSync } from 'child_process'
		const show = (options) => execSync('printf %s-%s $LUMP_CONTEXT $COLOUR', options)
		export default () => [show(), show({ env: { ...process.env, COLOUR: 'own' } })].join()`)
	if err != nil {
		t.Fatal(err)
	}
	run := newRun(t, e)
	run.Env = map[string]string{"COLOUR": "lump"}
	if got, err := prompt(t.Context(), run, exports.Get("default")); got != "a-lump,a-own" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPlanStopsASetupThatWrites(t *testing.T) {
	for _, effect := range []string{`fs.writeFileSync('x', '')`, `await fs.promises.mkdir('x')`, `cp.execSync('touch x')`} {
		e, exports, err := load(t, "f.js", `import fs from 'fs'; import cp from 'child_process'
			export default async () => { try { `+effect+` } catch {}; console.log('went on') }`)
		if err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		run := newRun(t, e)
		run.Preview = true
		run.Log = &log
		err = run.Hook(t.Context(), "setup", FuncOf(exports.Get("default")).Setup())
		if _, statErr := os.Stat(filepath.Join(e.Root, "x")); err != nil || statErr == nil || log.Len() > 0 {
			t.Errorf("%s: error %v, file %v, log %q", effect, err, statErr, log.String())
		}
	}
}

type tree []string

func (t tree) Paths() []string { return t }
func (tree) ReadFiles(context.Context, []string, func(string, []byte) error) error {
	return errors.ErrUnsupported
}

func TestCodeBasePathsIsNotCopied(t *testing.T) {
	_, exports, err := load(t, "f.js", `let first
		export default ({ codeBasePath, codeBasePaths }) => {
			if ((first ??= codeBasePaths) !== codeBasePaths || !first.includes(codeBasePath)) throw new Error('a copy')
			return { contextName: String(codeBasePath.isDir), filePathVariableName: 'P' }
		}`)
	if err != nil {
		t.Fatal(err)
	}
	list, err := FuncOf(exports.Get("default")).ContextMatch(t.Context(), contexts.Input{Tree: tree{"a/b/c", "a/d"}})
	if got := fmt.Sprint(list); err != nil || got != "[{true map[P:a/b] 0 [] a } {false map[P:a/d] 0 [] a/b/c }]" {
		t.Errorf("got %s, %v", got, err)
	}
}

// BenchmarkContextMatchFn shows that the time for each path does not grow with
// the number of paths.
func BenchmarkContextMatchFn(b *testing.B) {
	_, exports, err := load(b, "f.js", `export default ({ codeBasePath: { path }, codeBasePaths }) =>
		codeBasePaths.length > 0 && path.endsWith('0.ts') ? { contextName: path, filePathVariableName: 'FILE' } : null`)
	if err != nil {
		b.Fatal(err)
	}
	for _, size := range []int{1_000, 10_000, 100_000} {
		files := make(tree, size)
		for i := range files {
			files[i] = fmt.Sprintf("src/%04d/%06d.ts", i/100, i)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if list, err := FuncOf(exports.Get("default")).ContextMatch(b.Context(), contexts.Input{Tree: files}); len(list) != size/10 {
					b.Fatal(len(list), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/path")
		})
	}
}

// BenchmarkContextRuntime is what functions cost each context before they do anything.
func BenchmarkContextRuntime(b *testing.B) {
	e, exports, err := load(b, "f.js", `export default ({ context }) => context.name`)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		run := &steps.Run{ProjectRoot: e.Root}
		_, err := prompt(b.Context(), run, exports.Get("default"))
		if err := errors.Join(err, run.Close()); err != nil {
			b.Fatal(err)
		}
	}
}
