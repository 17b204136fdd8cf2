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
			if marks++; marks == next {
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
	type level struct{ column, keys int }
	var blocks []level
	flow, empty := 0, 0
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(flow-1, 0)
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			if isEmptyEntry(t) {
				empty++
			}
			if flow > 0 {
				break
			}
			column, keys := t.Position.Column, 0
			if t.Type == token.MappingValueType && t.Prev != nil {
				column, keys = t.Prev.Position.Column, 1
			}
			for ; len(blocks) > 0 && blocks[len(blocks)-1].column >= column; blocks = blocks[:len(blocks)-1] {
				if top := blocks[len(blocks)-1]; top.column == column {
					keys += top.keys
				}
			}
			if blocks = append(blocks, level{column, keys}); keys > maxKeys {
				return c.pos(t).Errorf("a mapping has more than the limit of %d keys; use a list file", maxKeys)
			}
		default:
		}
		switch {
		case flow+len(blocks) > MaxDepth:
			return tooDeep(c.pos(t))
		case empty > maxKeys:
			return c.pos(t).Errorf("more than the limit of %d values are left empty; remove them", maxKeys)
		case i == maxTokens:
			return c.pos(t).Errorf("more than the limit of %d values and signs in one piece of YAML; move the rows to a list file", maxTokens)
		}
	}
	return nil
}

// isEmptyEntry reports whether no value follows a "-" or a ":".
func isEmptyEntry(t *token.Token) bool {
	next, start := t.Next, t
	if next == nil || next.Position.Line == t.Position.Line {
		return false
	}
	if t.Type == token.MappingValueType && t.Prev != nil {
		if next.Type == token.SequenceEntryType && next.Position.Column == t.Prev.Position.Column {
			return false
		}
		start = t.Prev
	}
	return next.Position.Column <= start.Position.Column
}
