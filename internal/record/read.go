package record

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
)

// Attempts returns a subject's attempts, oldest first.
func (s *Store) Attempts(subject string) ([]Attempt, error) {
	var attempts []Attempt
	for number := 1; ; number++ {
		attempt, err := read(s.stem(subject, number))
		if errors.Is(err, os.ErrNotExist) {
			return attempts, nil
		}
		if err != nil {
			return attempts, err
		}
		attempt.Number = number
		attempts = append(attempts, attempt)
	}
}

func read(stem string) (Attempt, error) {
	file, err := os.Open(stem + ".jsonl")
	if err != nil {
		return Attempt{}, err
	}
	defer file.Close()
	// Each line fills in its own fields. The last may be torn by a kill, and
	// what comes before it still counts.
	var all line
	attempt := &all.Attempt
	decoder := json.NewDecoder(file)
	for {
		all.Step = nil
		if err := decoder.Decode(&all); err != nil {
			break
		}
		if all.Step != nil {
			attempt.Steps = append(attempt.Steps, *all.Step)
		}
	}
	attempt.Log = stem + ".log"
	if _, err := os.Stat(stem + ".patch"); err == nil {
		attempt.Patch = stem + ".patch"
	}
	return *attempt, nil
}

// AddPatch gives an attempt that has ended a patch, and returns its path.
func (a Attempt) AddPatch(text string) (string, error) {
	path := strings.TrimSuffix(a.Log, ".log") + ".patch"
	return path, os.WriteFile(path, []byte(text), 0o600)
}
