package document

import (
	"cmp"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// ParseYAML parses a source that holds one YAML document. The tree comes back
// even with an error, unless the text could not be parsed at all, so that the
// caller can add the mistakes that it finds itself.
func ParseYAML(src *Source) (*Node, error) {
	return newConverter(src).parse(src.Text)
}

// YAMLRows returns the rows of a YAML list. A list in block style is counted
// at once and parsed in batches, which keeps memory flat.
func YAMLRows(src *Source) (count int, rows iter.Seq2[*Node, error]) {
	const batchRows = 500
	var cuts []int
	indent, offset := -1, 0
	for line := range strings.Lines(src.Text) {
		text := strings.TrimLeft(line, " ")
		entry := strings.HasPrefix(text, "- ") || text == "-\n"
		if indent < 0 && entry {
			indent = len(line) - len(text)
		}
		if indent < 0 && text != "" && !strings.ContainsRune("#%-\n", rune(text[0])) {
			break
		}
		if entry && len(line)-len(text) == indent {
			count++
			if count%batchRows == 0 {
				cuts = append(cuts, offset)
			}
		}
		offset += len(line)
	}
	return count, func(yield func(*Node, error) bool) {
		c, start := newConverter(src), 0
		for _, end := range append(cuts, len(src.Text)) {
			root, err := c.parse(src.Text[start:end])
			if err == nil && root.Kind != List && root.Kind != Null {
				err = root.Pos.Errorf(`expected a list, found %s; start each row with "- "`, root.Describe())
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, row := range root.Items {
				if !yield(row, nil) {
					return
				}
			}
			c.linesBefore += strings.Count(src.Text[start:end], "\n")
			start = end
		}
	}
}

// A converter turns the library's syntax tree into nodes.
type converter struct {
	src         *Source
	linesBefore int
	anchors     map[string]anchor
	nodes       int // so far, with aliases expanded
	deepest     int
	errs        Errors
	fatal       *Error
}

type anchor struct {
	node          *Node
	nodes, height int
}

func newConverter(src *Source) *converter {
	return &converter{src: src, anchors: map[string]anchor{}}
}

func (c *converter) pos(t *token.Token) Pos {
	if t == nil || t.Position == nil {
		return Pos{c.src, c.linesBefore + 1, 1}
	}
	return Pos{c.src, c.linesBefore + t.Position.Line, t.Position.Column}
}

// doubtf records valid YAML that its writer is unlikely to have meant.
func (c *converter) doubtf(at Pos, format string, args ...any) {
	mistake := at.Errorf(format, args...)
	mistake.Legal = true
	c.errs = append(c.errs, mistake)
}

func (c *converter) parse(text string) (root *Node, err error) {
	defer func() {
		// The library panics on some malformed text.
		if r := recover(); r != nil {
			root, err = nil, c.pos(nil).Errorf("this is not valid YAML: %v", r)
		}
	}()
	tokens, err := c.tokenize(text)
	if err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, c.syntaxError(err)
	}
	c.nodes = 0
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if root != nil {
			c.errs.Addf(c.pos(doc.Body.GetToken()), `a second YAML document starts here; remove the "---" or give it a file of its own`)
			break
		}
		root = c.convert(doc.Body, 1)
	}
	if c.fatal != nil {
		return nil, c.fatal
	}
	if root == nil {
		root = &Node{Pos: c.pos(nil)}
	}
	return root, c.errs.Err()
}

