package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// A receipt is a marker in a file, where no rewritten message can lose it.
const receiptsFolder = ".lump/done/"

// WriteReceipt adds a marker's receipt to the workspace.
func (w *Workspace) WriteReceipt(m Marker) error {
	// The receipts' folder could be a symbolic link out of the workspace. Writing
	// through an os.Root refuses to follow it.
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	file := receiptsFolder + m.Lump + "/" + Slug(m.Context)
	if err := root.MkdirAll(path.Dir(file), 0o777); err != nil {
		return fmt.Errorf("write the receipt: %w", err)
	}
	if err := root.WriteFile(file, []byte(m.String()+"\n"), 0o666); err != nil {
		return fmt.Errorf("write the receipt: %w", err)
	}
	w.alwaysStaged = append(w.alwaysStaged, file)
	return nil
}

func (t *Tree) receipts(ctx context.Context) ([]Marker, error) {
	start, _ := slices.BinarySearch(t.paths, receiptsFolder)
	end := start
	for end < len(t.paths) && strings.HasPrefix(t.paths[end], receiptsFolder) {
		end++
	}
	var markers []Marker
	err := t.ReadFiles(ctx, t.paths[start:end], func(_ string, content []byte) error {
		markers = append(markers, ParseMarkers(string(content))...)
		return nil
	})
	return markers, err
}
