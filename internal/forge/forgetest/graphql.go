package forgetest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// resolver is a field of an object that takes arguments, or is costly to fill in.
type resolver func(args object) (any, error)

// execution answers one GraphQL request from objects that have a "__typename".
type execution struct {
	fragments ast.FragmentDefinitionList
	variables object
	errors    []object
	// fatal is a refusal that GitHub would give for the whole request.
	fatal error
}

// errorTypes has the refusals that stand in a reply, beside the other fields' data.
var errorTypes = map[int]string{
	http.StatusForbidden:           "FORBIDDEN",
	http.StatusNotFound:            "NOT_FOUND",
	http.StatusUnprocessableEntity: "UNPROCESSABLE",
}

// execute answers a request, whether a query or a mutation, from the fields of root.
func execute(r *request, root object) (any, error) {
	var asked struct {
		Query     string
		Variables object
	}
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	document, err := parser.ParseQuery(&ast.Source{Input: asked.Query})
	if err != nil {
		return nil, &refusal{http.StatusBadRequest, err.Error()}
	}
	x := &execution{fragments: document.Fragments, variables: asked.Variables}
	data := x.value(root, document.Operations[0].SelectionSet, nil)
	r.status = http.StatusOK
	return object{"data": data, "errors": x.errors}, x.fatal
}

// value returns what the selections pick of a value.
func (x *execution) value(value any, selections ast.SelectionSet, path []any) any {
	switch value := value.(type) {
	case object:
		picked := object{}
		x.pick(picked, value, selections, path)
		return picked
	case []object:
		picked := make([]any, len(value))
		for i, item := range value {
			picked[i] = x.value(item, selections, append(slices.Clip(path), i))
		}
		return picked
	}
	return value
}

func (x *execution) pick(into, from object, selections ast.SelectionSet, path []any) {
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			into[s.Alias] = x.field(from, s, append(slices.Clip(path), s.Alias))
		case *ast.FragmentSpread:
			x.pick(into, from, x.fragments.ForName(s.Name).SelectionSet, path)
		case *ast.InlineFragment:
			if from["__typename"] == s.TypeCondition {
				x.pick(into, from, s.SelectionSet, path)
			}
		}
	}
}

func (x *execution) field(from object, field *ast.Field, path []any) any {
	value, err := x.resolve(from, field)
	if err == nil {
		return x.value(value, field.SelectionSet, path)
	}
	if refused, ok := errors.AsType[*refusal](err); ok && errorTypes[refused.status] != "" {
		x.errors = append(x.errors, object{"type": errorTypes[refused.status], "message": refused.message, "path": path})
	} else {
		x.fatal = err
	}
	return nil
}

func (x *execution) resolve(from object, field *ast.Field) (any, error) {
	value, known := from[field.Name]
	if !known {
		return nil, &refusal{http.StatusBadRequest, fmt.Sprintf("%v has no field %s", from["__typename"], field.Name)}
	}
	resolve, isResolver := value.(resolver)
	if !isResolver {
		return value, nil
	}
	args := object{}
	for _, arg := range field.Arguments {
		var err error
		if args[arg.Name], err = arg.Value.Value(x.variables); err != nil {
			return nil, err
		}
	}
	return resolve(args)
}

// connection returns the part of a list that the arguments "first" and "after" ask for.
func connection[T any](f *forge, args object, all []T, describe func(T) object) (object, error) {
	start, _ := strconv.Atoi(fmt.Sprint(args["after"]))
	first, _ := args["first"].(int64)
	if first < 1 || first > 100 {
		return nil, &refusal{http.StatusBadRequest, `a list needs the argument "first", from 1 to 100`}
	}
	end := min(start+min(int(first), f.pageSize), len(all))
	return object{
		"nodes":    each(all[start:end], describe),
		"pageInfo": object{"hasNextPage": end < len(all), "endCursor": strconv.Itoa(end)},
	}, nil
}
