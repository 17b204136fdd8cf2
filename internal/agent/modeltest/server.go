// Package modeltest is a scripted model for tests. Its server speaks the
// streaming APIs of Anthropic, OpenAI (chat completions and responses) and
// Gemini, so that the real agent programs can run with no network and no bill.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Reply is one answer of the model: a shell command to run, a text, or an error.
type Reply struct {
	Shell  string
	Text   string
	Status int // an HTTP error status
	// Error has fields of the error's JSON that replace the usual ones, such as "message".
	Error map[string]any
	// Header is sent with an error.
	Header map[string]string
}

// Every scripted reply reports this usage.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

// Server answers requests from a script.
type Server struct {
	// URL is where the server listens.
	URL    string
	server *httptest.Server

	// mu guards the fields below.
	mu       sync.Mutex
	script   []Reply
	requests []string
	answered int
}

// Start serves the replies in order on loopback, and then the last one for ever.
func Start(script ...Reply) *Server {
	s := &Server{script: script}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.server.URL
	return s
}

// Close stops the server.
func (s *Server) Close() { s.server.Close() }

// Requests returns the bodies of the requests that the script answered.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Tokens returns the usage reported so far.
func (s *Server) Tokens() (input, output int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int64(s.answered) * InputTokens, int64(s.answered) * OutputTokens
}

// answer is a reply, ready for any of the APIs to encode.
type answer struct {
	reply         Reply
	id, model     string
	tool          string
	arguments     object
	input, output int
}

type object = map[string]any

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var encode func(http.ResponseWriter, answer)
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		encode = anthropic
	case strings.HasSuffix(path, "/responses"):
		encode = responses
	case strings.HasSuffix(path, "/chat/completions"):
		encode = chat
	case strings.HasSuffix(path, ":streamGenerateContent"):
		encode = gemini
	}
	body, err := io.ReadAll(r.Body)
	var req request
	if encode == nil || err != nil || json.Unmarshal(body, &req) != nil {
		http.NotFound(w, r)
		return
	}
	a := s.next(req, string(body))
	if a.reply.Status != 0 {
		refuse(w, a.reply)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	encode(w, a)
}

func (s *Server) next(req request, body string) answer {
	tool := req.shellTool()
	if tool == "" {
		// Agents ask for titles and summaries on the side, with no tools.
		return answer{reply: Reply{Text: "A title"}, id: "side", model: req.Model}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.script[min(len(s.requests), len(s.script)-1)]
	s.requests = append(s.requests, body)
	if reply.Status == 0 {
		s.answered++
	}
	a := answer{reply: reply, id: fmt.Sprint(len(s.requests)), model: req.Model, input: InputTokens, output: OutputTokens}
	if reply.Shell != "" {
		a.tool = tool
		a.arguments = object{"command": reply.Shell, "description": "Run a command"}
		if tool == "exec_command" {
			a.arguments = object{"cmd": reply.Shell}
		}
	}
	return a
}

// request holds the parts of a request that matter, in all four dialects.
type request struct {
	Model string
	Tools []struct {
		Name                 string
		Function             struct{ Name string }
		FunctionDeclarations []struct{ Name string }
	}
}

// shellTool returns the name under which the agent offers its shell.
func (r request) shellTool() string {
	var names []string
	for _, t := range r.Tools {
		names = append(names, t.Name, t.Function.Name)
		for _, d := range t.FunctionDeclarations {
			names = append(names, d.Name)
		}
	}
	for _, name := range []string{"Bash", "bash", "exec_command", "run_shell_command"} {
		if slices.Contains(names, name) {
			return name
		}
	}
	return ""
}

// refuse sends an error in a shape that all four APIs' clients can read.
func refuse(w http.ResponseWriter, reply Reply) {
	status := reply.Status
	detail := object{"type": "api_error", "status": "INTERNAL", "message": http.StatusText(status)}
	switch status {
	case http.StatusTooManyRequests:
		detail = object{"type": "rate_limit_error", "status": "RESOURCE_EXHAUSTED", "message": "Slow down."}
	case http.StatusUnauthorized:
		detail = object{"type": "authentication_error", "status": "UNAUTHENTICATED", "message": "Unknown key."}
	}
	detail["code"] = status
	maps.Copy(detail, reply.Error)
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.Header().Set("Retry-After-Ms", "10")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, encoded(object{"type": "error", "error": detail}))
}

func encoded(v object) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
