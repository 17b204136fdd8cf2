package document

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// A Source is a document's text: UTF-8, with no byte-order mark and with "\n"
// at the ends of lines.
type Source struct {
	Name string // as errors show it
	Text string
}

// Read reads a file of at most limit bytes. Errors call it name.
func Read(path, name string, limit int64) (*Source, error) {
	data, err := readAtMost(path, limit)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	return decode(name, data)
}

func readAtMost(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	var data strings.Builder
	if info.Size() <= limit {
		data.Grow(int(info.Size()))
		if _, err := io.Copy(&data, io.LimitReader(f, limit+1)); err != nil {
			return "", err
		}
	}
	if max(info.Size(), int64(data.Len())) > limit {
		return "", fmt.Errorf("it is larger than the limit of %d MiB; split it", limit>>20)
	}
	return data.String(), nil
}

// Decode turns UTF-8 or UTF-16, with any line endings, into a Source. It does
// not guess at other encodings, where a wrong guess would change names.
func Decode(name string, data []byte) (*Source, error) { return decode(name, string(data)) }

func decode(name, data string) (*Source, error) {
	if order, ok := utf16Order(data); ok {
		var err error
		data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().String(data)
		if err != nil {
			return nil, fmt.Errorf("%s is not valid UTF-16: %w", name, err)
		}
	}
	text := strings.TrimLeft(data, "\uFEFF")
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	// DOS programs end a file with Ctrl+Z.
	src := &Source{name, strings.TrimSuffix(text, "\x1a")}
	if at := strings.IndexByte(text, 0); at >= 0 {
		return nil, Pos{Source: &Source{Name: name}, Line: src.At(at).Line}.Errorf("this is not text: it holds a NUL byte; save it as plain UTF-8 text")
	}
	if !utf8.ValidString(text) {
		for at, r := range text {
			if r == utf8.RuneError && !strings.HasPrefix(text[at:], "\uFFFD") {
				return nil, src.At(at).Errorf("byte 0x%02X is not UTF-8; save the file in the UTF-8 encoding", text[at])
			}
		}
	}
	return src, nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero half of a first
// character that is ASCII.
func utf16Order(data string) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0 && len(data)%2 == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0 && len(data)%2 == 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

// At returns the position of a byte.
func (s *Source) At(offset int) Pos {
	before := s.Text[:min(max(offset, 0), len(s.Text))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return Pos{
		Source: s,
		Line:   strings.Count(before, "\n") + 1,
		Column: utf8.RuneCountInString(before[lineStart:]) + 1,
	}
}

func (s *Source) line(number int) string {
	for line := range strings.Lines(s.Text) {
		number--
		if number == 0 {
			return strings.TrimSuffix(line, "\n")
		}
	}
	return ""
}

// Find returns where text first stands from the line of p on. It returns p if
// there is no such place, or the source is too long to search for each value.
func (p Pos) Find(text string) Pos {
	if p.Source == nil || len(p.Source.Text) > 1<<17 {
		return p
	}
	number := 0
	for line := range strings.Lines(p.Source.Text) {
		number++
		if number < p.Line {
			continue
		}
		if before, _, found := strings.Cut(line, text); found {
			return Pos{p.Source, number, utf8.RuneCountInString(before) + 1}
		}
	}
	return p
}
