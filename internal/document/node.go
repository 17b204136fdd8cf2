// Package document reads the files that people write for lump: it undoes what
// editors do to text, and parses YAML and JSON into one tree that remembers
// where each value stands.
//
// Start at [Read], then [ParseYAML] or [ParseJSON].
package document

import (
	"strconv"
)

// Limits of a document, beyond which it is refused.
const (
	MaxDepth = 64
	MaxNodes = 1_000_000
)

// Kind is the shape of a [Node].
type Kind uint8

// The kinds of node. Only a JavaScript value gives a Func, or an Object
// such as a RegExp.
const (
	Null Kind = iota
	Scalar
	List
	Map
	Func
	Object
)

func (k Kind) String() string {
	return [...]string{"nothing", "text", "a list", "a mapping", "a function", "an object"}[k]
}

// A Node is a value of a document. Aliases are resolved, so nodes may be
// shared and are not to be changed.
type Node struct {
	Kind Kind
	Pos  Pos
	// Text is a scalar as it was typed.
	Text string
	// Plain marks a scalar without quotes, which may be a number or a boolean.
	Plain bool
	// Cut marks a plain scalar that ends at a "#" with no space after it.
	Cut bool
	// Block marks a scalar whose text starts on the line after Pos.
	Block bool
	Items []*Node
	Pairs []Pair
	// Ref identifies a Func or an Object to whoever built the node.
	Ref any
}

// A Pair is an entry of a mapping. Its key is a scalar.
type Pair struct{ Key, Value *Node }

// Get returns the value of a key, or nil.
func (n *Node) Get(key string) *Node {
	for _, p := range n.Pairs {
		if p.Key.Text == key {
			return p.Value
		}
	}
	return nil
}

// AsList returns the items of a list, and takes any other value as a list of one.
func (n *Node) AsList() []*Node {
	switch n.Kind {
	case Null:
		return nil
	case List:
		return n.Items
	default:
		return []*Node{n}
	}
}

// Value returns the node as user data. A scalar is a float64 or a bool only if
// it would print the same again, so 1.10, 007 and no are text.
func (n *Node) Value() any {
	switch n.Kind {
	case Scalar:
		return n.scalar()
	case List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = item.Value()
		}
		return list
	case Map:
		m := make(map[string]any, len(n.Pairs))
		for _, p := range n.Pairs {
			m[p.Key.Text] = p.Value.Value()
		}
		return m
	default:
		return n.Ref
	}
}

func (n *Node) scalar() any {
	switch text := n.Text; {
	case !n.Plain || text == "":
	case text == "true" || text == "false":
		return text == "true"
	case '0' <= text[len(text)-1] && text[len(text)-1] <= '9':
		if f, err := strconv.ParseFloat(text, 64); err == nil && strconv.FormatFloat(f, 'f', -1, 64) == text {
			return f
		}
	}
	return n.Text
}

// Describe names the value for an error message.
func (n *Node) Describe() string {
	if n.Kind != Scalar {
		return n.Kind.String()
	}
	return strconv.Quote(clip(n.Text, 40))
}
