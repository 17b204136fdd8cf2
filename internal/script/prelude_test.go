package script

import (
	"slices"
	"testing"
)

func TestAPreludeRunsBeforeAnyMentionOfWhatItDefines(t *testing.T) {
	// This gives a function that lists the globals and the methods which have changed since.
	const watch = `(() => {
		const owners = [globalThis, ...Reflect.ownKeys(globalThis).flatMap((name) => [globalThis[name], globalThis[name]?.prototype])]
		const read = () => owners.filter((owner) => Object(owner) === owner).map((owner) => Object.getOwnPropertyDescriptors(owner))
		const before = read()
		const differs = (a, b) => !Object.is(a?.value, b.value) || a?.get !== b.get
		return () => read().flatMap((now, i) => Object.keys(now).filter((name) => differs(before[i][name], now[name])))
	})()`
	for _, p := range preludes {
		v := newVM(&Engine{})
		v.start()
		changes := must(v.rt.RunString(watch))
		v.runPreludes([]*prelude{p})
		var names []string
		if err := v.rt.ExportTo(v.apply(changes), &names); err != nil || len(names) == 0 {
			t.Fatalf("%s defines %v: %v", p.file, names, err)
		}
		for _, name := range names {
			// The one method of a class itself is reached through the name of that class.
			if name == "from" {
				name = "Array.from"
			}
			if !slices.Contains(preludesOf(name), p) {
				t.Errorf("%s defines %s, and does not run for code that uses it", p.file, name)
			}
		}
	}
}
