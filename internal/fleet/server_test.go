package fleet

import "testing"

func TestLocate(t *testing.T) {
	for want, spellings := range map[string][]string{
		"example.com/shop/web": {
			"https://example.com/shop/web.git", "https://bot:s3cret@Example.com/shop/web/", "https://example.com:8443/shop/web?token=s3cret",
			"https://bot:s3%zz/cret@example.com/shop/web", "git@example.com:shop/web.git", "example.com:/shop/web", "ssh://git@example.com:2222/shop/web.git",
		},
		"/srv/web": {"/srv/web.git", "file:///srv/web.git", "../web.git", "/srv/web/.git"},
	} {
		for _, url := range spellings {
			if got := locate(url, "/srv/checkout"); got != want {
				t.Errorf("locate(%q) = %q, want %q", url, got, want)
			}
		}
	}
}
