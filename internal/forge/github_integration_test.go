//go:build integration

package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/lump/lump/engine"
)

// description is as much of an OpenAPI file as it takes to judge a request and answer it.
type description struct {
	Paths      map[string]map[string]operation
	Components struct {
		Parameters map[string]parameter
		Examples   map[string]struct{ Value json.RawMessage }
	}
}

type operation struct {
	Parameters  []parameter
	RequestBody content
	Responses   map[string]content
}

type parameter struct {
	Ref    string `json:"$ref"`
	Name   string
	Schema struct{ Enum []any }
}

type content struct {
	Content map[string]struct {
		Schema   json.RawMessage
		Examples map[string]struct {
			Ref string `json:"$ref"`
		}
	}
}

const jsonType = "application/json"

// serve answers one operation with the description's example, and fails the
// test for a request that the description does not allow.
func (d *description) serve(t *testing.T, s *site, method, path string, status int) {
	op := d.Paths[path][strings.ToLower(method)]
	response := op.Responses[strconv.Itoa(status)].Content[jsonType]
	example := d.Components.Examples[filepath.Base(response.Examples["default"].Ref)].Value
	if example == nil {
		t.Fatalf("%s %s has no example of a reply %d", method, path, status)
	}
	s.mux.HandleFunc(method+" /api/v3"+path, func(w http.ResponseWriter, r *http.Request) {
		for name, values := range r.URL.Query() {
			if !d.allows(op, name, values[0]) {
				t.Errorf("%s takes no %s=%s", path, name, values[0])
			}
		}
		if method != http.MethodGet {
			if err := validate(op.RequestBody.Content[jsonType].Schema, s.writes[len(s.writes)-1]); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		reply{status: status, body: string(example)}.send(w)
	})
}

// allows reports whether an operation takes a query parameter with this value.
func (d *description) allows(op operation, name, value string) bool {
	return slices.ContainsFunc(op.Parameters, func(p parameter) bool {
		if p.Ref != "" {
			p = d.Components.Parameters[filepath.Base(p.Ref)]
		}
		return p.Name == name && (p.Schema.Enum == nil || slices.Contains(p.Schema.Enum, any(value)))
	})
}

// validate checks a body against a schema. It also refuses keys that the schema
// does not name, since GitHub would silently ignore a misspelt one.
func validate(schema json.RawMessage, body string) error {
	var rules map[string]any
	if err := json.Unmarshal(schema, &rules); err != nil {
		return err
	}
	rules["unevaluatedProperties"] = false
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("body.json", rules); err != nil {
		return err
	}
	compiled, err := compiler.Compile("body.json")
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

func TestGitHubKeepsToItsDescription(t *testing.T) {
	for _, file := range []string{"api.github.com.json", "ghes-3.17.json"} {
		t.Run(file, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(os.Getenv("TOOLS"), "github-openapi", file))
			if err != nil {
				t.Fatalf("%v (.ci/install/github-openapi.sh puts it in $TOOLS)", err)
			}
			var d description
			if err := json.Unmarshal(data, &d); err != nil {
				t.Fatal(err)
			}
			const repo = "/repos/{owner}/{repo}"
			if validate(d.Paths[repo+"/pulls"]["post"].RequestBody.Content[jsonType].Schema, `{"head":"a","base":"b","titel":"c"}`) == nil {
				t.Fatal("a misspelt key passes")
			}
			s := newSite(t, "github", "o/r")
			d.serve(t, s, http.MethodGet, repo+"/pulls", http.StatusOK)
			d.serve(t, s, http.MethodPost, repo+"/pulls", http.StatusCreated)
			d.serve(t, s, http.MethodPost, repo+"/issues/{issue_number}/labels", http.StatusOK)
			d.serve(t, s, http.MethodPost, repo+"/pulls/{pull_number}/requested_reviewers", http.StatusCreated)

			r := request
			r.Draft = true
			r.Labels = []string{"l"}
			r.Reviewers = []string{"u", "o/web"}
			opened, err := s.forge.Open(t.Context(), r)
			if err != nil || len(s.writes) != 3 {
				t.Fatalf("after %q: %v", s.writes, err)
			}
			all, err := s.forge.PullRequests(t.Context(), "")
			if err != nil {
				t.Fatal(err)
			}
			open, err := s.forge.OpenPullRequests(t.Context())
			if err != nil || len(all) != 1 || len(open) != 1 {
				t.Fatalf("listed %v and %v: %v", all, open, err)
			}
			s.forge.service.useFork(&fork{head: repository{path: "me/r"}})
			if _, err := s.forge.Open(t.Context(), request); err != nil {
				t.Errorf("from a fork: %v", err)
			}
			// The examples fill in every field, so an empty one was read by a wrong name.
			for _, pr := range []engine.PullRequest{opened, all[0]} {
				if pr.Number == 0 || slices.Contains([]string{pr.URL, pr.Branch, pr.Head, pr.MergeCommit, pr.Title, pr.Body}, "") {
					t.Errorf("a field is missing: %+v", pr)
				}
				contains(t, fmt.Sprint(pr.State), "merged")
			}
		})
	}
}
