package lumpfile

import (
	"context"
	"encoding/json"
)

// A shape is a JSON Schema.
type shape struct {
	Schema           string            `json:"$schema,omitempty"`
	Title            string            `json:"title,omitempty"`
	Description      string            `json:"description,omitempty"`
	Ref              string            `json:"$ref,omitempty"`
	Type             []string          `json:"type,omitempty"`
	Enum             []string          `json:"enum,omitempty"`
	Pattern          string            `json:"pattern,omitempty"`
	Minimum          *int              `json:"minimum,omitempty"`
	ExclusiveMinimum *int              `json:"exclusiveMinimum,omitempty"`
	AnyOf            []*shape          `json:"anyOf,omitempty"`
	Items            *shape            `json:"items,omitempty"`
	Required         []string          `json:"required,omitempty"`
	Properties       map[string]*shape `json:"properties,omitempty"`
	Additional       json.Marshaler    `json:"additionalProperties,omitempty"`
	Definitions      map[string]*shape `json:"definitions,omitempty"`

	// table gives the properties. Only the schema needs them, so they are made late.
	table func() []key
}

func (s *shape) MarshalJSON() ([]byte, error) {
	type plain shape
	out := plain(*s)
	if s.table != nil {
		out.Properties = map[string]*shape{}
		out.Additional = json.RawMessage("false")
		for _, k := range s.table() {
			if k.shape != nil {
				described := *k.shape
				described.Description = k.doc
				out.Properties[k.name] = &described
			}
		}
	}
	return json.Marshal(out)
}

func typed(types ...string) *shape  { return &shape{Type: types} }
func anyOf(shapes ...*shape) *shape { return &shape{AnyOf: shapes} }
func arrayOf(item *shape) *shape    { return &shape{Type: []string{"array"}, Items: item} }
func mappingOf(item *shape) *shape  { return &shape{Type: []string{"object"}, Additional: item} }

// textShape takes numbers and booleans too, as they are text to lump.
func textShape() *shape { return typed("string", "number", "boolean") }

func objectOf(table func() []key, required ...string) *shape {
	return &shape{Type: []string{"object"}, table: table, Required: required}
}

// Schema returns the JSON Schema of a lump file, for editors.
func Schema() []byte {
	l := (&Project{}).newLoader(context.Background(), "")
	s := objectOf(func() []key { return l.settings(inLump) })
	s.AnyOf = []*shape{{Required: []string{"contexts"}}, {Required: []string{"repos"}}}
	s.Schema = "http://json-schema.org/draft-07/schema#"
	s.Title = "A lump"
	s.Definitions = map[string]*shape{"step": anyOf(textShape(), objectOf(new(stepDraft).table))}
	out, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		panic(err) // The shapes are all of this package's making.
	}
	return append(out, '\n')
}
