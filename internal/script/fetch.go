package script

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/dop251/goja"
)

// A fetchRequest is a request as lib/global-fetch.js describes it. goja matches
// the fields by name.
type fetchRequest struct {
	Method, URL string
	Headers     [][2]string
	Body        []byte
	// Redirect is "follow", "manual" or "error".
	Redirect string
}

// maxRedirects is the limit in the standard of fetch.
const maxRedirects = 20

// fetch sends a request, calls done with an error or the reply, and returns the
// function that gives the request up.
func (h *host) fetch(r fetchRequest, done goja.Callable) func() {
	v := h.vm
	if v.previewing() && r.Method != http.MethodGet && r.Method != http.MethodHead {
		v.stopPreview()
	}
	return v.inBackground(true, func(ctx context.Context, deliver func(task func())) {
		reply, body, err := r.send(ctx)
		deliver(func() {
			if err != nil {
				must(done(goja.Undefined(), v.errorValue(err)))
				return
			}
			reply["body"] = v.rt.ToValue(v.rt.NewArrayBuffer(body))
			must(done(goja.Undefined(), goja.Null(), v.toJS(reply)))
		})
	})
}

func (r fetchRequest) send(ctx context.Context) (reply Args, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, nil, err
	}
	for _, header := range r.Headers {
		request.Header.Add(header[0], fromLatin1(header[1]))
	}
	// The client unpacks a reply only if it has asked for the packing itself.
	request.Header.Del("Accept-Encoding")
	response, err := (&http.Client{CheckRedirect: r.checkRedirect}).Do(request)
	if err != nil {
		// The wrapper names the whole URL, whose query may hold a token.
		return nil, nil, errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	var content bytes.Buffer
	if _, err := io.Copy(&capped{to: &content}, response.Body); err != nil {
		return nil, nil, err
	}
	headers := []any{}
	for name, values := range response.Header {
		for _, value := range values {
			headers = append(headers, []any{name, asLatin1(value)})
		}
	}
	_, statusText, _ := strings.Cut(response.Status, " ")
	return Args{
		"status":     response.StatusCode,
		"statusText": statusText,
		"headers":    headers,
		"url":        response.Request.URL.String(),
		"redirected": response.Request.Response != nil,
	}, content.Bytes(), nil
}

func (r fetchRequest) checkRedirect(_ *http.Request, earlier []*http.Request) error {
	switch {
	case r.Redirect == "manual":
		return http.ErrUseLastResponse
	case r.Redirect == "error":
		return errors.New("unexpected redirect")
	case len(earlier) > maxRedirects:
		return errors.New("redirect count exceeded")
	}
	return nil
}

// asLatin1 makes a character of each byte, which is how JavaScript sees a header.
func asLatin1(value string) string {
	characters := make([]rune, len(value))
	for i := range len(value) {
		characters[i] = rune(value[i])
	}
	return string(characters)
}

// fromLatin1 makes a byte of each character. Headers has refused those that do not fit.
func fromLatin1(value string) string {
	var encoded []byte
	for _, character := range value {
		encoded = append(encoded, byte(character))
	}
	return string(encoded)
}
