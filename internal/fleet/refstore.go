package fleet

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"

	"github.com/lump/lump/workspace"
)

// refStore keeps blobs under refs on a git remote, where every machine can reach
// them. A blob is a manifest or a note, and may carry a commit with it.
type refStore struct {
	repo   *workspace.Repo
	remote string
}

var errFormat = invalidf("this run was started by another version of lump-fleet; use the same one everywhere")

// put writes a blob in place of any of the same name. It uses gob because that
// keeps a variable's type, and text that is not UTF-8.
func (s refStore) put(ctx context.Context, name, carries string, content any) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(content); err != nil {
		return err
	}
	return s.repo.Send(ctx, s.remote, workspace.Post{Name: name, Content: encoded.Bytes(), Carries: carries})
}

// get reads a blob into content, and returns the commit that it carries, or "".
func (s refStore) get(ctx context.Context, name string, content any) (carries string, err error) {
	blob, err := s.repo.Receive(ctx, s.remote, name)
	if err != nil {
		return "", err
	}
	return blob.Carries, decodeBlob(blob.Content, content)
}

func decodeBlob(encoded []byte, content any) error {
	if gob.NewDecoder(bytes.NewReader(encoded)).Decode(content) != nil {
		return errFormat
	}
	return nil
}

// list returns the names of a lump's blobs.
func (s refStore) list(ctx context.Context, lump string) ([]string, error) {
	return s.repo.Posts(ctx, s.remote, lump)
}

func (s refStore) delete(ctx context.Context, names ...string) error {
	return s.repo.Withdraw(ctx, s.remote, names...)
}

func (s refStore) pushLedger(ctx context.Context, lump string) error {
	return s.repo.PushLedger(ctx, s.remote, lump)
}

func (s refStore) manifest(ctx context.Context, name string) (*manifest, error) {
	m := new(manifest)
	if _, err := s.get(ctx, name, m); err != nil {
		return nil, fmt.Errorf("fetch the run's plan: %w", err)
	}
	if m.Format != manifestFormat {
		return nil, errFormat
	}
	return m, nil
}
