package document

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"
)

// ParseJSON parses a source that holds one JSON value.
func ParseJSON(src *Source) (*Node, error) {
	var root *Node
	for n, err := range jsonValues(src, false) {
		if err != nil {
			return nil, err
		}
		if root != nil {
			return nil, n.Pos.Errorf("a second JSON value starts here; the file must hold one")
		}
		root = n
	}
	if root == nil {
		return nil, src.At(0).Errorf("the file is empty; it must hold JSON")
	}
	return root, nil
}

// JSONRows returns the rows of a JSON array, or of JSON values that follow one
// another. Rows are counted at once and parsed one at a time.
func JSONRows(src *Source) (count int, rows iter.Seq2[*Node, error]) {
	rowDepth := 0
	if strings.HasPrefix(strings.TrimSpace(src.Text), "[") {
		rowDepth = 1
	}
	depth, inRow := 0, false
	for i := 0; i < len(src.Text); i++ {
		c := src.Text[i]
		if depth == rowDepth {
			separator := c <= ' ' || c == ',' || c == ']'
			if !separator && !inRow {
				count++
			}
			inRow = !separator
		}
		switch c {
		case '"':
			i = stringEnd(src.Text, i) - 1
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
	}
	return count, jsonValues(src, rowDepth == 1)
}

// stringEnd returns the offset after the JSON string that starts at i.
func stringEnd(text string, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// jsonValues leaves the grammar to encoding/json, and then walks text that is
// known to be valid for the positions that the package does not give.
func jsonValues(src *Source, flatten bool) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		if err := checkJSON(src); err != nil {
			yield(nil, err)
			return
		}
		w := jsonWalker{text: src.Text, pos: Pos{src, 1, 1}}
		for w.skip(); w.at < len(w.text); w.skip() {
			if c := w.text[w.at]; flatten && (c == ']' || c == '[' && !w.inArray) {
				w.inArray = c == '['
				w.advance(w.at + 1)
				continue
			}
			w.nodes = 0
			n := w.value(1)
			if w.err != nil {
				yield(nil, w.err)
				return
			}
			if !yield(n, nil) {
				return
			}
		}
	}
}

func checkJSON(src *Source) error {
	dec := json.NewDecoder(strings.NewReader(src.Text))
	for {
		start := int(dec.InputOffset())
		var raw json.RawMessage
		err := dec.Decode(&raw)
		if err == nil {
			continue
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		// After the first value, the offset in a Decoder's error is not reliable. So
		// the rest is parsed again with Unmarshal, which gives the exact place.
		at := len(strings.TrimRight(src.Text, " \t\n"))
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(src.Text[start:]), &raw)); ok {
			at, err = min(at, start+int(syntax.Offset)-1), syntax
		}
		return src.At(at).Errorf("this is not valid JSON: %v", err)
	}
}

type jsonWalker struct {
	text    string
	at      int
	pos     Pos
	nodes   int
	inArray bool
	err     *Error
}

func (w *jsonWalker) advance(to int) {
	w.pos.Column += utf8.RuneCountInString(w.text[w.at:to])
	w.at = to
}

func (w *jsonWalker) skip() {
	for ; w.at < len(w.text); w.at++ {
		switch w.text[w.at] {
		case '\n':
			w.pos.Line++
			w.pos.Column = 1
		case ' ', '\t', '\r', ',', ':':
			w.pos.Column++
		default:
			return
		}
	}
}

func (w *jsonWalker) value(depth int) *Node {
	n := &Node{Kind: Scalar, Pos: w.pos}
	w.nodes++
	if w.nodes > MaxNodes {
		w.err = tooLarge(n.Pos)
	}
	switch start := w.at; w.text[start] {
	case '[', '{':
		w.container(n, depth)
	case '"':
		w.advance(stringEnd(w.text, start))
		n.Text = w.text[start+1 : w.at-1]
		if strings.Contains(n.Text, `\`) {
			_ = json.Unmarshal([]byte(w.text[start:w.at]), &n.Text) // It is known to be valid.
		}
	default:
		end := start + 1
		for end < len(w.text) && !strings.ContainsRune(" \t\r\n,[]{}\"", rune(w.text[end])) {
			end++
		}
		w.advance(end)
		n.Text = w.text[start:end]
		n.Plain = true
		if n.Text == "null" {
			n.Kind = Null
			n.Text = ""
		}
	}
	return n
}

func (w *jsonWalker) container(n *Node, depth int) {
	if depth > MaxDepth {
		w.err = tooDeep(n.Pos)
	}
	n.Kind = List
	if w.text[w.at] == '{' {
		n.Kind = Map
	}
	w.advance(w.at + 1)
	for w.skip(); w.err == nil && w.text[w.at] != ']' && w.text[w.at] != '}'; w.skip() {
		first := w.value(depth + 1)
		if n.Kind == List {
			n.Items = append(n.Items, first)
			continue
		}
		w.skip()
		n.Pairs = append(n.Pairs, Pair{first, w.value(depth + 1)})
	}
	if w.err == nil {
		w.advance(w.at + 1)
		w.err = repeatedKey(n.Pairs)
	}
}
