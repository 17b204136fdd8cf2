package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"net/url"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/words"
)

// Selection narrows a plan or a run. The zero value takes all that is to do.
type Selection struct {
	// Contexts are names or globs.
	Contexts []string
	// Limit caps how many contexts run.
	Limit int
	// Sample draws this many, the same each time, spread over folders and file
	// sizes. A run of a sample keeps going, and does not push.
	Sample int
	// Failed takes only the failed contexts, however often they were tried, and
	// Cause only those of them whose Failure has this ID.
	Failed bool
	Cause  string
	// Redo also takes contexts that are done.
	Redo bool
	// Shard, from 1 to Shards, takes a share by a hash of the group, else of the name.
	Shard, Shards int
}

func (sel Selection) inShard(it *item) bool {
	if sel.Shards <= 1 {
		return true
	}
	sum := sha256.Sum256([]byte(cmp.Or(it.group, it.Name)))
	return binary.BigEndian.Uint64(sum[:])%uint64(sel.Shards) == uint64(sel.Shard-1)
}

// match returns the contexts that names or globs mean, in order; with none, all.
// A name is taken as it is before it is taken as a glob.
func (s *survey) match(patterns []string) ([]*item, error) {
	if len(patterns) == 0 {
		return s.items, nil
	}
	matched := map[*item]bool{}
	for _, pattern := range patterns {
		if it := cmp.Or(s.byName[contexts.EncodeName(pattern)], s.byName[pattern]); it != nil {
			matched[it] = true
			continue
		}
		found := false
		for _, it := range s.items {
			if ok, _ := doublestar.Match(pattern, decodeName(it.Name)); ok || pattern == "*" {
				matched[it], found = true, true
			}
		}
		if !found {
			return nil, s.noSuchContext(pattern)
		}
	}
	return slices.DeleteFunc(slices.Clone(s.items), func(it *item) bool { return !matched[it] }), nil
}

func decodeName(name string) string {
	if raw, err := url.PathUnescape(name); err == nil {
		return raw
	}
	return name
}

func (s *survey) noSuchContext(pattern string) error {
	next := cmp.Or(words.Suggest(pattern, names(s.items)), "; `lump list "+s.name+"` shows them")
	return invalidf("no context of %s matches %q%s", s.name, pattern, next)
}

// choose returns the contexts that the selection is about, and those of them
// that it would run if their dependencies allow.
func (e *Engine) choose(ctx context.Context, s *survey, sel Selection) (shown []*item, chosen map[*item]bool, err error) {
	if sel.Shards < 0 || sel.Shards > 0 && (sel.Shard < 1 || sel.Shard > sel.Shards) {
		return nil, nil, invalidf("there is no shard %d of %d; they count from 1", sel.Shard, sel.Shards)
	}
	matched, err := s.match(sel.Contexts)
	if err != nil {
		return nil, nil, err
	}
	onlyFailed := sel.Failed || sel.Cause != ""
	for _, it := range matched {
		if sel.inShard(it) && (!onlyFailed || it.status == Failed && (sel.Cause == "" || sel.Cause == failureOf(it).ID)) {
			shown = append(shown, it)
		}
	}
	if sel.Sample > 0 {
		if shown, err = s.sample(ctx, shown, sel); err != nil {
			return nil, nil, err
		}
	}
	chosen = make(map[*item]bool, len(shown))
	for _, it := range shown {
		due := it.status == ToDo || it.status == Blocked || it.status == Failed && (onlyFailed || !e.gaveUp(it))
		if it.listed && (due || sel.Redo) {
			chosen[it] = true
		}
	}
	return shown, chosen, nil
}

func (e *Engine) gaveUp(it *item) bool {
	return it.status == Failed && it.evidence.failures >= e.lump.MaxAttempts
}

// sample cuts the contexts, in order of path, into equal parts, and takes from
// each part one file of a different rank in size.
func (s *survey) sample(ctx context.Context, items []*item, sel Selection) ([]*item, error) {
	// A sample that has run is still in the pool, so it is drawn again.
	pool := slices.DeleteFunc(slices.Clone(items), func(it *item) bool {
		return !it.listed || len(it.waitsFor) > 0 || !sel.Redo && !slices.Contains([]Status{ToDo, Failed, Committed, Unchanged}, it.status)
	})
	if len(pool) <= sel.Sample {
		return pool, nil
	}
	var files []string
	for _, it := range pool {
		if s.tree.Has(it.File) {
			files = append(files, it.File)
		}
	}
	sizes, err := s.tree.Sizes(ctx, files)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(pool, func(a, b *item) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Name, b.Name)) })
	drawn := map[*item]bool{}
	for i := range sel.Sample {
		part := pool[i*len(pool)/sel.Sample : (i+1)*len(pool)/sel.Sample]
		slices.SortStableFunc(part, func(a, b *item) int { return cmp.Compare(sizes[a.File], sizes[b.File]) })
		// Multiples of the golden ratio cover the ranks evenly, for any number of parts.
		_, rank := math.Modf(0.5 + float64(i)*math.Phi)
		drawn[part[int(rank*float64(len(part)))]] = true
	}
	return slices.DeleteFunc(items, func(it *item) bool { return !drawn[it] }), nil
}
