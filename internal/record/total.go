package record

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/steps"
)

// Total returns what all attempts in the store have spent, those that were killed too.
func (s *Store) Total() (total steps.Usage, _ error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, os.ErrNotExist) {
		return total, nil
	}
	for _, entry := range entries {
		stem, isFacts := strings.CutSuffix(entry.Name(), ".jsonl")
		if !isFacts {
			continue
		}
		attempt, err := read(filepath.Join(s.dir, stem))
		if err != nil {
			return total, err
		}
		total = total.Add(attempt.Usage())
	}
	return total, err
}

func (s *Store) idPath() string { return filepath.Join(s.dir, "id") }

// HasID reports whether ID has been called since the records began.
func (s *Store) HasID() bool {
	_, err := os.Stat(s.idPath())
	return err == nil
}

// ID tells this store from that of every other clone. It is kept among the records, so
// a store that is deleted starts again with another, and the Total of one ID only grows.
func (s *Store) ID() (string, error) {
	if id, err := os.ReadFile(s.idPath()); err == nil && len(id) > 0 {
		return string(id), nil
	}
	id := rand.Text()
	return id, atomicfile.Write(s.idPath(), []byte(id))
}
