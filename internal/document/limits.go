package document

import (
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// The YAML library takes some hundred bytes for each token, and time that is
// quadratic in the keys of a mapping and in the values left empty.
const (
	maxTokens = 600_000
	maxKeys   = 10_000
)

func tooDeep(at Pos) *Error {
	return at.Errorf("nesting is deeper than the limit of %d levels", MaxDepth)
}

func tooLarge(at Pos) *Error {
	return at.Errorf("more than the limit of %d nodes, counting what each alias repeats; move the rows to a list file", MaxNodes)
}

// repeatedKey reports the first key that a mapping holds twice.
func repeatedKey(pairs []Pair) *Error {
	lines := make(map[string]int, min(len(pairs), 8))
	for _, p := range pairs {
		if line, ok := lines[p.Key.Text]; ok {
			return p.Key.Pos.Errorf("key %s is repeated: line %d has it too; keep one", p.Key.Describe(), line)
		}
		lines[p.Key.Text] = p.Key.Pos.Line
	}
	return nil
}

// tokenize refuses what would exhaust the lexer or the parser. The lexer cannot
// be stopped, so text that is dense in punctuation is tried in growing prefixes.
func (c *converter) tokenize(text string) (token.Tokens, error) {
	marks, next := 0, maxTokens/6
	for i := range len(text) {
		switch text[i] {
		case '[', ']', '{', '}', ',', ':', '-', '?', '#', '&', '*', '!', '"', '\'':
			marks++
			if marks == next {
				next += next
				if err := c.checkTokens(lexer.Tokenize(text[:i])); err != nil {
					return nil, err
				}
			}
		}
	}
	tokens := lexer.Tokenize(text)
	return tokens, c.checkTokens(tokens)
}

func (c *converter) checkTokens(tokens token.Tokens) error {
	var n nesting
	for i, t := range tokens {
		n.add(t)
		switch {
		case len(n.flows)+len(n.blocks) > MaxDepth:
			return tooDeep(c.pos(t))
		case n.widest > maxKeys:
			return c.pos(t).Errorf("a mapping has more than the limit of %d keys; use a list file", maxKeys)
		case n.empty > maxKeys:
			return c.pos(t).Errorf("more than the limit of %d values are left empty; remove them", maxKeys)
		case i == maxTokens:
			return c.pos(t).Errorf("more than the limit of %d values and signs in one piece of YAML; move the rows to a list file", maxTokens)
		}
	}
	return nil
}

// nesting follows the shape of a document from its tokens alone.
type nesting struct {
	blocks, flows []level
	widest        int // the most keys of a mapping
	empty         int
}

type level struct {
	column, keys int
	mapping      bool
}

func (n *nesting) add(t *token.Token) {
	last := len(n.flows) - 1
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		n.flows = append(n.flows, level{mapping: t.Type == token.MappingStartType})
	case token.SequenceEndType, token.MappingEndType:
		n.flows = n.flows[:max(last, 0)]
	case token.CollectEntryType:
		if last >= 0 && n.flows[last].mapping {
			n.flows[last].keys++
			n.widest = max(n.widest, n.flows[last].keys)
		}
	case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
		if isEmptyEntry(t) {
			n.empty++
		}
		if last < 0 {
			n.addBlockEntry(t)
		}
	default:
	}
}

func (n *nesting) addBlockEntry(t *token.Token) {
	entry := level{column: t.Position.Column}
	if t.Type == token.MappingValueType && t.Prev != nil {
		entry = level{column: t.Prev.Position.Column, keys: 1}
	}
	for last := len(n.blocks) - 1; last >= 0 && n.blocks[last].column >= entry.column; last-- {
		if n.blocks[last].column == entry.column {
			entry.keys += n.blocks[last].keys
		}
		n.blocks = n.blocks[:last]
	}
	n.blocks = append(n.blocks, entry)
	n.widest = max(n.widest, entry.keys)
}

// isEmptyEntry reports whether no value follows a "-" or a ":".
func isEmptyEntry(t *token.Token) bool {
	next, start := t.Next, t
	if next == nil || next.Position.Line == t.Position.Line {
		return t.NextType() == token.CollectEntryType || t.NextType() == token.MappingEndType
	}
	if t.Type == token.MappingValueType && t.Prev != nil {
		if next.Type == token.SequenceEntryType && next.Position.Column == t.Prev.Position.Column {
			return false
		}
		start = t.Prev
	}
	return next.Position.Column <= start.Position.Column
}
