package errorline

import (
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	nodeFrames := strings.Repeat("    at onError (/p/errors.js:1:35)\n", 40) + "    at node:internal/process/execution:118:14 {\n"
	for _, c := range []struct{ name, output, want string }{
		{"Node.js", "/p/errors.js:1\n  throw new TypeError(why)\n  ^\n\nTypeError: x is not a function\n" + nodeFrames + "  code: 'E_FAIL'\n}\n\nNode.js v20.20.2\n", "TypeError: x is not a function"},
		{"Node.js with a code", "node:assert:90\n  throw new AssertionError(obj);\n  ^\n\nAssertionError [ERR_ASSERTION]: 1 == 2\n" + nodeFrames, "AssertionError [ERR_ASSERTION]: 1 == 2"},
		{"a message with no sign of an error", "the port is taken\n" + nodeFrames, "the port is taken"},
		{"only frames", nodeFrames, ""},
		{"Jest", "FAIL src/a.test.js\n  ✓ handles errors\n  ● adds\n\n    \x1b[31mReferenceError: b is not defined\x1b[0m\n\n    > 4 | expect(b)\n        | ^\n" + nodeFrames + "Tests: 1 failed\n", "ReferenceError: b is not defined"},
		{"Python", "Traceback (most recent call last):\n  File \"/p/errors.py\", line 3, in <module>\n    fail()\n  File \"<frozen runpy>\", line 8, in run\nValueError: bad\n", "ValueError: bad"},
		{"Python's own class", "Traceback (most recent call last):\n  File \"a.py\", line 2, in f\n    raise fail(error)\napp.Timeout: too slow\n", "app.Timeout: too slow"},
		{"pytest", "tests/test_a.py:3: in test_a\n    f()\nE   KeyError: 'id'\n=== 1 failed in 0.1s ===\n", "E   KeyError: 'id'"},
		{"a panic of Go", "--- FAIL: TestA (0.00s)\npanic: nil map\n\ngoroutine 7 [running]:\npanic({0x5, 0x6})\n\t/go/src/runtime/panic.go:787 +0x132\nFAIL\n", "panic: nil map"},
		{"frames of Go", "stopping\ngoroutine 1 [running]:\nexample.com/errors.(*T).Fail(0xc0)\n\t/p/errors.go:7 +0x1d\ncreated by testing.(*T).Run in goroutine 1\n", "stopping"},
		{"go test", "ok  \tm/errors\t0.1s\n--- FAIL: TestA (0.00s)\n    a_test.go:9: got 1, want 2\nFAIL\n", "a_test.go:9: got 1, want 2"},
		{"Java", "Exception in thread \"main\" java.lang.IllegalStateException: closed\n\tat a.ErrorHandler.fail(ErrorHandler.java:3)\n\t... 12 more\n", `Exception in thread "main" java.lang.IllegalStateException: closed`},
		{"Rust", "thread 'main' panicked at src/main.rs:2:5:\nno config\nstack backtrace:\n   0: core::panicking::panic_fmt\n             at /rustc/panicking.rs:72:14\nerror: test failed\n", "no config"},
		{"Ruby", "a.rb:1:in 'f': bad (RuntimeError)\n\tfrom errors.rb:3:in '<main>'\n", "a.rb:1:in 'f': bad (RuntimeError)"},
		{"a compiler", "a.c:1:2: warning: unused\na.c:3:4: error: no such type\nmake: *** Error 1\n", "a.c:3:4: error: no such type"},
		{"tsc under npm", "> tsc\nsrc/a.ts(1,7): error TS2322: Wrong.\nnpm error code 2\n", "src/a.ts(1,7): error TS2322: Wrong."},
		{"a word", "building\nsh: 1: tsc: not found\nbye\n", "sh: 1: tsc: not found"},
		{"a word far from the end", "testing errors\n" + strings.Repeat("step\n", 20) + "3 is too few\n", "3 is too few"},
		{"a long line is cut between words", "Error: key " + strings.Repeat("s", 3000), "Error: key"},
		{"nothing", "\n", ""},
	} {
		for _, output := range []string{c.output, strings.ReplaceAll(c.output, "\n", "\r\n")} {
			if got := Find(output); got != c.want {
				t.Errorf("%s: got %q, want %q", c.name, got, c.want)
			}
		}
	}
}
