package script

import (
	"context"
	"time"

	"github.com/lump/lump/internal/document"
)

// batchTime is how long calls may follow each other under one time-out and one limit
// of memory. Setting those up costs as much as a short call.
const batchTime = time.Millisecond

// callEach calls a function outside a run count times, and hands each result to use, in
// order. The function may be a batch ahead of that.
func (f *Func) callEach(ctx context.Context, count int, call func(i int) invocation, use func(i int, result *document.Node) error) error {
	for next := 0; next < count; {
		results, err := f.callBatch(ctx, next, count, call)
		for _, result := range results {
			if err := use(next, result); err != nil {
				return err
			}
			next++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// callBatch makes at least the first of some calls. With an error, it returns the results before that.
func (f *Func) callBatch(ctx context.Context, first, end int, call func(i int) invocation) ([]*document.Node, error) {
	if f.executable != "" {
		result, err := f.invoke(ctx, call(first))
		if err != nil {
			return nil, err
		}
		return []*document.Node{result}, nil
	}
	ctx, cancel := f.engine.bounded(ctx)
	defer cancel()
	v := f.engine.mainVM()
	a := &activation{fn: f}
	var results []*document.Node
	err := v.enter(ctx, a, func() {
		started := time.Now()
		for i := first; i < end; i++ {
			results = append(results, f.run(v, a, call(i)))
			v.warnOfRejections()
			v.loop.settle(false)
			if time.Since(started) > batchTime {
				return
			}
		}
	})
	if err != nil && v.isLost() {
		// The function may still be running, and adding to them.
		return nil, err
	}
	return results, err
}
