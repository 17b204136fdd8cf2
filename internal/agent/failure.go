package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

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
	unavailable
)

const statusOverloaded = 529

func classify(f failure) cause {
	said := strings.ToLower(f.code + " " + f.message)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	// OpenAI sends an empty account as 429, and waiting does not refill it.
	if f.status == http.StatusPaymentRequired || says("billing_error", "insufficient_quota", "credit balance") {
		return outOfCredit
	}
	switch f.status {
	case http.StatusUnauthorized:
		return signedOut
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, statusOverloaded:
		return unavailable
	}
	switch {
	case says("authenticat", "providerautherror", "auth method", "not logged in", "sign in again", "invalid api key", "api key not valid", "gemini_api_key"):
		return signedOut
	case says("rate_limit", "rate limit", "usage limit", "overloaded", "at capacity", "exhausted your",
		"connection_failed", "connection failed", "connection error", "cannot connect", "could not connect", "fetch failed", "stream disconnected"):
		return unavailable
	}
	return otherCause
}

// lostSession reports whether a program's stderr says that it has no such session.
func lostSession(stderr string) bool {
	phrases := []string{"No conversation found with session ID", "no rollout found", "Session not found", "Error resuming session"}
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(stderr, phrase) })
}

// explain turns a failure into the error that tells the walker what to do about it.
func (t *turn) explain(f failure) error {
	name := t.preset.Name
	said := excerpt(strings.Join(strings.Fields(cmp.Or(f.message, f.code, "an error with no message")), " "))
	switch classify(f) {
	case signedOut:
		return fmt.Errorf("%w: %s says %q; %s", steps.ErrSignIn, name, said, t.preset.signIn)
	case outOfCredit:
		return fmt.Errorf("%w %s: it says %q; add credit to its account", steps.ErrCannotRun, name, said)
	case unavailable:
		return &steps.UnavailableError{Reason: fmt.Sprintf("%s says %q", name, said), RetryAfter: t.retryAfter}
	default:
		return fmt.Errorf("%s failed: %s", name, said)
	}
}