func (c *converter) syntaxError(err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok {
		return c.pos(nil).Errorf("this is not valid YAML: %v", err)
	}
	at := c.pos(syntax.GetToken())
	for _, hint := range [][2]string{
		{"^```", "remove the Markdown fence around the text"},
		{`[:-]\x{A0}|^ *\x{A0}`, "this line has a no-break space, as text from a web page does; type a plain space"},
		{`^ *\t`, "YAML is indented with spaces; replace the tab"},
		{`(: |- )\s*@?\{[\w.|]+\}`, "a value that starts with a placeholder needs quotes; put the whole value in quotes"},
		{`(: |- )\s*[\[{][^"']*\{[\w.|]+\}`, "inside brackets, a value with a placeholder needs quotes; put it in quotes"},
		{`(: |- )\s*\[?[*@` + "`" + `%!]`, "a value that starts with a sign such as * or @ needs quotes; put the whole value in quotes"},
		{`: +[^"'\[{ ].*:( |$)`, `a value that holds ": " needs quotes; put the whole value in quotes`},
		{`"[^"]*\\[^"]*"`, "in double quotes a backslash starts an escape; use single quotes"},
	} {
		if regexp.MustCompile(hint[0]).MatchString(clip(c.src.line(at.Line), 1000)) {
			return at.Errorf("this is not valid YAML: %s", hint[1])
		}
	}
	message := clip(syntax.GetMessage(), 200)
	if strings.HasSuffix(message, "not allowed in this context") {
		message += "; check the indentation of this line and the next"
	}
	return at.Errorf("this is not valid YAML: %s", message)
}

func (c *converter) count(at Pos, nodes, depth int) {
	c.nodes += nodes
	c.deepest = max(c.deepest, depth)
	switch {
	case c.fatal != nil:
	case c.nodes > MaxNodes:
		c.fatal = tooLarge(at)
	case depth > MaxDepth+1:
		c.fatal = tooDeep(at)
	}
}

func (c *converter) convert(node ast.Node, depth int) *Node {
	if node == nil || c.fatal != nil {
		return &Node{Pos: c.pos(nil)}
	}
	n := &Node{Pos: c.pos(node.GetToken())}
	c.count(n.Pos, 1, depth)
	switch node := node.(type) {
	case *ast.NullNode:
	case *ast.LiteralNode:
		n.Kind = Scalar
		n.Block = true
		n.Text = node.Value.Value
	case *ast.SequenceNode:
		n.Kind = List
		for _, item := range node.Values {
			n.Items = append(n.Items, rejoin(item, c.convert(item, depth+1)))
		}
	case *ast.MappingNode:
		c.mapping(n, node.Values, node.IsFlowStyle, depth)
	case *ast.MappingValueNode:
		c.mapping(n, []*ast.MappingValueNode{node}, false, depth)
	case *ast.MappingKeyNode:
		return c.convert(node.Value, depth)
	case *ast.AnchorNode:
		nodes, deepest := c.nodes, c.deepest
		c.deepest = depth
		n = c.convert(node.Value, depth)
		c.anchors[node.Name.GetToken().Value] = anchor{n, c.nodes - nodes, c.deepest - depth}
		c.deepest = max(c.deepest, deepest)
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		if a, ok := c.anchors[name]; ok {
			c.count(n.Pos, a.nodes-1, depth+a.height)
			return a.node
		}
		c.errs.Addf(n.Pos, `YAML reads *%s as an alias, and no anchor has that name; put a value that starts with "*" in quotes`, clip(name, 40))
		n.Kind = Scalar
		n.Text = "*" + name
	case *ast.TagNode:
		return c.tagged(node, depth)
	default:
		c.scalar(n, node.GetToken())
	}
	return n
}

// rejoin mends an item of a list. Within braces, the lexer takes every colon for the end
// of a key, and so makes a mapping of the item in {hosts: [localhost:80]}.
func rejoin(item ast.Node, n *Node) *Node {
	mapping, ok := item.(*ast.MappingNode)
	if !ok || mapping.IsFlowStyle || len(mapping.Values) != 1 || len(n.Pairs) != 1 {
		return n
	}
	key, value := n.Pairs[0].Key, n.Pairs[0].Value
	typed := mapping.Values[0].Value.GetToken().Origin
	if !key.Plain || !value.Plain || !strings.HasPrefix(typed, value.Text) {
		return n
	}
	return &Node{Pos: key.Pos, Kind: Scalar, Plain: true, Text: key.Text + ":" + value.Text}
}

