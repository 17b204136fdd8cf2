package report

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
)

var (
	//go:embed page.html
	page string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// WriteHTML writes the report as one page that loads nothing else.
//
// Outside text reaches the page only as JSON, which the script puts into text
// nodes. Should that ever slip, the page's policy lets no other script run.
func (r *Report) WriteHTML(ctx context.Context, out io.Writer) error {
	if err := r.readTexts(ctx); err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(script))
	filled := strings.NewReplacer(
		"{{title}}", html.EscapeString(r.Lump),
		"{{hash}}", base64.StdEncoding.EncodeToString(hash[:]),
		"{{style}}", style,
		"{{script}}", script,
	).Replace(page)
	before, after, _ := strings.Cut(filled, "{{data}}")
	// The encoder escapes "<", so no text can end the element that holds it.
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s%s%s", before, data, after)
	return err
}

// DefaultPath returns where the page goes if the user names no file, and makes its
// folder. It is among lump's own data, since in the checkout the page would be an
// uncommitted change.
func (r *Report) DefaultPath(dataDir string) (string, error) {
	dir := filepath.Join(dataDir, "reports")
	return filepath.Join(dir, r.Lump+".html"), os.MkdirAll(dir, 0o777)
}
