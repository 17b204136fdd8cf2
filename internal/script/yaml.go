package script

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/goccy/go-yaml"

	"github.com/lump/lump/internal/document"
)

func (h *host) loadYAML(text, name string) goja.Value {
	src, err := document.Decode(name, []byte(text))
	h.vm.check(err)
	root, err := document.ParseYAML(src)
	if root == nil {
		h.vm.check(err)
	}
	// With these mistakes there is still a tree. js-yaml accepts the legal ones.
	mistakes, _ := errors.AsType[document.Errors](err)
	if i := slices.IndexFunc(mistakes, func(e *document.Error) bool { return !e.Legal }); i >= 0 {
		h.warn(fmt.Sprintf("load gives only a part of this YAML: %s: %s", mistakes[i].Pos, mistakes[i].Message))
	}
	return h.nodeToJS(root)
}

// nodeToJS keeps the order of keys, which Node.Value loses.
func (h *host) nodeToJS(n *document.Node) goja.Value {
	switch {
	case n.Kind == document.Map:
		object := h.vm.rt.NewObject()
		for _, p := range n.Pairs {
			h.vm.define(object, p.Key.Text, h.nodeToJS(p.Value))
		}
		return object
	case n.Kind == document.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = h.nodeToJS(item)
		}
		return h.vm.rt.NewArray(items...)
	case n.Kind == document.Scalar && n.Plain:
		return h.vm.toJS(plainValue(n.Text))
	}
	return h.vm.toJS(n.Value())
}

var (
	yamlDecimal  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	yamlPrefixed = regexp.MustCompile(`^[-+]?0(x[0-9a-fA-F]+|o[0-7]+|b[01]+)$`)
)

// plainValue reads a scalar without quotes by YAML's core schema, as js-yaml does.
// In a lump file, 1.10 and 007 stay text instead.
func plainValue(text string) any {
	switch text {
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		if strings.HasPrefix(text, "-") {
			return math.Inf(-1)
		}
		return math.Inf(1)
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && yamlDecimal.MatchString(text) {
		return number
	}
	if number, err := strconv.ParseInt(text, 0, 64); err == nil && yamlPrefixed.MatchString(text) {
		return number
	}
	return text
}

func (h *host) dumpYAML(jsonText string) string {
	root, err := document.ParseJSON(&document.Source{Name: "the value to dump", Text: jsonText})
	h.vm.check(err)
	value := dumpable(root)
	out, err := yaml.MarshalWithOptions(value, yaml.IndentSequence(true), yaml.UseLiteralStyleIfMultiline(true))
	h.vm.check(err)
	if _, isList := value.([]any); isList {
		// The encoder indents a list even at the top, and js-yaml does not.
		return strings.ReplaceAll("\n"+string(out), "\n  ", "\n")[1:]
	}
	return string(out)
}

// verbatimYAML is a scalar that the encoder writes as it is.
type verbatimYAML string

func (v verbatimYAML) MarshalYAML() ([]byte, error) { return []byte(v), nil }

// dumpable returns a value for the encoder that load would read back unchanged.
func dumpable(n *document.Node) any {
	switch {
	case n.Kind == document.Map:
		pairs := yaml.MapSlice{}
		for _, p := range n.Pairs {
			pairs = append(pairs, yaml.MapItem{Key: p.Key.Text, Value: dumpable(p.Value)})
		}
		return pairs
	case n.Kind == document.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = dumpable(item)
		}
		return items
	case n.Kind == document.Null:
		return nil
	case n.Plain:
		return verbatimYAML(n.Text)
	case plainValue(n.Text) != n.Text:
		// The encoder leaves texts such as 1e3 and .inf without quotes.
		return verbatimYAML(strconv.Quote(n.Text))
	}
	return n.Text
}
