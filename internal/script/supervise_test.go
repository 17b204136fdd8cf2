package script

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestAFunctionThatCannotBeInterruptedIsGivenUp(t *testing.T) {
	// Opening a pipe that no one writes to blocks as a regular expression can, but uses no core.
	const module = `import fs from 'fs'; import cp from 'child_process'
		export const before = ({contextRunState}) => (cp.execSync('mkfifo pipe'), contextRunState.kept = 'yes')
		export const stuck = () => fs.readFileSync('pipe', 'utf8')
		export const after = ({contextRunState}) => (cp.execSync(': >pipe'), contextRunState.kept)`
	for _, shared := range []bool{false, true} {
		e, exports, err := load(t, "f.js", module)
		if err != nil {
			t.Fatal(err)
		}
		e.Shared = shared
		run := newRun(t, e)
		if _, err := prompt(t.Context(), run, exports.Get("before")); err != nil {
			t.Fatal(err)
		}
		run.Timeout = 100 * time.Millisecond
		_, err = prompt(t.Context(), run, exports.Get("stuck"))
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "f.js:3:") {
			t.Fatalf("got %v, want a time-out on line 3", err)
		}
		run.Timeout = time.Minute
		if got, err := prompt(t.Context(), run, exports.Get("after")); got != "yes" || err != nil {
			t.Errorf("the next function gave %q, %v", got, err)
		}
	}
}

func TestMemoryIsLimited(t *testing.T) {
	for code, fits := range map[string]bool{
		`for (;;) kept.push('x'.repeat(1e5) + kept.length)`:                                false,
		`for (;;) try { kept.push(new ArrayBuffer(1e7)) } catch {}`:                        false,
		`for (;;) kept.push(new Uint8Array(2e6), await new Promise((f) => setTimeout(f)))`: false,
		`new Float64Array(1e11)`:                            false,
		`'x'.repeat(1e12)`:                                  false,
		`''.padEnd(1e12)`:                                   false,
		`new Array(4e9).fill(0)`:                            false,
		`Array.from({length: 4e9})`:                         false,
		`for (let i = 0; i < 40; i++) new ArrayBuffer(4e6)`: true,
		`const a = new Uint8Array(2).slice(1); if (a.constructor !== Uint8Array) throw 1`: true,
		`if (!(Uint8Array.from([1]).buffer instanceof ArrayBuffer)) throw 1`:              true,
	} {
		e, exports, err := load(t, "f.js", "const kept = []\nexport const f = async () => {\n"+code+"\nreturn ''}\nexport const count = () => String(kept.length)")
		if err != nil {
			t.Fatal(err)
		}
		e.memoryLimit = 32 << 20
		run := newRun(t, e)
		runtime.GC()
		_, err = prompt(t.Context(), run, exports.Get("f"))
		if fits && err != nil || !fits && (!errors.Is(err, errTooMuchMemory) || !strings.Contains(err.Error(), "f.js:3:")) {
			t.Errorf("%s: %v", code, err)
		}
		if got, err := prompt(t.Context(), run, exports.Get("count")); got != "0" || err != nil {
			t.Errorf("%s: the next function gave %q, %v", code, got, err)
		}
	}
}
