//go:build integration

package forge

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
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

func readTool(t *testing.T, tool, file string) []byte {
	data, err := os.ReadFile(filepath.Join(os.Getenv("TOOLS"), tool, file))
	if err != nil {
		t.Fatalf("%v (.ci/install/%s.sh puts it in $TOOLS)", err, tool)
	}
	return data
}

// checkContract runs the tests of the loopback forge, and judges each of their requests.
func (d *description) checkContract(t *testing.T, schema *ast.Schema) {
	for _, tests := range []map[string]func(*testing.T, *hosted){contract, gitHubOnly} {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				h := host(t, "github")
				h.server.Watch(func(r *http.Request, body []byte) {
					var err error
					if path, isREST := strings.CutPrefix(r.URL.Path, "/api/v3"); isREST {
						err = d.judge(r, path, string(body))
					} else if r.URL.Path == "/api/graphql" {
						err = judgeGraphQL(schema, body)
					}
					if err != nil {
						t.Errorf("%s %s: %v", r.Method, r.URL, err)
					}
				})
				test(t, h)
			})
		}
	}
}

// judge says what the description does not allow in a request.
func (d *description) judge(r *http.Request, path, body string) error {
	placeholder := regexp.MustCompile(`\{\w+\}`)
	for template, operations := range d.Paths {
		op, known := operations[strings.ToLower(r.Method)]
		if matches, _ := filepath.Match(placeholder.ReplaceAllString(template, "*"), path); !known || !matches {
			continue
		}
		for name, values := range r.URL.Query() {
			if !d.allows(op, name, values[0]) {
				return fmt.Errorf("it takes no %s=%s", name, values[0])
			}
		}
		if r.Method == http.MethodGet {
			return nil
		}
		return validate(op.RequestBody.Content[jsonType].Schema, body)
	}
	return errors.New("there is no such operation")
}

// gitHubSchema drops the notes of deprecation, which GitHub puts where the parser allows none.
func gitHubSchema(t *testing.T) *ast.Schema {
	document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Input: string(readTool(t, "github-graphql", "schema.graphql"))})
	must(t, err)
	for _, definition := range document.Definitions {
		for _, field := range definition.Fields {
			field.Directives = nil
		}
	}
	schema, err := validator.ValidateSchemaDocument(document)
	must(t, err)
	return schema
}

func judgeGraphQL(schema *ast.Schema, body []byte) error {
	var asked struct {
		Query     string
		Variables map[string]any
	}
	if err := json.Unmarshal(body, &asked); err != nil {
		return err
	}
	query, mistakes := gqlparser.LoadQueryWithRules(schema, asked.Query, nil)
	if mistakes != nil {
		return mistakes
	}
	_, err := validator.VariableValues(schema, query.Operations[0], asked.Variables)
	return err
}

func TestGitHubKeepsToItsDescription(t *testing.T) {
	schema := gitHubSchema(t)
	if judgeGraphQL(schema, []byte(`{"query": "{ viewer { logn } }"}`)) == nil {
		t.Fatal("a misspelt field passes")
	}
	for _, file := range []string{"api.github.com.json", "ghes-3.17.json"} {
		t.Run(file, func(t *testing.T) {
			var d description
			must(t, json.Unmarshal(readTool(t, "github-openapi", file), &d))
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

			d.serve(t, s, http.MethodGet, repo+"/check-runs/{check_run_id}", http.StatusOK)
			d.serve(t, s, http.MethodGet, repo+"/check-runs/{check_run_id}/annotations", http.StatusOK)
			log, err := s.forge.Log(t.Context(), pulls.Check{Job: gitHubRun + " 4"})
			must(t, err)
			contains(t, log, "There are 0 failures", "README.md:2: warning: Check your spelling")

			d.checkContract(t, schema)
		})
	}
}
