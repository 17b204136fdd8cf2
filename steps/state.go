package steps

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/plainfile"
)

// State is contextRunState: one mutable object for each run of a context. It is
// not safe for concurrent use, and the zero value is empty.
//
// A value that encoding/json cannot write stays in the state, and child
// processes do not see it. A number that a child writes is a json.Number.
type State struct {
	values map[string]any
	// reads lets a plan tell which prompts depend on the state.
	reads int
}

// Get returns the value of key.
func (s *State) Get(key string) (any, bool) {
	s.reads++
	value, ok := s.values[key]
	return value, ok
}

// Set gives key a value.
func (s *State) Set(key string, value any) {
	if s.values == nil {
		s.values = map[string]any{}
	}
	s.values[key] = value
}

// Delete removes key.
func (s *State) Delete(key string) { delete(s.values, key) }

// Keys returns the keys in sorted order.
func (s *State) Keys() []string {
	s.reads++
	return slices.Sorted(maps.Keys(s.values))
}

// MarshalJSON returns the state as a child process sees it.
func (s *State) MarshalJSON() ([]byte, error) {
	s.reads++
	return marshal(s.encoded())
}

// UnmarshalJSON takes over a rewritten copy of the state. Only keys that differ
// change, so what JSON cannot carry survives the round trip.
func (s *State) UnmarshalJSON(data []byte) error {
	var after map[string]json.RawMessage
	if err := json.Unmarshal(data, &after); err != nil {
		return err
	}
	if after == nil {
		return errors.New("it is null")
	}
	before := s.encoded()
	for key := range before {
		if _, kept := after[key]; !kept {
			s.Delete(key)
		}
	}
	for key, raw := range after {
		value := decode(raw)
		if old, had := before[key]; !had || !sameJSON(decode(old), value) {
			s.Set(key, value)
		}
	}
	return nil
}

func (s *State) encoded() map[string]json.RawMessage {
	encoded := make(map[string]json.RawMessage, len(s.values))
	for key, value := range s.values {
		if raw, err := marshal(value); err == nil {
			encoded[key] = raw
		}
	}
	return encoded
}

// lookup follows a dotted path such as "review.files.0".
func (s *State) lookup(path string) (any, bool) {
	if value, ok := s.Get(path); ok {
		return value, true
	}
	key, rest, nested := strings.Cut(path, ".")
	value, ok := s.values[key]
	if !nested || !ok {
		return nil, false
	}
	raw, err := marshal(value)
	if err != nil {
		return nil, false
	}
	value = decode(raw)
	for part := range strings.SplitSeq(rest, ".") {
		switch parent := value.(type) {
		case map[string]any:
			value, ok = parent[part]
			if !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(part)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, false
			}
			value = parent[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// writeFile writes the state to path for a child, and returns the function that
// reads the child's changes back.
func (s *State) writeFile(path string) (readBack func() error, err error) {
	before, err := marshal(s.encoded())
	if err != nil {
		return nil, err
	}
	// The file usually holds this state from the step before. Finding that out
	// is cheaper than writing it again.
	if there, _ := plainfile.Read(path); !bytes.Equal(there, before) {
		if err := plainfile.Write(path, before, 0o600); err != nil {
			return nil, fmt.Errorf("write $LUMP_STATE_FILE: %w", err)
		}
	}
	return func() error {
		after, err := plainfile.Read(path)
		if err == nil && !bytes.Equal(after, before) {
			err = s.UnmarshalJSON(bytes.TrimPrefix(after, []byte("\uFEFF")))
		}
		if err != nil {
			return fmt.Errorf("$LUMP_STATE_FILE must still hold one JSON object after the command: %w", err)
		}
		return nil
	}, nil
}

// marshal is json.Marshal that leaves <, > and & as they are.
func marshal(value any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// decode reads JSON that is known to be valid.
func decode(raw []byte) (value any) {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	_ = dec.Decode(&value)
	return value
}

func sameJSON(a, b any) bool {
	x, _ := marshal(a)
	y, _ := marshal(b)
	return bytes.Equal(x, y)
}
