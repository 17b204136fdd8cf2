package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// graphQuery is a request to GitHub's GraphQL API.
type graphQuery struct {
	Query     string            `json:"query"`
	Variables map[string]string `json:"variables"`
	// tolerates, if not nil, picks the errors with which the rest of the reply is of use.
	tolerates func(graphError) bool
}

// graphError is one that GitHub sends with the status 200, beside what data it has.
type graphError struct {
	Type, Message string
	// Path has the names and indexes that lead to the field that failed.
	Path []json.RawMessage
}

var statusOfGraphError = map[string]int{
	"NOT_FOUND":           http.StatusNotFound,
	"FORBIDDEN":           http.StatusForbidden,
	"INSUFFICIENT_SCOPES": http.StatusForbidden,
	"UNPROCESSABLE":       http.StatusUnprocessableEntity,
}

func (e graphError) refusal() error {
	return &replyError{status: statusOfGraphError[e.Type], limited: strings.HasPrefix(e.Type, "RATE_LIMIT"), err: errors.New(e.Message)}
}

func (e graphError) isForbidden() bool { return statusOfGraphError[e.Type] == http.StatusForbidden }

// field returns the name at an index of the path, or "".
func (e graphError) field(index int) string {
	if index >= len(e.Path) {
		return ""
	}
	return strings.Trim(string(e.Path[index]), `"`)
}

// isWithin reports whether the field that failed has this name, or lies below one that has.
func (e graphError) isWithin(name string) bool {
	for i := range e.Path {
		if e.field(i) == name {
			return true
		}
	}
	return false
}

// ask sends a query, decodes its data, and returns the errors that it tolerates.
func (g *gitHub) ask(ctx context.Context, query graphQuery, data any) ([]graphError, error) {
	if strings.HasPrefix(query.Query, "query") {
		ctx = asRead(ctx)
	}
	req, err := g.client.NewRequest(ctx, http.MethodPost, g.graphQL, query)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Data   json.RawMessage
		Errors []graphError
	}
	if err := gitHubError(g.client.Do(req, &reply)); err != nil {
		return nil, err
	}
	for _, failure := range reply.Errors {
		if query.tolerates == nil || !query.tolerates(failure) {
			return nil, failure.refusal()
		}
	}
	return reply.Errors, json.Unmarshal(reply.Data, data)
}

// inRepository returns a query for fields of the repository. Each of the variables is a String.
func (g *gitHub) inRepository(fields string, variables ...string) graphQuery {
	query := graphQuery{Variables: map[string]string{"owner": g.owner, "name": g.name}}
	declared := "$owner: String!, $name: String!"
	for i, value := range variables {
		declared += fmt.Sprintf(", $v%d: String!", i)
		query.Variables[fmt.Sprint("v", i)] = value
	}
	query.Query = fmt.Sprintf("query(%s) { repository(owner: $owner, name: $name) { %s } }", declared, fields)
	return query
}

// aliased repeats a field for each of the values, which stands for its %d. The reply has each under alias.
func aliased(field string, values []int) string {
	var fields strings.Builder
	for _, value := range values {
		fmt.Fprintf(&fields, "%s: "+field+"\n", alias(value), value)
	}
	return fields.String()
}

func alias(value int) string { return fmt.Sprint("a", value) }

// indexesOf returns the numbers of the variables that inRepository makes of a list.
func indexesOf(variables []string) []int {
	indexes := make([]int, len(variables))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// connection is the start of a list.
type connection[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// graphList is a field that holds a connection.
type graphList struct {
	// owner is the type that has the field.
	owner, field string
	// nodes are the fields of each item.
	nodes string
}

const pageInfo = "pageInfo { hasNextPage endCursor }"

// first returns the field with the start of the list.
func (l graphList) first(count int) string {
	return fmt.Sprintf("%s(first: %d) { nodes { %s } %s }", l.field, count, l.nodes, pageInfo)
}

// readRest adds the rest of a list, which belongs to the node of this ID, to its start.
func readRest[T any](ctx context.Context, g *gitHub, list graphList, id string, start *connection[T]) error {
	const format = "query($id: ID!, $after: String!) { node(id: $id) { ... on %s { rest: %s(first: 100, after: $after) { nodes { %s } %s } } } }"
	for start.PageInfo.HasNextPage {
		var data struct{ Node struct{ Rest connection[T] } }
		query := graphQuery{
			Query:     fmt.Sprintf(format, list.owner, list.field, list.nodes, pageInfo),
			Variables: map[string]string{"id": id, "after": start.PageInfo.EndCursor},
			tolerates: hidesWorkflow,
		}
		if _, err := g.ask(ctx, query, &data); err != nil {
			return err
		}
		start.Nodes = append(start.Nodes, data.Node.Rest.Nodes...)
		start.PageInfo = data.Node.Rest.PageInfo
	}
	return nil
}
