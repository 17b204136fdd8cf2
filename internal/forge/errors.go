package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// replyError is a server's refusal.
type replyError struct {
	status  int
	limited bool
	err     error
}

func (e *replyError) Error() string { return e.err.Error() }

// hasStatus reports whether err is a refusal with one of these statuses, and no rate limit.
func hasStatus(err error, statuses ...int) bool {
	reply, ok := errors.AsType[*replyError](err)
	return ok && !reply.limited && slices.Contains(statuses, reply.status)
}

// redirectError is a redirect that lump does not follow.
type redirectError struct{ to string }

func (e *redirectError) Error() string {
	return fmt.Sprintf("the server redirects to %s; put the new address in the remote or in forge.url", e.to)
}

// deniesAll reports whether the server refuses the token or the repository as such, so
// that a different request would be refused too.
func deniesAll(err error) bool {
	_, moved := errors.AsType[*redirectError](err)
	return moved || hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusLocked)
}

// refusal adds the reply, if there was one, to a client's error.
func refusal(resp *http.Response, err error) error {
	if err == nil || resp == nil || resp.StatusCode < http.StatusBadRequest {
		return err
	}
	_, asked := askedDelay(resp.Header)
	limited := resp.StatusCode == http.StatusTooManyRequests || (mayBeLimit(resp.StatusCode) && asked)
	return &replyError{status: resp.StatusCode, limited: limited, err: err}
}

// explain turns a client's error into one for the user. Every error must go through
// it: a server or a proxy may echo the token, so the text is masked and the original
// error is not wrapped.
func (f *Forge) explain(action string, err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	return fmt.Errorf("%s: cannot %s: %s%s", f.kind.title, action, f.quote(err), f.advice(err))
}

// quote returns an error's text as one short line, without the token.
func (f *Forge) quote(err error) string {
	const maxSaid = 500
	said := err.Error()
	if f.token != "" {
		said = strings.ReplaceAll(said, f.token, "***")
	}
	said = strings.Join(strings.Fields(said), " ")
	if len(said) > maxSaid {
		said = strings.ToValidUTF8(said[:maxSaid], "") + "…"
	}
	return said
}

func (f *Forge) advice(err error) string {
	reply, ok := errors.AsType[*replyError](err)
	switch {
	case !ok:
		return ""
	case reply.limited:
		return "; this is a rate limit, so run again later"
	case reply.status == http.StatusUnauthorized:
		return fmt.Sprintf("; %s does not accept the token %s, so renew it", f.address.server, f.tokenSource)
	case reply.status == http.StatusForbidden && strings.Contains(err.Error(), "GitHub Actions is not permitted"):
		return "; allow it under Settings, Actions, General, or give the job another token"
	case reply.status == http.StatusMethodNotAllowed:
		// For a project that has moved, GitLab redirects a read and answers a write with 405.
		return "; if the repository has moved, put its new address in the remote or in forge.url"
	case reply.status == http.StatusForbidden:
		return fmt.Sprintf("; the token %s needs %s", f.tokenSource, f.kind.scope)
	case reply.status == http.StatusNotFound:
		return fmt.Sprintf("; check that it exists in %s/%s and that the token %s may see it", f.address.server, f.address.path, f.tokenSource)
	case reply.status >= http.StatusInternalServerError:
		return fmt.Sprintf("; the server is in trouble (HTTP %d), so run again later", reply.status)
	}
	return ""
}
