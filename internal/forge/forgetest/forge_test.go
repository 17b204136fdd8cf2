package forgetest

import (
	"errors"
	"net/http"
	"strings"
	"testing"
)

func TestEachForgeHasItsOwnRulesForATitle(t *testing.T) {
	for _, c := range []struct {
		kind, title string
		want        int
	}{
		{"github", strings.Repeat("a", 256), http.StatusOK},
		{"github", strings.Repeat("a", 257), http.StatusUnprocessableEntity},
		{"gitlab", strings.Repeat("a", 255), http.StatusOK},
		{"gitlab", strings.Repeat("a", 256), http.StatusBadRequest},
		{"gitlab", " ", http.StatusBadRequest},
		{"gitea", strings.Repeat("a", 300), http.StatusOK},
		{"gitea", "", http.StatusUnprocessableEntity},
	} {
		f := &forge{kind: c.kind}
		got := http.StatusOK
		if refused, ok := errors.AsType[*refusal](f.checkText(c.title, "")); ok {
			got = refused.status
		}
		if got != c.want {
			t.Errorf("%s, %d characters: got %d, want %d", c.kind, len(c.title), got, c.want)
		}
	}
}
