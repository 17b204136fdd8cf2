package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/steps"
)

// failure is an error event of the agent itself. Nothing that the model says or
// a tool prints ever becomes one, so a project may speak of rate limits freely.
type failure struct {
	status  int    // of the model's HTTP reply, if known
	code    string // the program's own name for the error
	message string
}

type cause int

const (
	otherCause cause = iota
	signedOut
	outOfCredit
	unknownModel
	unavailable
	// tooLarge is the context's fault, although it uses no tokens.
	tooLarge
)

// A sign is an HTTP status or a phrase, in small letters, by which a cause is known.
type sign struct {
	cause    cause
	statuses []int
	phrases  []string
}

const statusOverloaded = 529

// signs are tried in order. A status counts for more than words, except in the first two.
var signs = []sign{
	// OpenAI sends an empty account as 429, and waiting does not refill it. Google's
	// "Quota exceeded for" is a rate limit, which is why the full stop matters.
	{cause: outOfCredit, statuses: []int{http.StatusPaymentRequired}, phrases: []string{
		"billing_error", "insufficient_quota", "credit balance", "quota exceeded.", "out of credits", "your spend cap",
		"to use codex with your chatgpt plan", "openaiexception - you exceeded your current quota",
	}},
	// Some local servers send this as 500.
	{cause: tooLarge, statuses: []int{http.StatusRequestEntityTooLarge}, phrases: []string{
		"prompt is too long", "context window", "context_length_exceeded", "maximum context length", "contextoverflow",
		"exceeds the maximum length", "exceeds the maximum number of tokens", "exceeds the available context size",
	}},
	{cause: signedOut, statuses: []int{http.StatusUnauthorized}},
	{cause: unknownModel, statuses: []int{http.StatusNotFound}},
	{cause: unavailable, statuses: []int{
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout, statusOverloaded,
	}},
	{cause: signedOut, phrases: []string{
		"authenticat", "providerautherror", "auth method", "not logged in", "sign in again", "invalid api key", "api key not valid", "gemini_api_key",
	}},
	{cause: unknownModel, phrases: []string{
		"model_not_found", "modelnotfound", "model not found", "issue with the selected model", "model is not supported",
		"cannot use this model", "llm provider not provided",
		// codex passes on the words of OpenAI or Ollama, without the status.
		"does not exist or you do not have access", "try pulling it first",
	}},
	{cause: unavailable, phrases: []string{
		"rate_limit", "rate limit", "usage limit", "hit your limit", "exhausted your", "overloaded", "at capacity", "high demand", "server_error",
		"connection_failed", "connection failed", "connection error", "cannot connect", "could not connect", "fetch failed",
		"stream disconnected", "request timed out",
	}},
}

func classify(f failure) cause {
	said := strings.ToLower(f.code + " " + oneLine(f.message))
	for _, s := range signs {
		if slices.Contains(s.statuses, f.status) || containsAny(said, s.phrases) {
			return s.cause
		}
	}
	return otherCause
}

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// lostSession reports whether a program's stderr says that it has no such session.
func lostSession(stderr string) bool {
	return containsAny(stderr, []string{"No conversation found with session ID", "no rollout found", "Session not found", "Error resuming session"})
}

// refusedToStart reports whether the stderr of a program that printed no event
// names a fault in how it is set up. No tool has run, so the words are its own.
func refusedToStart(stderr string) bool {
	found := classify(failure{message: stderr})
	return found == signedOut || found == unknownModel
}

// explain turns a failure into the error that tells the walker what to do about it.
func (t *turn) explain(f failure) error {
	name := t.preset.Name
	said := excerpt(oneLine(cmp.Or(f.message, f.code, "an error with no message")))
	switch classify(f) {
	case signedOut:
		return fmt.Errorf("%w: %s says %q; %s", steps.ErrSignIn, name, said, t.preset.signIn)
	case outOfCredit:
		return outage.Errorf("%s says %q; add credit to its account, and run again", name, said)
	case unknownModel:
		return outage.Errorf(`%s says %q; correct the "model" or the "endpoint", and run again`, name, said)
	case unavailable:
		retryAfter := cmp.Or(t.retryAfter, untilReset(oneLine(f.message), time.Now()))
		return &steps.UnavailableError{Reason: fmt.Sprintf("%s says %q", name, said), RetryAfter: retryAfter}
	case tooLarge:
		return fmt.Errorf("%s failed: %s", name, said)
	default:
		return t.unexplained(fmt.Errorf("%s failed: %s", name, said), said)
	}
}

// unexplained returns the error of a turn that failed for no known cause, marked
// as blank if nothing shows that the model was reached.
func (t *turn) unexplained(err error, said string) error {
	if !t.preset.tokens || t.spent != (steps.Usage{}) || t.calledTool || t.answer != "" {
		return err
	}
	return &outage.BlankTurn{Err: err, Said: excerpt(oneLine(said))}
}