func (c *converter) scalar(n *Node, t *token.Token) {
	n.Kind = Scalar
	n.Text = t.Value
	n.Plain = t.Type != token.SingleQuoteType && t.Type != token.DoubleQuoteType
	if typed := strings.TrimSpace(t.Origin); n.Plain && strings.Contains(typed, "\t") {
		n.Text = fold(typed) // The lexer drops a tab inside a plain scalar.
	}
	next := t.Next
	commentFollows := next != nil && next.Type == token.CommentType && next.Position.Line == t.Position.Line
	if !n.Plain || !commentFollows || next.Value == "" {
		return
	}
	// In "fix #12", the writer meant #12 as text, and YAML takes it for a comment.
	if first := next.Value[0]; '0' <= first && first <= '9' {
		c.doubtf(c.pos(next), "YAML drops #%s as a comment; put the whole value in quotes, or a space after the #", clip(next.Value, 20))
	} else {
		n.Cut = first != ' ' && first != '\t' && first != '#'
	}
}

// fold joins the lines of a plain scalar as YAML does.
func fold(typed string) string {
	return regexp.MustCompile(`[ \t]*\n\s*`).ReplaceAllStringFunc(typed, func(gap string) string {
		return cmp.Or(strings.Repeat("\n", strings.Count(gap, "\n")-1), " ")
	})
}

func (c *converter) tagged(node *ast.TagNode, depth int) *Node {
	n := *c.convert(node.Value, depth)
	switch tag := node.Start.Value; tag {
	case "!!str":
		n.Plain = false
	case "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq":
	default:
		mistake := c.pos(node.Start).Errorf("YAML reads %q as a tag and drops it; put the whole value in quotes", clip(tag, 40))
		mistake.Legal = tag == "!" || strings.HasPrefix(tag, "!!")
		c.errs = append(c.errs, mistake)
	}
	return &n
}

func (c *converter) mapping(n *Node, entries []*ast.MappingValueNode, flow bool, depth int) {
	n.Kind = Map
	var merged []*Node
	for i, entry := range entries {
		key, value := c.convert(entry.Key, depth+1), c.convert(entry.Value, depth+1)
		if i == 0 && !flow {
			n.Pos = key.Pos
		}
		switch {
		case entry.Key.IsMergeKey():
			merged = append(merged, value.AsList()...)
		case flow && len(entries) == 1 && value.Kind == Null && entry.Start.Type != token.MappingValueType:
			c.doubtf(n.Pos, `YAML reads {%[1]s} as a mapping; put the placeholder in quotes: "{%[1]s}"`, clip(key.Text, 40))
			n.Kind = Scalar
			n.Text = "{" + key.Text + "}"
		case key.Kind != Scalar:
			c.errs.Addf(key.Pos, "a key must be text, not %s; put it in quotes", key.Kind)
		default:
			n.Pairs = append(n.Pairs, Pair{key, value})
		}
	}
	if err := repeatedKey(n.Pairs); err != nil {
		c.errs = append(c.errs, err)
	}
	if c.fatal == nil && len(merged) > 0 {
		c.merge(n, merged)
	}
}

// merge adds what "<<" brings. A mapping's own keys win, then earlier sources.
func (c *converter) merge(n *Node, sources []*Node) {
	own := n.Pairs
	n.Pairs = nil
	seen := map[string]bool{}
	for _, p := range own {
		seen[p.Key.Text] = true
	}
	for _, source := range sources {
		if source.Kind != Map {
			c.errs.Addf(n.Pos, `"<<" takes a mapping, not %s`, source.Describe())
		}
		for _, p := range source.Pairs {
			if !seen[p.Key.Text] {
				seen[p.Key.Text] = true
				n.Pairs = append(n.Pairs, p)
			}
		}
	}
	n.Pairs = slices.Concat(n.Pairs, own)
}
