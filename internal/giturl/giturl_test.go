package giturl

import "testing"

func TestParse(t *testing.T) {
	for remote, want := range map[string]string{
		"https://example.com/shop/web.git":             "https://example.com/shop/web.git",
		"https://me:secret@example.com:3000/shop/web":  "https://example.com:3000/shop/web",
		"https://me:50%/off@example.com:3000/shop/web": "https://example.com:3000/shop/web",
		"https://me:secret@example.com/shop/100%":      "https://example.com/shop/100%25",
		"ssh://git@example.com:2222/shop/web.git":      "ssh://example.com:2222/shop/web.git",
		"git@example.com:shop/web.git":                 "ssh://example.com/shop/web.git",
		"example.com:shop/web@2":                       "ssh://example.com/shop/web@2",
		"git@[::1]:shop/web.git":                       "ssh://[::1]/shop/web.git",
		"ssh://git@[::1]:2222/web.git":                 "ssh://[::1]:2222/web.git",
		"file:///srv/web.git":                          "file:///srv/web.git",
		"/srv/web.git":                                 "",
		"../a:b/web.git":                               "",
		"":                                             "",
	} {
		got := ""
		if u, ok := Parse(remote); ok {
			got = u.String()
		}
		if got != want {
			t.Errorf("Parse(%q) = %q, want %q", remote, got, want)
		}
	}
}

func TestWithoutCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:p@ss@host/a@b":    "https://host/a@b",
		"url.HTTPS://token@host/.key": "url.HTTPS://host/.key",
		"ssh://me:pass@host/x":        "ssh://host/x",
		"ssh://git@host:22/x":         "ssh://git@host:22/x",
		"git@host:x me@example.com":   "git@host:x me@example.com",
	} {
		if got := WithoutCredentials(text); got != want {
			t.Errorf("%s becomes %s, want %s", text, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for _, c := range []struct{ base, address, want string }{
		{"https://example.com/org/app.git", "../lib.git", "https://example.com/org/lib.git"},
		{"https://example.com/org/app/", "../../other/lib", "https://example.com/other/lib"},
		{"https://example.com/org/app", "./lib", "https://example.com/org/app/lib"},
		{"git@example.com:app.git", "../lib.git", "git@example.com:lib.git"},
		{"/srv/app.git", "./../lib", "/srv/lib"},
		{"/srv/app.git", "git@example.com:../lib", "git@example.com:../lib"},
		{"", "../../lib", "lib"},
	} {
		if got := Resolve(c.base, c.address); got != c.want {
			t.Errorf("Resolve(%q, %q) = %q, want %q", c.base, c.address, got, c.want)
		}
	}
}
