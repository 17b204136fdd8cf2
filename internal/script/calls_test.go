package script

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const callsFile = "testdata/calls.txt"

// A call is a line of callsFile, and Node's answer from the line below it.
type call struct{ code, answer string }

func (c call) isRefused() bool { return strings.HasPrefix(c.code, "!") }

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// readCalls returns the calls, and a module that answers them. It starts the server that they need.
func readCalls(t *testing.T) (calls []call, module string) {
	var functions strings.Builder
	for line := range strings.Lines(readText(t, callsFile)) {
		line = strings.TrimSuffix(line, "\n")
		if answer, ok := strings.CutPrefix(line, "\t"); ok {
			calls[len(calls)-1].answer = answer
		} else if line != "" && !strings.HasPrefix(line, "#") {
			calls = append(calls, call{code: line})
			functions.WriteString("async () => [" + strings.TrimPrefix(line, "!") + "],\n")
		}
	}
	t.Setenv("SERVER", startServer(t))
	closed := httptest.NewServer(nil)
	closed.Close()
	t.Setenv("CLOSED_SERVER", closed.URL)
	return calls, strings.Replace(readText(t, "testdata/calls.js"), "/* CALLS */", functions.String(), 1)
}

func startServer(t *testing.T) (url string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["X-Twice"] = []string{"a", "b"}
		_ = json.NewEncoder(w).Encode([]string{r.Method, r.URL.RawQuery, r.Header.Get("Content-Type"), r.Header.Get("Authorization"), string(body)})
	})
	mux.HandleFunc("/bytes", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, hex.EncodeToString([]byte(r.Header.Get("X-Text"))))
	})
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		w.WriteHeader(code)
	})
	mux.Handle("/moved", http.RedirectHandler("/echo", http.StatusFound))
	mux.HandleFunc("/never", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// TestCallsAnswerAsRecorded holds lump to the answers that TestNodeAnswersAsRecorded holds Node.js to.
func TestCallsAnswerAsRecorded(t *testing.T) {
	calls, module := readCalls(t)
	e, exports, err := load(t, "calls.js", module)
	if err != nil {
		t.Fatal(err)
	}
	answers, err := prompt(t.Context(), newRun(t, e), exports.Get("default"))
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range strings.Split(answers, "\n") {
		want := calls[i].answer
		if calls[i].isRefused() {
			want = "throws"
		}
		if got != want {
			t.Errorf("%s\ngives %s\n want %s", calls[i].code, got, want)
		}
	}

	offered, err := prompt(t.Context(), newRun(t, e), exports.Get("offered"))
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.SplitSeq(offered, ",") {
		if name != "default" && !regexp.MustCompile(`\.`+name+`\b`).MatchString(module) {
			t.Errorf("lump offers %s, and %s has no call of it", name, callsFile)
		}
	}
}

func TestAPlanOnlyReadsFromServers(t *testing.T) {
	t.Setenv("SERVER", startServer(t))
	for method, wantsReply := range map[string]bool{"GET": true, "POST": false} {
		e, exports, err := load(t, "f.js", `export default async () => console.log((await fetch(process.env.SERVER + '/echo', { method: '`+method+`' })).status)`)
		if err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		run := newRun(t, e)
		run.Preview = true
		run.Log = &log
		if err := run.Hook(t.Context(), "setup", FuncOf(exports.Get("default")).Setup()); err != nil || (log.String() == "200\n") != wantsReply {
			t.Errorf("%s: error %v, log %q", method, err, log.String())
		}
	}
}

func TestAForgottenAwaitIsWarnedOf(t *testing.T) {
	e, exports, err := load(t, "f.js", `import { readFile } from 'fs/promises'
		export default async () => {
			await readFile('handled').catch(() => {})
			readFile('forgotten')
			return ''
		}`)
	if err != nil {
		t.Fatal(err)
	}
	var warnings []string
	e.Warn = func(message string) { warnings = append(warnings, message) }
	_, err = prompt(t.Context(), newRun(t, e), exports.Get("default"))
	if err != nil || len(warnings) != 1 || !regexp.MustCompile(`^f.js:4:.*'forgotten'`).MatchString(warnings[0]) {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestOnlyPackagesGetAnInstalledJSYAML(t *testing.T) {
	e, exports, err := load(t,
		"f.js", `import { load } from 'js-yaml'; import { read } from 'front'
			export default () => JSON.stringify([read(), ...load('[1.10, 0x1F, 007, True, "1.10", 1.2.3, no]')])`,
		"node_modules/front/index.js", `exports.read = require('js-yaml').load`,
		"node_modules/js-yaml/index.js", `exports.load = () => 'installed'`)
	if err != nil {
		t.Fatal(err)
	}
	const want = `["installed",1.1,31,7,true,"1.10","1.2.3","no"]`
	if got, err := prompt(t.Context(), newRun(t, e), exports.Get("default")); got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestJSYAMLLoadsWhatItDumps(t *testing.T) {
	const value = `{"texts":["1e3",".inf","1.10","true","","a\n  b\n"],"numbers":[1e-7,1.5,-3],"1":[null,false,{},[]]}`
	e, exports, err := load(t, "f.js", `import { dump, load } from 'js-yaml'
		const value = `+value+`
		export default () => JSON.stringify(load(dump(value, null), null)) === JSON.stringify(value) ? 'same' : dump(value)`)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := prompt(t.Context(), newRun(t, e), exports.Get("default")); got != "same" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestJSYAMLWarnsOfWhatItLoadsOnlyInPart(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n---\nb: 2":           "a second YAML document",
		"a: 1\na: 2":                "is repeated",
		"a: *none":                  "no anchor has that name",
		"a: !Ref b":                 "as a tag",
		"a: fix #12":                "",
		"a: !!timestamp 2001-02-03": "",
	} {
		e, exports, err := load(t, "f.js", "import { load } from 'js-yaml'\nexport default () => JSON.stringify(load("+jsString(text)+"))")
		if err != nil {
			t.Fatal(err)
		}
		warning := ""
		e.Warn = func(message string) { warning = message }
		_, err = prompt(t.Context(), newRun(t, e), exports.Get("default"))
		if err != nil || !strings.Contains(warning, want) || want == "" && warning != "" {
			t.Errorf("%q warns %q, and fails with %v; want the warning %q", text, warning, err, want)
		}
	}
}
