package script

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/contexts"
)

func TestEachCallOfADiscoveryHasTheWholeTimeout(t *testing.T) {
	t.Parallel()
	e, exports, err := load(t, "f.js", `export default ({name}) => new Promise((done) => setTimeout(done, 20, {priority: Number(name)}))`)
	if err != nil {
		t.Fatal(err)
	}
	e.Timeout = time.Second
	list := make([]contexts.Context, 60)
	for i := range list {
		list[i].Name = fmt.Sprint(i)
	}
	list, err = FuncOf(exports.Get("default")).ContextOptions(t.Context(), contexts.Input{}, list)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range list {
		if c.Priority != float64(i) {
			t.Errorf("%s has the priority %v", c.Name, c.Priority)
		}
	}
}

func TestTheFirstMistakeOfADiscoveryIsReported(t *testing.T) {
	t.Parallel()
	_, exports, err := load(t, "f.js", `export default ({codeBasePath: {path}}) => {
		if (path === 'c') throw new Error('later')
		return path === 'b' ? 42 : null }`)
	if err != nil {
		t.Fatal(err)
	}
	_, err = FuncOf(exports.Get("default")).ContextMatch(t.Context(), contexts.Input{Tree: tree{"a", "b", "c"}})
	if err == nil || !strings.Contains(err.Error(), "42") {
		t.Errorf("got %v, want an error about 42", err)
	}
}
